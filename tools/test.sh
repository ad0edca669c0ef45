#!/usr/bin/env bash
# Runs the lints and all tests, and goes on after a failure so that one run shows them all.
#
# An optimised build spends long stretches on one core. So each one that the tests need is started
# early, beside other work. If a quiet one fails, the test that needs it says why.
set -euo pipefail
cd "$(dirname "$0")/.."

failed=()
step() { "$@" || failed+=("$*"); }
# The shell would have it ignore Ctrl-C.
beside() { env --default-signal=INT "$@" & }

export SCOPESTATS_TEST_LIBS=$PWD/build/test/lib
beside SCOPESTATS_FEATURES= tools/build-libs.sh "$SCOPESTATS_TEST_LIBS"
recorder=$!
step tools/lint.sh
"${CARGO:-cargo}" test --locked --workspace --no-run
wait $recorder

# These get only the time that the tests leave idle.
beside SCOPESTATS_FEATURES='sweep cli' nice -n 19 tools/build-libs.sh build/test/whole &>/dev/null
beside nice -n 19 tools/test-aarch64.sh --build-only &>/dev/null
step "${CARGO:-cargo}" test --locked --workspace --no-fail-fast
wait
step tools/test-aarch64.sh

if ((${#failed[@]})); then
    printf 'test: failed: %s\n' "${failed[@]}" >&2
    exit 1
fi
