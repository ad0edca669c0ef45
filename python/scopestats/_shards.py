"""Gives the shards of a sweep to an executor, and merges what comes back.

A worker needs this package, but none of the caller's files.
"""

from __future__ import annotations

import numbers
import os
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import IO, Any

from ._command import Call, warn
from ._errors import InputError, StateError
from ._futures import results_as_they_come
from ._progress import Progress, showing

MOST_SHARDS = 100_000
# Far more than the command takes in any encoding, so that it is the one to refuse.
_MOST_MODEL_BYTES = 8 << 20


def read(model: str | os.PathLike[str] | IO[str] | IO[bytes]) -> bytes:
    """The model as it was saved. The command decodes it."""
    try:
        if isinstance(model, (str, os.PathLike)):
            with open(model, "rb") as file:
                return file.read(_MOST_MODEL_BYTES)
        text = model.read(_MOST_MODEL_BYTES)
        return text.encode() if isinstance(text, str) else text
    except (OSError, ValueError, AttributeError) as error:
        raise InputError(f"cannot read the model: {error}") from error


@contextmanager
def as_stdin(*parts: bytes) -> Iterator[IO[bytes]]:
    """A file that has no name, so a process that is killed leaves none behind."""
    with tempfile.TemporaryFile() as file:
        file.writelines(parts)
        file.seek(0)
        yield file


class _Cancel(threading.Event):
    """Stops the shards that run in this process. Any other gets a copy that is never set."""

    def __init__(self, token: bytes) -> None:
        super().__init__()
        # Dask takes tasks with equal arguments for one, so one sweep could cancel another's.
        self._token = token

    def __reduce__(self) -> tuple[Any, ...]:
        return _Cancel, (self._token,)


def simulate_shard(model: bytes, options: list[str], cancel: _Cancel) -> tuple[bytes, list[str]]:
    """Runs on a worker, and returns the shard's JSON and warnings."""

    def check(step: str, share: float | None) -> None:
        if cancel.is_set():
            raise StateError("the sweep was cancelled")

    with as_stdin(model) as stdin:
        call = Call("sweep", "--json", *options, "-", stdin=stdin).collect(check)
    return call.output, call.warnings


def sweep(
    executor: Executor, count: int, model: bytes, options: list[str], progress: Progress
) -> Call:
    """Returns the finished call of `merge`."""
    if not isinstance(count, numbers.Integral) or not 1 <= count <= MOST_SHARDS:
        raise InputError(f"`shards` must be a whole number from 1 to {MOST_SHARDS}")
    cancel, futures = _Cancel(os.urandom(16)), []
    with showing(progress) as report:
        try:
            for index in range(count):
                own = [*options, f"--shard={index}/{count}"]
                futures.append(executor.submit(simulate_shard, model, own, cancel))
            report("simulating", 0.0)
            for done, _ in enumerate(results_as_they_come(futures), 1):
                report("simulating", done / count)
        finally:
            for future in futures:
                future.cancel()
            cancel.set()
        shards, warnings = zip(*(future.result() for future in futures))
        with as_stdin(*shards) as stdin:
            merge = Call("merge", "--json", "-", stdin=stdin).collect(report)
    warn(dict.fromkeys(text for texts in (*warnings, merge.warnings) for text in texts))
    return merge
