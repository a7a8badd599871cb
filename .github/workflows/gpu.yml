name: GPU

# Never on a pull request, which would let anyone run code on the runner.
on:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  bundle:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/set-up
        with:
          device: cuda
      - run: cargo xtask gpu-check --build-only
      - uses: actions/upload-artifact@v7
        with:
          name: gpu-check
          path: target/gpu-check/gradkiln-gpu-check.tar.gz

  # The runner needs NVIDIA's driver 580 or newer, glibc 2.39 or newer, a C compiler and Python, and no Rust.
  # The actions run on Node.js 24, for which GitHub's runner program must be 2.327.1 or newer.
  run:
    needs: bundle
    runs-on: [self-hosted, linux, x64, gpu]
    timeout-minutes: 30
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: gpu-check
      - name: Install PyTorch
        run: |
          python3 -m venv "$RUNNER_TOOL_CACHE/gradkiln-torch"
          "$RUNNER_TOOL_CACHE/gradkiln-torch/bin/pip" install --quiet torch==2.11.0
      - name: Test and compare
        env:
          GRADKILN_REQUIRE_GPU: 1
        run: |
          tar -xzf gradkiln-gpu-check.tar.gz -C "$RUNNER_TEMP"
          PYTHON="$RUNNER_TOOL_CACHE/gradkiln-torch/bin/python" "$RUNNER_TEMP/gradkiln-gpu-check/run" "$RUNNER_TEMP/results"
          cat "$RUNNER_TEMP/results/glance.txt" "$RUNNER_TEMP/results/peers.txt" >>"$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: gpu-results
          path: ${{ runner.temp }}/results
