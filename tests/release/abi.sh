#!/usr/bin/env bash
# Prints the C interface as abigail describes it. Usage: abi.sh INCLUDE_FOLDER LIBRARY
#
# The library's own debug information is in Rust's terms. So this describes a small C library that
# has a pointer to each exported symbol, of the type that the header gives it.
set -euo pipefail
include=$(realpath "$1") library=$(realpath "$2")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"
cp "$include"/*.h .
{
    echo '#include "scopestats.h"'
    nm -D --defined-only -j "$library" | sed -n 's/^scopestats_.*/__typeof__(&) *const has_& = \&&;/p'
    # A constant is kept as a name that holds its value.
    sed -n 's/^#define \(SCOPESTATS_[A-Z_]*\) \([0-9A-Z].*\)/const char \1_is_\2 = 0;/p' scopestats_abi.h
} >interface.c
gcc -g -shared -fPIC -fdebug-prefix-map="$work"=. interface.c -o interface.so
abidw --no-architecture --no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed interface.so
