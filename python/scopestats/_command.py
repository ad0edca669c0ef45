"""Runs the package's own command, which does all the reading, sizing and simulating.

With `_SCOPESTATS_MESSAGES` set, it writes what it has to say to stderr as lines of JSON. See
crates/console/src/messages.rs.
"""

from __future__ import annotations

import json
import os
import selectors
import subprocess
import sys
import warnings
from collections.abc import Generator, Iterable, Mapping
from contextlib import closing
from typing import IO, Any

from . import _paths
from ._errors import Error, InputError, SystemCallError, UnavailableError, from_code
from ._progress import Progress, Report, showing

_INTERRUPTED = 130


class AnalysisWarning(UserWarning):
    """A result comes with a caveat: records were skipped, say, or a sweep is biased."""


def flags(**options: object) -> list[str]:
    """The command's flags for keyword arguments. A list repeats its flag."""
    words = []
    for key, given in options.items():
        flag = "--" + key.rstrip("_").replace("_", "-")
        for value in given if isinstance(given, list) else [given]:
            if value is not None and value is not False:
                words.append(flag if value is True else f"{flag}={value}")
    return words


def time_text(time: float | str | None) -> str | None:
    """A number is seconds. Text has its own unit, as on the command line."""
    return time if time is None or isinstance(time, str) else f"{time}s"


def warn(texts: Iterable[str]) -> None:
    """Warns at the line that called into the package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    for text in texts:
        warnings.warn(text, AnalysisWarning, stacklevel=level)


class Call:
    """One run of the command, and what it printed and said."""

    def __init__(self, *words: str, stdin: IO[bytes] | None = None) -> None:
        self._words = words
        self._stdin = stdin
        self.output = b""
        self.warnings: list[str] = []
        self.gate_failures: list[str] = []
        self.said: dict[str, Any] = {}
        # What is not a message: the argument parser's, a GPU driver's, or a panic's.
        self._other_text = ""

    def run(self, progress: Progress) -> Call:
        """Runs it to its end, and passes its warnings on."""
        with showing(progress) as report:
            try:
                self.collect(report)
            except (InputError, UnavailableError):
                # A skipped line may be why there is no result.
                warn(self.warnings)
                raise
        warn(self.warnings)
        return self

    def collect(self, report: Report) -> Call:
        """Runs it to its end, and keeps its warnings."""
        with closing(self.chunks(report)) as chunks:
            self.output = b"".join(chunks)
        return self

    def chunks(self, report: Report) -> Generator[bytes, None, None]:
        """Its stdout, as that comes. Closing this, or any exception, ends the process."""
        with self._start() as process, selectors.DefaultSelector() as pipes:
            try:
                assert process.stdout and process.stderr
                pipes.register(process.stdout, selectors.EVENT_READ)
                pipes.register(process.stderr, selectors.EVENT_READ)
                unfinished = bytearray()
                while pipes.get_map():
                    # So that what it said before some output is known by then.
                    ready = {key.fileobj for key, _ in pipes.select()}
                    pipe = process.stderr if process.stderr in ready else process.stdout
                    chunk = os.read(pipe.fileno(), 1 << 16)
                    if not chunk:
                        pipes.unregister(pipe)
                    elif pipe is process.stdout:
                        yield chunk
                    else:
                        for line in whole_lines(unfinished, chunk):
                            self._hear(line, report)
                process.wait()
            finally:
                process.kill()
                process.wait()
        self._check(process.returncode)

    def _start(self) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                [_paths.COMMAND, *self._words],
                stdin=self._stdin or subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={**os.environ, "_SCOPESTATS_MESSAGES": "1"},
            )
        except OSError as error:
            raise SystemCallError(f"cannot start the scopestats command: {error}") from error
        except ValueError as error:
            raise InputError(f"an argument can't be passed on: {error}") from error

    def _hear(self, line: bytearray, report: Report) -> None:
        # A driver may have left a line unfinished.
        other, brace, rest = line.partition(b'{"kind":')
        if not brace:
            self._other_text += other.decode(errors="replace") + "\n"
            return
        message: Mapping[str, Any] = json.loads(brace + rest)
        kind, value = message["kind"], message["value"]
        if kind == "progress":
            report(*value)
        elif kind in ("warning", "note"):
            self.warnings.append(value)
        elif kind == "gate":
            self.gate_failures.append(value)
        else:
            self.said[kind] = value

    def _check(self, status: int) -> None:
        if status == 0 or (status == 1 and self.gate_failures):
            return
        if status == 1 and "error" in self.said:
            text = self.said["error"].removeprefix("-: ")
            raise from_code(self.said["code"], text) if "code" in self.said else InputError(text)
        if status == 2:
            cause = self._other_text.split("\n\n")[0].removeprefix("error: ")
            raise InputError(" ".join(cause.split()))
        if status < 0 or status == _INTERRUPTED:
            signal = -status if status < 0 else status - 128
            raise SystemCallError(f"scopestats {self._words[0]} was ended by signal {signal}")
        raise Error(f"scopestats {self._words[0]} ended with status {status}: {self._other_text}")


def whole_lines(unfinished: bytearray, chunk: bytes) -> list[bytearray]:
    """The lines that `chunk` completes. What follows them is left in `unfinished`."""
    unfinished += chunk
    if b"\n" not in chunk:
        return []
    *lines, unfinished[:] = unfinished.split(b"\n")
    return lines
