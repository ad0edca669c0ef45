#!/usr/bin/env bash
# Packs a source archive, and a tarball and a .deb of what `make install` leaves. `make dist` runs it.
#
# Usage: tools/dist.sh VERSION FOLDER
set -euo pipefail

if (($# != 2)); then
    echo "usage: $0 VERSION FOLDER" >&2
    exit 2
fi

version=$1
name=scopestats-$version
out=$(realpath --canonicalize-missing "$2")
cd "$(dirname "$0")/.."
if ! git ls-files --error-unmatch Cargo.toml >/dev/null; then
    echo "dist: this needs a git checkout, which says what belongs in the source archive" >&2
    exit 1
fi

umask 022
mkdir -p "$out"
work=$(mktemp -d "$out/.dist-XXXXXX")
trap 'rm -rf "$work"' EXIT
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}

# pack FILE TAR_ARGUMENT...: the archive says nothing of who made it, or when.
pack() {
    tar --create --sort=name --owner=0 --group=0 --numeric-owner --mode=go=rX \
        --mtime="@$SOURCE_DATE_EPOCH" "${@:2}" | gzip --no-name >"$work/$1"
}

# deb FOLDER: packs a folder that holds usr/.
deb() {
    local architecture glibc
    architecture=$(dpkg --print-architecture)
    glibc=$(nm --dynamic --undefined-only "$1/usr/bin/scopestats" "$1/usr/lib/libscopestats.so" |
        sed -n 's/.*@GLIBC_\([0-9.]*\)$/\1/p' | sort --version-sort | tail -n 1)
    mkdir "$1/DEBIAN"
    sed "s/@VERSION@/$version/; s/@ARCHITECTURE@/$architecture/; s/@GLIBC@/$glibc/
         s/@KIB@/$(du --summarize --apparent-size -k "$1/usr" | cut -f 1)/" \
        packaging/control.in >"$1/DEBIAN/control"
    echo 'activate-noawait ldconfig' >"$1/DEBIAN/triggers"
    dpkg-deb --root-owner-group -Zgzip -z6 --build "$1" "$work/scopestats_${version}_$architecture.deb" >/dev/null
}

git ls-files -z | pack "$name.tar.gz" --transform "s,^,$name/,S" --null --files-from -

"${MAKE:-make}" --silent install DESTDIR="$work/root" PREFIX=/usr
tools/third-party-licences.sh >"$work/root/usr/share/doc/scopestats/THIRD-PARTY-LICENSES"
binary=$name-linux-$(uname -m)
pack "$binary.tar.gz" --directory "$work/root" --transform "s,^usr,$binary,S" usr

if command -v dpkg-deb >/dev/null; then
    deb "$work/root"
else
    echo "dist: there is no .deb, because dpkg-deb is not installed" >&2
fi

for file in "$work"/scopestats*; do
    mv -f "$file" "$out"
    echo "$out/${file##*/}"
done
