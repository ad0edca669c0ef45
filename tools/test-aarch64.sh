#!/usr/bin/env bash
# Cross-builds the libraries for aarch64 Linux and runs the C tests on them under qemu-user.
#
# Usage: tools/test-aarch64.sh [--build-only | ARGUMENT_FOR_THE_TESTS...]
set -euo pipefail
cd "$(dirname "$0")/.."

triple=aarch64-unknown-linux-gnu
libs=$PWD/build/aarch64/lib

skip() {
    echo "SKIP: aarch64 under qemu-user: $1" >&2
    [[ ${CI:-} != true ]]
    exit
}

if [[ $(uname -m) == aarch64 ]]; then
    echo "This machine is aarch64, so \`cargo test\` covers it." >&2
    exit
fi
for tool in qemu-aarch64 aarch64-linux-gnu-gcc aarch64-linux-gnu-g++; do
    command -v $tool >/dev/null || skip "$tool is not installed"
done

rustc=rustc
[[ -d $(rustc --print target-libdir --target $triple) ]] || rustc=$PWD/build/rust-aarch64/bin/rustc
command -v "$rustc" >/dev/null || skip "run \`rustup target add $triple\`"

# In a folder of its own, it need not take turns with the native builds.
CARGO_TARGET_DIR=$PWD/build/aarch64/target SCOPESTATS_FEATURES='' RUSTC=$rustc \
    tools/build-libs.sh "$libs" release $triple
[[ ${1:-} != --build-only ]] || exit 0
SCOPESTATS_TEST_LIBS=$libs \
    SCOPESTATS_TEST_CC=aarch64-linux-gnu-gcc \
    SCOPESTATS_TEST_CXX=aarch64-linux-gnu-g++ \
    SCOPESTATS_TEST_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu" \
    cargo test --locked --workspace --test c -- "$@"
