#!/bin/sh
# Builds the Rust static library. Makevars runs this in src/, and its arguments go to cargo.
set -eu
PATH="$PATH:$HOME/.cargo/bin"
cd rust

# A tarball from `make dist` brings its crates, and installs offline.
if [ -f vendor.tar.xz ]; then
  # R CMD check would take the crates' own makefiles for ours.
  trap 'rm -rf vendor' EXIT
  tar -xf vendor.tar.xz
  set -- --offline \
    --config 'source.crates-io.replace-with="vendored"' \
    --config 'source.vendored.directory="vendor"' "$@"
fi

cargo build --release --locked --package rbc --target-dir target "$@"
