#!/bin/sh
# Runs the tests of threads under ThreadSanitizer. It needs nightly Rust, with the component rust-src.
set -eu
cd "$(dirname "$0")/../src/rust"
RUSTFLAGS=-Zsanitizer=thread cargo +nightly test -Zbuild-std --target "$(rustc --print host-tuple)" \
  --target-dir "${TMPDIR:-/tmp}/rbc-races" -p native --lib threads
