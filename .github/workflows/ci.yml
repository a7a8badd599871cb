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
      - uses: actions/checkout@v7
      - uses: ./.github/actions/set-up
      - name: Cache pretrained weights
        uses: actions/cache@v6
        with:
          path: ~/.cache/huggingface/hub
          key: weights-${{ hashFiles('crates/models/tests/models/pretrained.rs') }}
      - run: .ci/run

  platform:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/set-up
      # The other crates' tests need PostgreSQL, signals or a shell.
      - run: cargo test --locked --package gradkiln-backend --package gradkiln-optim --package gradkiln-metrics --package gradkiln-models --package gradkiln-inputs --package gradkiln-report
      - run: cargo xtask check-installs archive

  newest-tch:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - run: rustup toolchain install
      # The tests that need a server are then skipped, and `check` runs them.
      - run: env --unset CI cargo xtask test --newest

  webassembly:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
      - run: rustup target add wasm32-wasip1
      - run: cargo build --locked --package gradkiln-infer --target wasm32-wasip1

  cuda-without-a-gpu:
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    steps:
      - uses: actions/checkout@v7
      - name: Make room for CUDA and PyTorch
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - uses: ./.github/actions/set-up
        with:
          device: cuda
      - run: cargo xtask gpu-check
      - name: The CUDA library is still linked
        run: readelf --dynamic target/release/gradkiln | grep libtorch_cuda.so
