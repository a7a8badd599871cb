name: Benchmarks

on:
  pull_request:
  workflow_dispatch:
    inputs:
      against:
        description: The commit to compare with
        default: HEAD^

permissions:
  contents: read

concurrency:
  group: benchmarks-${{ github.ref }}
  cancel-in-progress: true

jobs:
  guard:
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: ./.github/actions/set-up
      - name: Compare with the base
        shell: bash
        env:
          # A pull request is checked out as a merge, whose first parent is its base.
          AGAINST: ${{ inputs.against || 'HEAD^' }}
        run: cargo xtask bench --against "$AGAINST" | tee -a "$GITHUB_STEP_SUMMARY"
