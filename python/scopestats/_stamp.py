"""A later run may replace a trace, and must not then pass for the earlier one."""

from __future__ import annotations

import os

from ._errors import StateError


class Stamp:
    """Remembers the state of a finished trace's file."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = os.fspath(path)
        self._state = self._look()

    def check(self) -> None:
        if self._look() != self._state:
            raise StateError(f"{self._path} has changed or gone, perhaps through a later run")

    def _look(self) -> tuple[int, int, int] | None:
        try:
            status = os.stat(self._path)
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns
