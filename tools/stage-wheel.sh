#!/usr/bin/env bash
# Makes FOLDER a project for setuptools: the Python package, with what `make install` leaves inside it.
#
# Usage: tools/stage-wheel.sh FOLDER
set -euo pipefail

if (($# != 1)); then
    echo "usage: $0 FOLDER" >&2
    exit 2
fi

work=$(realpath "$1")
package=$work/scopestats
cd "$(dirname "$0")/.."
umask 022

"${MAKE:-make}" --silent install DESTDIR="$work" PREFIX=/scopestats
tools/third-party-licences.sh >"$package/share/doc/scopestats/THIRD-PARTY-LICENSES"
cp -r LICENSE-* python/{pyproject.toml,*.py,src} "$work"
cp python/scopestats/{*.py,*.pyi,py.typed} "$package"
sed -n 's/^Version: //p' "$package/lib/pkgconfig/scopestats.pc" >"$work/VERSION"

# A wheel holds no links. So the library goes by its soname, and the linker gets a script.
mv -f "$package/lib/libscopestats.so.$(<"$work/VERSION")" "$package/lib/libscopestats.so.0"
rm "$package/lib/libscopestats.so"
echo 'INPUT(libscopestats.so.0)' >"$package/lib/libscopestats.so"

# The loader never looks inside a Python package.
sed -i "/^Libs:/s/\$/ -Wl,-rpath,\${libdir}/" "$package/lib/pkgconfig/scopestats.pc"
