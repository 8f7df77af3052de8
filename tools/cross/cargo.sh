#!/bin/sh
# Usage: cargo.sh TARGET COMMAND [ARGUMENT...]
# Runs a cargo command for another platform. Light optimisation makes build and emulation together
# quickest, and the release profile shares its build scripts and macros with `make install`.
set -eu
target=$1 command=$2
shift 2
sysroot=$(sh "$(dirname "$0")/rust-std.sh" "$target")
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
exec cargo "$command" --manifest-path src/rust/Cargo.toml --release --locked --target "$target" \
  --config profile.release.opt-level=1 \
  --config "target.$target.rustflags = ['--sysroot', '$sysroot']" "$@"
