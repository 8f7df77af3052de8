#!/bin/sh
# Stops with a clear message unless the Rust that Cargo.toml asks for is installed.
set -eu
PATH="$PATH:$HOME/.cargo/bin"
needed=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$(dirname "$0")/../src/rust/Cargo.toml")

refuse() {
  echo "rbc needs Rust $needed or later, but $1." >&2
  echo "Install it from https://rustup.rs, or run \`rustup update stable\`." >&2
  exit 1
}

command -v cargo > /dev/null || refuse "cargo was not found"
found=$(rustc --version 2> /dev/null | cut -d ' ' -f 2)
[ -n "$found" ] || refuse "rustc did not run"
oldest=$(printf '%s\n' "$needed" "$found" | sort -t . -k 1,1n -k 2,2n | head -n 1)
[ "$oldest" = "$needed" ] || refuse "this is Rust $found"
echo "Using Rust $found"
