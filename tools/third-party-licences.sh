#!/usr/bin/env bash
# Prints the licences of other people's code in the binaries, which ask to be passed on.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo=${CARGO:-cargo}
manifests=$("$cargo" metadata --locked --format-version 1 --filter-platform "$("${RUSTC:-rustc}" --print host-tuple)" |
    grep -o '"manifest_path":"[^"]*"' | cut -d '"' -f 4)
"$cargo" tree --locked --edges normal,no-proc-macro --prefix none --format '{p} {l}' |
    sed '/^scopestats/d; s/ (\*)$//; s/ v/-/' | sort --unique |
    while read -r crate licence; do
        printf '\n==== %s: %s ====\n' "$crate" "$licence"
        folder=$(grep --fixed-strings "/$crate/Cargo.toml" <<<"$manifests")
        find "${folder%/*}" -maxdepth 3 -type f -regextype posix-extended \
            -iregex '.*/(licen[cs]e|copying|notice)[^/]*' -print0 | sort -z | xargs -0 -r cat
    done
