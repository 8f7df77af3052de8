#!/bin/sh
# Usage: test-other-r.sh VERSION
# Installs the package on that R from conda-forge, and runs the tests there. Where conda-forge has
# no testthat for it, only the checks of exactness and round trips run.
set -eu
version=$1
prefix="${XDG_CACHE_HOME:-$HOME/.cache}/rbc/r-$version"

if [ ! -x "$prefix/bin/R" ]; then
  command -v micromamba > /dev/null || {
    echo "Please install micromamba, from https://mamba.readthedocs.io" >&2
    exit 1
  }
  create() { micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@"; }
  create "r-base=$version" r-testthat r-knitr r-future r-r6 r-purrr r-foreach > /dev/null 2>&1 ||
    create "r-base=$version"
fi

# R's objects depend on its version, so this builds in a copy. The crates that do not are taken from
# the latest build here, since the copy's own are out of date once a source has changed.
copy="$prefix/rbc"
built=src/rust/target/release
mkdir -p "$copy/src/rust/target" "$copy/.library"
if [ -d $built ]; then
  rm -rf "${copy:?}/$built"
  cp -a $built "$copy/$built"
fi
find "$copy" \( -name target -o -name .library \) -prune -o -type f -exec rm -f {} +
git ls-files -z | xargs -0 tar -cf - | tar -xf - -C "$copy"
cd "$copy"

unset R_HOME R_INCLUDE_DIR
export R_LIBS="$copy/.library"
in_r() { micromamba run --prefix "$prefix" "$@"; }
in_r R CMD INSTALL --preclean --no-docs .
if in_r Rscript -e 'quit(status = !requireNamespace("testthat", quietly = TRUE))'; then
  # The generated programs take half of the time, and `make test` has run them.
  in_r Rscript -e 'testthat::test_local(load_package = "installed", reporter = "check",
    filter = "jit-programs", invert = TRUE)'
else
  in_r Rscript tools/test-without-testthat.R
fi
