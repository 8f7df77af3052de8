#!/bin/sh
# Usage: test-arm64.sh R_FOLDER NAME...
# Runs cargo's tests under qemu, and then each tests/testthat/test-NAME.R on the R in R_FOLDER.
set -eu
root=$1
shift

export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64-static -cpu neoverse-n1 -L $root"
sh tools/cross/cargo.sh aarch64-unknown-linux-gnu test --workspace --tests --quiet

# Under emulation most cases would end before another thread had compiled them.
export RBC_CASE_THREADS=1
export R_LIBS="$PWD/.library/arm64"
printf '%s\n' "$@" | xargs -n 1 -P "$(nproc)" "$root/bin/Rscript" tools/cross/test-arm64.R
