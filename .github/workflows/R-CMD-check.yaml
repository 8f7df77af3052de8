name: R CMD check

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.os }}, R ${{ matrix.r }}
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: macos-latest, r: '4.6'}
          - {os: windows-latest, r: '4.6', target: x86_64-pc-windows-gnu}
          - {os: ubuntu-latest, r: '4.6'}
          - {os: ubuntu-latest, r: '4.2'}
          - {os: ubuntu-24.04-arm, r: '4.6'}

    steps:
      - uses: actions/checkout@v4

      - name: Install Rust
        run: rustup toolchain install stable --profile minimal --no-self-update

      - name: Add the target of Rtools
        if: matrix.target
        run: rustup target add ${{ matrix.target }}

      - uses: r-lib/actions/setup-pandoc@v2

      - uses: r-lib/actions/setup-r@v2
        with:
          r-version: ${{ matrix.r }}
          use-public-rspm: true

      - uses: r-lib/actions/setup-r-dependencies@v2
        with:
          extra-packages: any::rcmdcheck, any::R6
          needs: check

      # The check warns of rbc's use of R's internals, as vignette("deployment") explains.
      - uses: r-lib/actions/check-r-package@v2
        with:
          args: 'c("--no-manual")'
          error-on: '"error"'
