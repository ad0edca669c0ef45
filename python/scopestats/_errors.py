"""One exception for each error code of the C interface."""

from __future__ import annotations


class Error(Exception):
    """Any failure in scopestats. By itself, it is a bug in scopestats."""


class InputError(Error, ValueError):
    """An argument, a setting, a model or a trace is wrong."""


class StateError(Error, RuntimeError):
    """The call can't be made now, as when it needs a run and there is none."""


class UnavailableError(Error, LookupError):
    """What was asked for was not measured, or the machine does not have it."""


class SystemCallError(Error, OSError):
    """The system refused a file, memory or a thread."""


_KINDS = {1: InputError, 2: StateError, 3: UnavailableError, 4: SystemCallError}

# A traceback shows the name by which they are caught.
for _kind in (Error, *_KINDS.values()):
    _kind.__module__ = "scopestats"


def from_code(code: int, text: str) -> Error:
    """The exception for `scopestats_last_error_code()` and `scopestats_last_error()`."""
    return _KINDS.get(code, Error)(text)
