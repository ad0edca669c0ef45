#!/usr/bin/env bash
# Builds libscopestats.so.0, its links, libscopestats.a and the adapter that `scopestats run`
# preloads, as they are installed.
#
# Usage: tools/build-libs.sh FOLDER [CARGO_PROFILE [TARGET_TRIPLE]]
#
# The C compiler is $CC, or Debian's cross compiler for another machine's triple.
# $SCOPESTATS_FEATURES names the cargo features: sweep by default, empty for the recorder alone.
# With cli among them, the same run of cargo also compiles the command, in cargo's own folder.
set -euo pipefail

if (($# < 1 || $# > 3)); then
    echo "usage: $0 FOLDER [CARGO_PROFILE [TARGET_TRIPLE]]" >&2
    exit 2
fi

root=$(cd "$(dirname "$0")/.." && pwd)
host=$("${RUSTC:-rustc}" -vV | sed -n 's/^host: //p')
out=$1
profile=${2:-release}
triple=${3:-$host}
target_dir=${CARGO_TARGET_DIR:-$root/target}
version=$(sed -n '/^version = /{s/.*"\(.*\)"/\1/p;q;}' "$root/Cargo.toml")

if [[ $triple == "$host" ]]; then
    read -ra cc <<<"${CC:-cc}"
else
    compiler=CC_${triple//-/_}
    linker=CARGO_TARGET_$(tr 'a-z-' 'A-Z_' <<<"$triple")_LINKER
    cc=("${!compiler:-${triple/-unknown/}-gcc}")
    export "$compiler=${cc[0]}" "$linker=${!linker:-${cc[0]}}"
fi

# Runs the binutils program that goes with the compiler.
binutil() { "$("${cc[@]}" -print-prog-name="$1")" "${@:2}"; }

mkdir -p "$out"
work=$(mktemp -d "$out/.build-XXXXXX")
trap 'rm -rf "$work"' EXIT

# Cargo gives the libraries the same names whatever their features, so builds take turns.
mkdir -p "$target_dir/$triple"
exec 9>"$target_dir/$triple/libs.lock"
flock 9

# Naming the triple keeps these files apart from those of a plain `cargo build`.
"${CARGO:-cargo}" build --manifest-path "$root/Cargo.toml" --no-default-features \
    --features "${SCOPESTATS_FEATURES-sweep}" --profile "$profile" --target "$triple" \
    --target-dir "$target_dir" 9>&-
[[ $profile == dev ]] && profile=debug
built=$target_dir/$triple/$profile

# Cargo's archive exposes the whole Rust runtime, which clashes with any other Rust
# library in the host. Merge it into one object that shows only what the shared library
# does. Section groups are dissolved, or the host's linker would swap ours for another's.
binutil nm -D --defined-only "$built/libscopestats.so" | awk '{ print $3 }' >"$work/exports"
sed 's/^/-u /' "$work/exports" >"$work/roots"
binutil ld -r --gc-sections --force-group-allocation "@$work/roots" \
    --whole-archive "$built/libscopestats.a" -o "$work/scopestats.o"
binutil objcopy --keep-global-symbols="$work/exports" \
    --remove-section=.llvmbc --remove-section=.llvmcmd --remove-section=.llvm_addrsig \
    "$work/scopestats.o"

# The merge leaves the imports of the code that it dropped, and turns weak ones strong.
binutil objdump -r "$work/scopestats.o" |
    awk '{ sub(/[-+]0x[0-9a-f]+$/, "", $3) } $3 && !seen[$3]++ { print $3 }' >"$work/used"
binutil nm -u "$work/scopestats.o" |
    awk 'NR == FNR { used[$1]; next } !($2 in used) { print "-N", $2 }' "$work/used" - >"$work/unused"
binutil objcopy "@$work/unused" "$work/scopestats.o"
binutil ar crsD "$work/libscopestats.a" "$work/scopestats.o"

# Renaming leaves the old files whole for the programs that have them open.
cp "$built/libscopestats.so" "$work/libscopestats.so.$version"
ln -s "libscopestats.so.$version" "$work/libscopestats.so.0"
ln -s libscopestats.so.0 "$work/libscopestats.so"

# Binding at load keeps the loader out of malloc and of signal handlers.
"${cc[@]}" -std=gnu11 -O2 -Wall -Wextra -fPIC -fno-plt -fno-builtin -fvisibility=hidden -shared \
    -I"$root/include" "$root"/adapters/run/*.c -o "$work/libscopestats-run.so" \
    -L"$work" -lscopestats -pthread -ldl -Wl,-z,now,-z,nodelete,-rpath,\$ORIGIN
mv -f "$work"/libscopestats* "$out"
