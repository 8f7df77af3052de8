#!/bin/sh
# Runs the tests of the crates that need no R under Wine, and checks that the rest compiles for
# Windows. Arguments go to the tests.
set -eu
target=x86_64-pc-windows-gnu
export WINEPREFIX="${XDG_CACHE_HOME:-$HOME/.cache}/rbc/wine" WINEDEBUG=-all
export WINEDLLOVERRIDES="mscoree,mshtml=" CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine

library="$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
[ -f "$library" ] || wine wineboot --init 2> /dev/null
[ -f "$library" ] || x86_64-w64-mingw32-gcc -shared -o "$library" tools/cross/process-prng.c

sh tools/cross/cargo.sh $target check --package rbc
for file in src/*.c; do
  # Windows has R's headers too, but for Rconfig.h.
  x86_64-w64-mingw32-gcc -fsyntax-only -Wall -Werror -I "$(Rscript -e 'cat(R.home("include"))')" "$file"
done
# Wine has no g++ to be the oracle.
sh tools/cross/cargo.sh $target test --workspace --tests \
  --no-fail-fast -- --skip _with_gpp "$@"
