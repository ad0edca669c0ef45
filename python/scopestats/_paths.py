"""Where the rest of scopestats is. The package's own folder holds what `make install` installs."""

from pathlib import Path

PREFIX = Path(__file__).absolute().parent
COMMAND = PREFIX / "bin" / "scopestats"
# Once the package is imported, loading this name gives the one copy that the process uses, which
# may be that of an extension that came first.
SONAME = "libscopestats.so.0"
LIBRARY = PREFIX / "lib" / SONAME


def prefix() -> Path:
    """The folder that holds `include/` and `lib/`, with the CMake package and pkg-config's file."""
    return PREFIX
