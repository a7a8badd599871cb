name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install
      - name: Cache libtorch and pretrained weights
        uses: actions/cache@v4
        with:
          path: |
            ~/.cache/gradkiln/libtorch
            ~/.cache/huggingface/hub
          key: downloads-${{ runner.os }}-${{ hashFiles('crates/fetch/src/libtorch.rs', 'crates/fetch/src/download/libtorch/**') }}
      # Before the build cache, since making the link cleans `torch-sys`.
      - run: cargo xtask setup
      - uses: Swatinem/rust-cache@v2
      - run: .ci/run
