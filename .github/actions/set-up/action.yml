name: Set up
description: Rust, libtorch and the build cache

inputs:
  device:
    description: cpu or cuda
    default: cpu

runs:
  using: composite
  steps:
    - run: rustup toolchain install
      shell: bash
    # CUDA's libraries would push everything else out of the repository's cache.
    - if: inputs.device == 'cpu'
      uses: actions/cache@v6
      with:
        path: |
          ~/.cache/gradkiln/libtorch
          ~/Library/Caches/gradkiln/libtorch
          ~/AppData/Local/gradkiln/libtorch
        key: libtorch-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('crates/fetch/src/libtorch/release.rs', 'crates/fetch/src/download/libtorch/**') }}
    # Before the build cache, since making the link cleans `torch-sys`.
    - run: cargo xtask setup --device "$DEVICE"
      shell: bash
      env:
        DEVICE: ${{ inputs.device }}
    - uses: Swatinem/rust-cache@v2
