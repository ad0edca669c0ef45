#!/usr/bin/env bash
# Checks the format and the lints of every source file. `tools/setup.sh test` installs the tools.
#
# Usage: tools/lint.sh [rust] [c] [shell] [python] [js]
set -euo pipefail
cd "$(dirname "$0")/.."

# each PATTERN... -- XARGS_ARGUMENT...: runs xargs over the matching source files.
each() {
    local patterns=()
    while [[ $1 != -- ]]; do
        patterns+=("$1")
        shift
    done
    git ls-files -z --cached --others --exclude-standard -- "${patterns[@]}" | xargs -0 -r "${@:2}"
}

lint_rust() {
    cargo fmt --all --check
    cargo clippy --locked --workspace --all-targets -- -D warnings
    cargo clippy --locked --no-default-features -- -D warnings
}

# tidy PATTERN STANDARD
tidy() {
    local lua python
    lua=$(pkg-config --variable=includedir lua5.4)/lua5.4
    python=$(build/venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("include"))')
    # The count of warnings that clang-tidy prints is of those it hid, in system headers.
    # Perfetto's, spdlog's, Mbed TLS's and tinyxml2's headers are fetched only for the benchmarks.
    each "$1" ':!benches/recorder/perfetto.cpp' ':!benches/pools/spdlog.cpp' \
        ':!benches/adapters/parse_xml.cpp' ':!benches/pools/mbedtls' -- \
        -P "$(nproc)" -I {} clang-tidy --quiet {} -- "-std=$2" -Wall -Wextra \
        -Iinclude -Ibenches/recorder -isystem "$lua" -isystem build/tracy -DTRACY_ENABLE \
        -isystem build/nvtx -isystem build/zstd -Ibenches/pools/lwip -isystem "$python" \
        -isystem build/lwip/src/include -isystem build/lwip/src 2>&1 |
        sed '/^[0-9]* warnings* generated\.$/d'
}

lint_c() {
    # cbindgen lays out the header that it generates.
    each '*.c' '*.h' '*.cpp' '*.hpp' ':!include/scopestats_abi.h' -- clang-format --dry-run --Werror
    tidy '*.c' gnu11
    tidy '*.cpp' gnu++17
}

lint_shell() { each '*.sh' .ci/run -- shellcheck; }

lint_python() {
    each '*.py' -- build/venv/bin/ruff format --check --quiet
    each '*.py' -- build/venv/bin/ruff check --quiet
    each '*.py' -- build/venv/bin/mypy --strict --cache-dir build/mypy
}

lint_js() {
    node_modules/.bin/biome ci --error-on-warnings
    node_modules/.bin/tsc
    node_modules/.bin/tsc --project tests/viewer
}

(($#)) || set -- shell python js c rust
for language; do
    echo "lint: $language" >&2
    "lint_$language"
done
