name: Benchmarks

on:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  criterion:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install
      - run: cargo xtask setup
      - uses: Swatinem/rust-cache@v2
      - name: Run criterion
        shell: bash
        run: |
          cargo xtask bench --output-format bencher | tee criterion.txt
          { echo '```'; cat criterion.txt; echo '```'; } >> "$GITHUB_STEP_SUMMARY"
