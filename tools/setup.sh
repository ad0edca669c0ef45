#!/usr/bin/env bash
# Installs what is missing for a make target, on Debian and its kin. Elsewhere it names it.
#
# Usage: tools/setup.sh demo|wheel|test|bench
#
# System packages come from apt; everything else goes under build/ and node_modules/.
set -euo pipefail
cd "$(dirname "$0")/.."

missing=()

# need PACKAGE PROBE...: notes the Debian package if the probe fails.
need() { "${@:2}" >/dev/null 2>&1 || missing+=("$1"); }
has() { command -v "$1"; }
has_header() { "${CC:-cc}" -E -include "$1" -x c /dev/null; }
has_clang_sanitizers() { compgen -G "$(clang -print-resource-dir)/lib/*/libclang_rt.asan*"; }

demo_packages() {
    need gcc has cc
    need libc6-dev has_header pthread.h
    need binutils has objcopy
    need pkg-config has pkg-config
    need liblua5.4-dev pkg-config --exists lua5.4
}

wheel_packages() {
    need gcc has cc
    need python3-venv python3 -c 'import ensurepip'
    need python3-dev has_header "$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h"
}

bench_packages() {
    need g++ has c++
    need valgrind has valgrind
    need dpkg-dev has dpkg-source
    need liblttng-ust-dev pkg-config --exists lttng-ust
    need tcl has tclsh
    need uftrace has uftrace
    need heaptrack has heaptrack_print
    need sqlite3 has sqlite3
    need libfmt-dev pkg-config --exists fmt
    need time test -x /usr/bin/time
    need lttng-tools has lttng-sessiond
    need libvulkan1 compgen -G '/usr/lib/*/libvulkan.so.1'
    need mesa-vulkan-drivers compgen -G '/usr/share/vulkan/icd.d/lvp_icd*.json'
    need nodejs has node
    need npm has npm
    need chromium has chromium
    need fonts-dejavu-core compgen -G '/usr/share/fonts/*/*'
}

test_packages() {
    need git has git
    need cmake has cmake
    need dpkg has dpkg-deb
    need clang has clang
    need clang-format has clang-format
    need clang-tidy has clang-tidy
    need libclang-rt-dev has_clang_sanitizers
    need shellcheck has shellcheck
    need strace has strace
    need jq has jq
    need firefox-esr has firefox
    need fonts-wqy-microhei compgen -G '/usr/share/fonts/*/wqy/*'
    need abigail-tools has abidiff
    need openmpi-bin has mpirun.openmpi
    need mpich has mpiexec.hydra
    if [[ $(uname -m) != aarch64 ]]; then
        need qemu-user has qemu-aarch64
        need gcc-aarch64-linux-gnu has aarch64-linux-gnu-gcc
        need g++-aarch64-linux-gnu has aarch64-linux-gnu-g++
        need libc6-dev-arm64-cross aarch64-linux-gnu-gcc -E -include pthread.h -x c /dev/null
    fi
}

install_packages() {
    ((${#missing[@]})) || return 0
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    if ! has apt-get >/dev/null || ! has "${as_root[0]:-true}" >/dev/null; then
        echo "setup: install these, which go by their Debian names here: ${missing[*]}" >&2
        exit 1
    fi
    echo "setup: installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# python_environment REQUIREMENTS...
python_environment() {
    grep --quiet --invert-match --line-regexp --fixed-strings \
        --file <(cat build/venv/installed.txt 2>/dev/null) "$@" || return 0
    python3 -m venv build/venv
    cat "$@" | build/venv/bin/pip install --quiet --requirement /dev/stdin
    cat "$@" >build/venv/installed.txt
}

node_tools() {
    cmp -s package-lock.json node_modules/installed.json && return
    npm ci --silent --ignore-scripts --no-audit --no-fund
    cp package-lock.json node_modules/installed.json
}

# crate_source CRATE VERSION FOLDER COPY: copies a folder out of a crate, which cargo never builds.
crate_source() {
    [[ -d $4 ]] && return
    local fetch=$4-fetch
    mkdir -p "$fetch"
    cat >"$fetch/Cargo.toml" <<END
[package]
name = "fetch"
edition = "2021"
[lib]
path = "unused.rs"
[dependencies]
$1 = { version = "=$2", default-features = false }
[workspace]
END
    cargo vendor --quiet --manifest-path "$fetch/Cargo.toml" "$fetch/vendor"
    mv "$fetch/vendor/$1/$3" "$4"
    rm -r "$fetch"
}

# Only the C++ source is wanted: the crate's default features make Tracy broadcast on the network.
tracy_source() { crate_source tracy-client-sys 0.31.0 tracy build/tracy; }

perfetto_source() { crate_source tracing-perfetto-sdk-sys 0.13.1 perfetto-sdk build/perfetto; }

# The C source inside the crate that the command line is built with.
zstd_source() {
    [[ -d build/zstd ]] && return
    local crate
    crate=$(cargo metadata --locked --format-version 1 --filter-platform "$(rustc -vV | sed -n 's/^host: //p')" |
        grep -o '"manifest_path":"[^"]*/zstd-sys[^"]*"' | cut -d '"' -f 4)
    cp -r "$(dirname "$crate")/zstd/lib" build/zstd
}

nvtx_headers() {
    [[ -d build/nvtx ]] && return
    build/venv/bin/pip install --quiet --no-deps --upgrade --target build/nvtx-fetch nvidia-nvtx-cu12==12.9.79
    mv build/nvtx-fetch/nvidia/nvtx/include build/nvtx
    rm -r build/nvtx-fetch
}

# Without rustup's aarch64 target, conda-forge's Rust stands in if micromamba is at hand.
aarch64_rust() {
    local triple=aarch64-unknown-linux-gnu version=1.94.0
    [[ -d $(rustc --print target-libdir --target $triple) ]] && return
    [[ -d build/rust-aarch64/lib/rustlib/$triple ]] && return
    if has micromamba >/dev/null; then
        micromamba create --quiet --yes --no-deps --prefix "$PWD/build/rust-aarch64" \
            --channel conda-forge "rust=$version" "rust-std-$triple=$version" \
            "rust-std-$(rustc -vV | sed -n 's/^host: //p')=$version"
    else
        echo "setup: the aarch64 tests need \`rustup target add $triple\`" >&2
    fi
}

rust_linters() {
    cargo fmt --version >/dev/null 2>&1 && cargo clippy --version >/dev/null 2>&1 && return
    echo "setup: the checks need \`rustup component add rustfmt clippy\`" >&2
    exit 1
}

if ! has cargo >/dev/null; then
    echo "setup: install Rust 1.89 or later, from https://rustup.rs" >&2
    exit 1
fi

case ${1:-} in
demo)
    demo_packages
    install_packages
    ;;
wheel)
    wheel_packages
    install_packages
    python_environment tools/requirements-wheel.txt
    ;;
bench)
    demo_packages
    wheel_packages
    bench_packages
    install_packages
    python_environment tools/requirements*.txt
    node_tools
    tracy_source
    perfetto_source
    zstd_source
    tools/debian-source.sh lwip build/lwip
    ;;
test)
    rust_linters
    demo_packages
    wheel_packages
    bench_packages
    test_packages
    install_packages
    python_environment tools/requirements*.txt
    node_tools
    tracy_source
    zstd_source
    tools/debian-source.sh lwip build/lwip
    nvtx_headers
    aarch64_rust
    ;;
*)
    echo "usage: $0 demo|wheel|test|bench" >&2
    exit 2
    ;;
esac
