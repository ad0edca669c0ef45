"""The part of the build that pyproject.toml can't state. It runs in the folder that
tools/stage-wheel.sh prepares, which has the rest of scopestats inside the package."""

import os
from pathlib import Path

from setuptools import Extension, setup

# The checkout has none.
VERSION = Path("VERSION")

core = Extension(
    "scopestats._core",
    sources=sorted(map(str, Path("src").glob("*.c"))),
    depends=["src/core.h"],
    include_dirs=["scopestats/include"],
    library_dirs=["scopestats/lib"],
    libraries=["scopestats"],
    extra_compile_args=["-O2", "-fvisibility=hidden", "-fno-plt"],
    # By the library's soname, so that the loader shares a copy that is there already.
    extra_link_args=["-Wl,--enable-new-dtags,-rpath,$ORIGIN/lib"],
    py_limited_api=True,
)

# The interpreter's own line may put the builder's folders on the module's search path.
os.environ.setdefault("LDSHARED", f"{os.environ.get('CC', 'cc')} -shared")
setup(
    version=VERSION.read_text().strip() if VERSION.exists() else "0",
    ext_modules=[core],
    # It is compressed when it gets its platform tag.
    options={"bdist_wheel": {"py_limited_api": "cp39", "compression": "stored"}},
)
