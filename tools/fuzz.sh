#!/usr/bin/env bash
# Runs a fuzz target under libFuzzer, guided by coverage, until it finds a fault or is stopped.
#
# Usage: tools/fuzz.sh TARGET [OPTION_OF_LIBFUZZER...]    such as -max_total_time=600
#        tools/fuzz.sh TARGET FILE                        repeats one input
#
# It needs stable Rust and a C++ compiler. The corpus and the faults stay under build/fuzz/.
set -euo pipefail

targets='answers|blocks|code|lines|models|rings|settings|shards'
if [[ ! ${1:-} =~ ^($targets)$ ]]; then
    echo "usage: $0 $targets [OPTION_OF_LIBFUZZER...|FILE]" >&2
    exit 2
fi

root=$(cd "$(dirname "$0")/.." && pwd)
triple=$(rustc --print host-tuple)
work=$root/build/fuzz
export FUZZ_TARGET=$1 FUZZ_CORPUS=$work/$1
shift

# With a triple, the flags reach only the code that is linked with libFuzzer, and no build script.
RUSTFLAGS="-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares" \
    cargo build --manifest-path "$root/fuzz/Cargo.toml" --locked --features libfuzzer \
    --profile fuzz --target "$triple" --target-dir "$work/cargo"

mkdir -p "$FUZZ_CORPUS"
[[ -f ${1:-} ]] || set -- "$@" "$FUZZ_CORPUS"
exec "$work/cargo/$triple/fuzz/guided" -timeout=20 "-artifact_prefix=$FUZZ_CORPUS-" "$@"
