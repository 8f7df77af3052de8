#!/bin/sh
# Usage: rust-std.sh TARGET
# Prints a sysroot that has Rust's standard library for TARGET. Unless `rustup target add` has
# brought one, it is built from source, once.
set -eu
target=$1
own=$(rustc --print sysroot)
version=$(rustc --version | cut -d ' ' -f 2)
cache="${XDG_CACHE_HOME:-$HOME/.cache}/rbc/rust-$version"
for sysroot in "$own" "$cache"; do
  [ -d "$sysroot/lib/rustlib/$target/lib" ] && echo "$sysroot" && exit
done

source=$(sh "$(dirname "$0")/rust-src.sh")
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
cd "$stage"
cargo init --quiet --lib --vcs none --name empty
export RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT="$source"
cargo build --quiet --release --config profile.release.opt-level=1 --target-dir target \
  -Zbuild-std=std,panic_unwind,test --target "$target"
mkdir lib
mv target/"$target"/release/deps/lib*.r* lib
rm lib/libempty-*
case $target in *-windows-gnu)
  for part in rsbegin rsend; do
    rustc --target "$target" --emit obj -o "lib/$part.o" "$source/rtstartup/$part.rs"
  done
esac
mkdir -p "$cache/lib/rustlib/$target"
mv lib "$cache/lib/rustlib/$target"
echo "$cache"
