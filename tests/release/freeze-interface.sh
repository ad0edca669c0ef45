#!/usr/bin/env bash
# Saves a release's headers, help and Python names, and the records that its library writes for its
# program.c. The Python on the path must have that release's package.
#
# Usage: freeze-interface.sh RELEASE_FOLDER PREFIX, such as tests/release/0.2 /usr/local
set -euo pipefail
here=$(realpath "$(dirname "$0")") release=$(realpath "$1") prefix=$(realpath "$2")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

mkdir -p "$release/include"
cp "$prefix"/include/scopestats* "$release/include"
cp "$here/help.txt" "$release"
gzip -9nf "$release"/include/*.h "$release"/include/*.hpp "$release/help.txt"
python "$here/test_python.py" >"$release/python.txt"

record() {
    "$@" -I"$prefix/include" "$release/program.c" -o program \
        -L"$prefix/lib" -lscopestats -Wl,-rpath,"$prefix/lib"
    rm -rf scope_stats
    env -i ./program --scope-stats-task
    sed -E '1d; /"phase":"counter"/d; s/,"(ts|dur)":[0-9]+//g' scope_stats/scope_stats.jsonl
}
record cc >"$release/c.jsonl"
record c++ -xc++ >"$release/cpp.jsonl"
