#!/bin/sh
# Usage: arm64-r.sh FOLDER
# Unpacks Debian's R for arm64 into FOLDER, with testthat. FOLDER/bin/R and FOLDER/bin/Rscript then
# run it under qemu, as does any R that it starts. The machine's own packages are left alone.
set -eu
root=$1
[ ! -x "$root/bin/Rscript" ] || exit 0
rm -rf "$root"
mkdir -p "$root/apt/lists/partial" "$root/apt/archives/partial"
cd "$root"

touch apt/status
apt() {
  apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1 \
    -o APT::Sandbox::User="$(id -un)" -o Dir::State::Lists="$root/apt/lists" \
    -o Dir::State::status="$root/apt/status" -o Dir::Cache="$root/apt" "$@"
}
apt update
apt install --yes --download-only --no-install-recommends r-base-core r-cran-testthat r-cran-r6
for deb in apt/archives/*.deb; do dpkg-deb --extract "$deb" .; done
rm -rf apt bin

# What the packages expect at the top of the file system is here instead.
find . -type l -lname '/*' | while read -r link; do
  ln -sfn "$root$(readlink "$link")" "$link"
done
home="$root/usr/lib/R"
cp "$home/etc/Renviron.ucf" etc/R/Renviron
sed -i -E "s#/usr/(local/)?(lib|share|[$][{]libnn[a-z_]*[}])/R\b#$root&#g" \
  "$home/bin/R" etc/R/Renviron etc/R/Renviron.site etc/R/Makeconf
sed -i -E 's/^(CC|CXX) = (aarch64-linux-gnu-)?/\1 = aarch64-linux-gnu-/' etc/R/Makeconf

libraries="$root/usr/lib/aarch64-linux-gnu"
libraries="$home/lib:$libraries:$libraries/blas:$libraries/lapack:$root/lib/aarch64-linux-gnu"
# Pointer authentication is very slow to emulate, and this processor has none.
for program in "$home/bin/exec/R" "$home/bin/Rscript"; do
  mv "$program" "$program.arm64"
  cat > "$program" << END
#!/bin/sh
export RHOME="$home"
exec qemu-aarch64-static -cpu neoverse-n1 -L "$root" -E LD_LIBRARY_PATH="$libraries" "$program.arm64" "\$@"
END
  chmod +x "$program"
done
mkdir bin
ln -s "$home/bin/R" "$home/bin/Rscript" bin
