#!/usr/bin/env bash
# Unpacks a Debian source package, with Debian's patches applied, unless FOLDER exists.
#
# Usage: tools/debian-source.sh NAME FOLDER
#
# It needs no root and no deb-src lines, and changes nothing of apt's: the system's
# sources are copied as deb-src entries into a temporary folder, which also holds the lists.
set -euo pipefail
shopt -s nullglob

if (($# != 2)); then
    echo "usage: $0 NAME FOLDER" >&2
    exit 2
fi
name=$1
folder=$2
[[ -d $folder ]] && exit
if ! command -v apt-get >/dev/null || ! command -v dpkg-source >/dev/null; then
    echo "debian-source: needs apt and dpkg-dev. Without them, unpack the source of $name as $folder" >&2
    exit 1
fi

mkdir -p "$(dirname "$folder")"
work=$(realpath "$(mktemp -d "$folder.XXXXXX")")
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{sources,lists/partial,cache,download}

list='' parts=''
eval "$(apt-config shell list Dir::Etc::SourceList/f parts Dir::Etc::SourceParts/d)"
for file in "$list" "$parts"*.list "$parts"*.sources; do
    [[ -f $file ]] || continue
    sed -E '/^\s*deb-src\s/d; s/^\s*deb\s/deb-src /; s/^Types:.*/Types: deb-src/' \
        "$file" >"$work/sources/${file##*/}"
done

apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$work/sources"
    -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)")
# Other vendors' repositories often have no sources, so only the download decides.
"${apt[@]}" update >"$work/log" 2>&1 || true
if ! (cd "$work/download" && "${apt[@]}" source --download-only --only-source "$name" &&
    dpkg-source --extract ./*.dsc "$work/unpacked") >>"$work/log" 2>&1; then
    cat "$work/log" >&2
    echo "debian-source: could not fetch the source of $name" >&2
    exit 1
fi
mv -T "$work/unpacked" "$folder"
