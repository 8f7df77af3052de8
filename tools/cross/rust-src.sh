#!/bin/sh
# Prints the folder that has the source of Rust's standard library, and fetches that if need be.
set -eu
version=$(rustc --version | cut -d ' ' -f 2)
cache="${XDG_CACHE_HOME:-$HOME/.cache}/rbc/rust-$version"
source="$(rustc --print sysroot)/lib/rustlib/src/rust/library"
[ -d "$source" ] || source="$cache/source/lib/rustlib/src/rust/library"
if [ ! -d "$source" ]; then
  command -v micromamba > /dev/null || {
    echo "Please run \`rustup component add rust-src\`, then try again." >&2
    exit 1
  }
  micromamba create --yes --quiet --no-deps --prefix "$cache/source" --channel conda-forge \
    "rust-src=$version" >&2
fi
echo "$source"
