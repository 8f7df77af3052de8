#!/bin/sh
# Builds a source tarball that holds every crate it needs, with a list of their licences.
set -eu
root=$(pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/rbc"
git ls-files -z | xargs -0 tar -cf - | tar -xf - -C "$stage/rbc"

cd "$stage/rbc/src/rust"
cargo vendor --locked --quiet vendor > /dev/null
mkdir -p ../../inst
{
  echo "rbc's library is built from these Rust crates. Their sources and licence texts are in"
  echo "src/rust/vendor.tar.xz of the source package."
  echo
  cargo tree --locked --package rbc --target all --edges normal,build --prefix none \
    --format '{p}: {l}' | grep -v ' (/' | sed 's/ (\*)//; s/ (proc-macro)//' | sort -u
} > ../../inst/COPYRIGHTS
tar -cJf vendor.tar.xz vendor
rm -rf vendor

cd "$root"
R CMD build "$stage/rbc"
