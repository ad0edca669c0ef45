#!/usr/bin/env bash
# Builds the wheel: the Python package, with what `make install` leaves inside its folder.
# `make wheel` runs it.
#
# Usage: tools/wheel.sh VERSION FOLDER
set -euo pipefail

if (($# != 2)); then
    echo "usage: $0 VERSION FOLDER" >&2
    exit 2
fi

out=$(realpath --canonicalize-missing "$2")
cd "$(dirname "$0")/.."
umask 022
mkdir -p "$out"
work=$(mktemp -d "$out/.wheel-XXXXXX")
trap 'rm -rf "$work"' EXIT
package=$work/scopestats

"${MAKE:-make}" --silent install DESTDIR="$work" PREFIX=/scopestats
tools/third-party-licences.sh >"$package/share/doc/scopestats/THIRD-PARTY-LICENSES"
cp -r LICENSE-* python/{pyproject.toml,*.py,src} "$work"
cp python/scopestats/{*.py,*.pyi,py.typed} "$package"

# A wheel holds no links. So the library goes by its soname, and the linker gets a script.
mv -f "$package/lib/libscopestats.so.$1" "$package/lib/libscopestats.so.0"
rm "$package/lib/libscopestats.so"
echo 'INPUT(libscopestats.so.0)' >"$package/lib/libscopestats.so"

SCOPESTATS_VERSION=$1 build/venv/bin/python -m build --quiet --wheel --no-isolation "$work"
# This reads which C library the binaries need, and tags the wheel with that. It must patch none,
# since a library under another soname could not be shared.
build/venv/bin/python -m auditwheel repair --patcher none --only-plat \
    --wheel-dir "$work/tagged" "$work"/dist/*.whl 2>"$work/log" || { cat "$work/log" >&2 && false; }

for file in "$work"/tagged/*.whl; do
    mv -f "$file" "$out"
    echo "$out/${file##*/}"
done
