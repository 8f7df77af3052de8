#!/bin/sh
# Usage: install-arm64.sh R_FOLDER
# Installs the package for the R that arm64-r.sh unpacks, into .library/arm64. R code is portable, so
# that part is a copy of what `make install` has made.
set -eu
root=$1 target=aarch64-unknown-linux-gnu

sh tools/cross/arm64-r.sh "$root" &
sh tools/cross/cargo.sh $target build --package rbc
wait $!

rm -rf .library/arm64
mkdir .library/arm64
cp -R .library/rbc .library/arm64
libraries="$root/usr/lib/aarch64-linux-gnu"
aarch64-linux-gnu-gcc -O2 -shared -fPIC -fvisibility=hidden -I "$root/usr/share/R/include" \
  -o .library/arm64/rbc/libs/rbc.so src/*.c src/rust/target/$target/release/librbc.a \
  "$root/usr/lib/R/lib/libR.so" "$libraries/lapack/liblapack.so.3" "$libraries/blas/libblas.so.3" -lm
