name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  crates:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/set-up
      - name: The tag names the version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(cargo pkgid gradkiln | sed 's/.*[#@]//')"
      - run: cargo package --locked --workspace --exclude xtask --exclude gradkiln-tests --exclude gradkiln-benches
      - name: Install from git, and make new projects
        shell: bash
        run: cargo xtask check-installs search cli gradkiln optim metrics | tee -a "$GITHUB_STEP_SUMMARY"

  archive:
    strategy:
      fail-fast: false
      matrix:
        # An archive needs a glibc as new as its builder's: 2.35 in the container, 2.39 on the runner.
        include:
          - { runner: ubuntu-24.04, container: "ubuntu:22.04" }
          - { runner: ubuntu-24.04-arm, container: "ubuntu:22.04" }
          - { runner: macos-15 }
          - { runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 75
    steps:
      - name: Install what a runner has and the container lacks
        if: matrix.container
        shell: bash
        env:
          DEBIAN_FRONTEND: noninteractive
        run: |
          apt-get update -qq
          apt-get install -y -qq build-essential ca-certificates curl git python3-pip python3-venv zstd
          curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --default-toolchain none
          echo "$HOME/.cargo/bin" >>"$GITHUB_PATH"
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v7
      - uses: ./.github/actions/set-up
      - name: Build the archive, and train with it
        run: cargo xtask check-installs archive
      - uses: actions/upload-artifact@v7
        with:
          name: archive-${{ matrix.runner }}
          path: target/dist/*.tar.gz
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: [crates, archive]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - name: Draft a release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*.tar.gz SHA256SUMS
