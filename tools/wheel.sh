#!/usr/bin/env bash
# Builds the wheel, and tags it for the machines that it runs on. `make wheel` runs it.
#
# Usage: tools/wheel.sh FOLDER
set -euo pipefail

if (($# != 1)); then
    echo "usage: $0 FOLDER" >&2
    exit 2
fi

out=$(realpath --canonicalize-missing "$1")
cd "$(dirname "$0")/.."
umask 022
mkdir -p "$out"
work=$(mktemp -d "$out/.wheel-XXXXXX")
trap 'rm -rf "$work"' EXIT

tools/stage-wheel.sh "$work"
build/venv/bin/python -m build --quiet --wheel --no-isolation "$work"
# This reads which C library the binaries need, and tags the wheel with that. It must patch none,
# since a library under another soname could not be shared.
build/venv/bin/python -m auditwheel repair --patcher none --only-plat \
    --wheel-dir "$work/tagged" "$work"/dist/*.whl 2>"$work/log" || { cat "$work/log" >&2 && false; }

for file in "$work"/tagged/*.whl; do
    mv -f "$file" "$out"
    echo "$out/${file##*/}"
done
