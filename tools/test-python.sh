#!/usr/bin/env bash
# Runs the Python package's tests in the checkout, on cargo's dev build. `make test` runs them on
# the wheel instead. Afterwards, PYTHONPATH=python is enough to import the package.
#
# Usage: [PYTHON=INTERPRETER] tools/test-python.sh [PYTEST_ARGUMENT...]
set -euo pipefail
cd "$(dirname "$0")/.."

python=${PYTHON:-build/venv/bin/python}
package=python/scopestats

"${CARGO:-cargo}" build --workspace --lib --bin scopestats
built=$(realpath "${CARGO_TARGET_DIR:-target}/debug")
mkdir -p $package/bin $package/lib
ln -sfn ../../include $package/include
ln -sf "$built/scopestats" $package/bin
ln -sf "$built/libscopestats.so" $package/lib
ln -sf libscopestats.so $package/lib/libscopestats.so.0

PYTHONPATH=$PWD/python exec "$python" -m pytest -p no:cacheprovider "${@:-python/tests}"
