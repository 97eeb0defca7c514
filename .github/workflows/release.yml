name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  linux:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, arch: x86_64 }
          - { runner: ubuntu-24.04-arm, arch: aarch64 }
    runs-on: ${{ matrix.runner }}
    env:
      # Static musl binaries need nothing from the distribution, however old it is.
      TARGET: ${{ matrix.arch }}-unknown-linux-musl
    steps:
      - uses: actions/checkout@v4
      - run: sudo apt-get update && sudo apt-get install -y musl-tools
      - run: rustup update stable && rustup target add "$TARGET"
      - run: env "CC_${TARGET//-/_}=musl-gcc" cargo build --release --locked --target "$TARGET"
      - run: scripts/release package --from "target/$TARGET/release"
      - uses: actions/upload-artifact@v4
        with: { name: "linux-${{ matrix.arch }}", path: dist/*.tar.gz }

  darwin:
    strategy:
      matrix:
        runner: [macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    env:
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable && scripts/release package
      - uses: actions/upload-artifact@v4
        with: { name: "${{ matrix.runner }}", path: dist/*.tar.gz }

  publish:
    needs: [linux, darwin]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: { path: dist, merge-multiple: true }
      - run: rustup update stable && scripts/release check | grep -F "version ${GITHUB_REF_NAME#v}."
      - run: scripts/release index --base-url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
