#!/bin/sh
# Runs the tests of threads under ThreadSanitizer, for which Rust's standard library is built anew.
set -eu
source=$(sh "$(dirname "$0")/cross/rust-src.sh")
cd "$(dirname "$0")/../src/rust"
export RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT="$source" RUSTFLAGS=-Zsanitizer=thread
cargo test -Zbuild-std --target "$(rustc --print host-tuple)" \
  --target-dir "${TMPDIR:-/tmp}/rbc-races" -p native --lib threads
