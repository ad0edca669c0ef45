#!/usr/bin/env bash
# Runs the Python package's tests in the checkout, on cargo's dev build. `make test` runs them on
# the wheel instead. Afterwards, PYTHONPATH=python is enough to import the package.
#
# Usage: [PYTHON=INTERPRETER] tools/test-python.sh [PYTEST_ARGUMENT...]
set -euo pipefail
cd "$(dirname "$0")/.."

python=${PYTHON:-$PWD/build/venv/bin/python}
package=python/scopestats

# As for a test, since `cargo build` would compile the dependencies again with other features.
"${CARGO:-cargo}" test --workspace --no-run --test header
built=$(realpath "${CARGO_TARGET_DIR:-target}/debug")
mkdir -p $package/bin $package/lib
ln -sfn ../../include $package/include
ln -sf "$built/scopestats" $package/bin
ln -sf "$built/deps/libscopestats.so" $package/lib
ln -sf libscopestats.so $package/lib/libscopestats.so.0
(cd python && "$python" setup.py --quiet build_ext --inplace --build-lib ../build/python --build-temp ../build/python)

export PYTHONPATH=$PWD/python PYTEST_PLUGINS=scopestats.pytest_plugin
exec "$python" -m pytest -p no:cacheprovider "${@:-python/tests}"
