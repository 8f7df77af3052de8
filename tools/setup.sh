#!/bin/sh
# Usage: setup.sh run | test | document | arm64 | windows
# Installs with apt what that job needs and the machine lacks. Without apt, it says what to install.
set -eu

case $1 in
  run) programs="cc" packages="" ;;
  test) programs="cc g++" packages="testthat lintr knitr future R6 purrr magrittr foreach" ;;
  document) programs="cc pandoc xz" packages="roxygen2 knitr rmarkdown" ;;
  arm64) programs="qemu-aarch64-static aarch64-linux-gnu-gcc" packages="" ;;
  windows) programs="wine x86_64-w64-mingw32-gcc" packages="" ;;
esac

missing="" debs=""
lacks() {
  missing="$missing
  $1"
  debs="$debs $2"
}
has() { command -v "$1" > /dev/null; }

has Rscript || lacks "R 4.2 or later, from https://cran.r-project.org" "r-base-core r-base-dev"
for program in $programs; do
  case $program in
    cc) deb=gcc ;;
    xz) deb=xz-utils ;;
    qemu-*) deb=qemu-user-static ;;
    aarch64-*) deb="gcc-aarch64-linux-gnu libc6-dev-arm64-cross" ;;
    wine) deb="wine wine64" ;;
    *-mingw32-gcc) deb=gcc-mingw-w64-x86-64 ;;
    *) deb=$program ;;
  esac
  has "$program" || lacks "the program $program" "$deb"
done
if has Rscript && [ -n "$packages" ]; then
  packages=$(Rscript -e 'cat(Filter(function(p) !nzchar(system.file(package = p)), commandArgs(TRUE)))' $packages)
fi
for package in $packages; do
  lacks "install.packages(\"$package\"), in R" "r-cran-$(echo "$package" | tr '[:upper:]' '[:lower:]')"
done
[ -n "$missing" ] || exit 0

if ! has apt-get; then
  echo "Please install these, then try again:$missing" >&2
  exit 1
fi
sudo=$([ "$(id -u)" = 0 ] || echo sudo)
echo "Installing:$debs"
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $debs
