"""Runs that are in files: their summaries, records and pages."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, Union

from ._command import Call, flags, time_text, warn, whole_lines
from ._errors import InputError
from ._optional import need
from ._page import Page
from ._progress import Progress, showing
from ._rows import masked
from ._stamp import Stamp
from ._summary import EXTRA_VIEWS, Summary

Source = Union[str, "os.PathLike[str]", "Trace"]


def load(*runs: Source, progress: Progress = True) -> Trace:
    """Reads traces, or folders that hold them. Several are merged, as by the command."""
    return Trace(paths_of(*runs), progress)


def paths_of(*runs: Source) -> list[str]:
    """They are absolute, so none is taken for a flag, or moves with the working folder."""
    if not runs:
        raise InputError("give at least one run")
    paths = []
    for run in runs:
        if isinstance(run, Trace):
            paths += run._unchanged_paths()
        elif isinstance(run, (str, os.PathLike)) and os.fspath(run):
            paths.append(str(Path(run).absolute()))
        else:
            raise InputError(f"a run is a path, or what load() returns, and not {run!r}")
    return paths


class Trace:
    """What `load` returns. It keeps the summary, and reads its files again for all else."""

    def __init__(self, paths: list[str], progress: Progress) -> None:
        self._paths = paths
        self._progress = progress
        self._summary, runs = self._summarise(paths)
        warn(text for run in runs for text in _losses(run))
        # The file of a living process is expected to grow.
        self._stamps = [Stamp(run["source"]) for run in runs if run["state"] != "running"]

    def summary(
        self, *, start: float | str | None = None, end: float | str | None = None
    ) -> Summary:
        """The figures as they were at the load, or those of the time from `start` to `end`."""
        part = _part(start, end)
        return self._summarise([*part, *self._unchanged_paths()])[0] if part else self._summary

    def records(
        self, *, start: float | str | None = None, end: float | str | None = None
    ) -> Records:
        """The records, in the order of the files. Nothing is read until they are used."""
        return Records(self, _part(start, end))

    def report(self, *, start: float | str | None = None, end: float | str | None = None) -> Page:
        """The page with the timeline and the summary."""
        call = Call("report", "--output=-", *_part(start, end), *self._unchanged_paths())
        return Page(call.run(self._progress).output.decode())

    def __repr__(self) -> str:
        return f"<Trace of {', '.join(self._paths)}>"

    def _repr_html_(self) -> str:
        advice = "Show a part with .report(start=..., end=...), or use .report().save(path)."
        return self.report()._shown_or(str(self._summary), advice)

    def _summarise(self, words: list[str]) -> tuple[Summary, list[dict[str, Any]]]:
        call = Call("summary", "--json", *flags(view=[*EXTRA_VIEWS]), *words).run(self._progress)
        document = json.loads(call.output)
        return Summary(document, functools.partial(str, call.said["tables"])), document["status"][
            "runs"
        ]

    def _unchanged_paths(self) -> list[str]:
        for stamp in self._stamps:
            stamp.check()
        return self._paths


class Records:
    """A trace's records. Iterating gives a dictionary for each, with the trace's own keys."""

    def __init__(self, trace: Trace, part: list[str]) -> None:
        self._trace = trace
        self._part = part

    def __iter__(self) -> Iterator[dict[str, Any]]:
        call, unfinished = self._export("jsonl"), bytearray()
        with showing(self._trace._progress) as report, closing(call.chunks(report)) as chunks:
            for chunk in chunks:
                warn(call.warnings)
                call.warnings.clear()
                lines = map(json.loads, whole_lines(unfinished, chunk))
                # A run's first line has no phase, and its totals are no records.
                yield from (it for it in lines if it.get("phase") not in (None, "aggregate"))
        warn(call.warnings)

    def to_arrow(self) -> Any:
        """A `pyarrow.Table`, which has a null for each key that a record lacks."""
        pyarrow, parquet = need("pyarrow"), need("pyarrow.parquet")
        data = self._export("parquet").run(self._trace._progress).output
        return parquet.ParquetFile(pyarrow.BufferReader(data)).read()

    def to_numpy(self) -> dict[str, Any]:
        """An array for each column, masked where records lack its key. It needs pyarrow too."""
        need("numpy")
        table, types = self.to_arrow(), need("pyarrow").types
        arrays = {}
        for name, column in zip(table.column_names, table.columns):
            # With nulls, pyarrow would make floats of 64-bit ids.
            values = column.fill_null(0) if types.is_integer(column.type) else column
            arrays[name] = masked(values.to_numpy(), column.is_null().to_numpy())
        return arrays

    def _export(self, form: str) -> Call:
        paths = self._trace._unchanged_paths()
        return Call("export", f"--format={form}", "--output=-", *self._part, *paths)


def _losses(run: dict[str, Any]) -> Iterator[str]:
    """The command has these at the top of its tables, which a program may never print."""
    if run["dropped"]:
        yield f"{run['source']}: it lacks dropped records ({run['dropped']})"
    if run["state"] in ("cut_short", "recovered"):
        yield f"{run['source']}: it was cut short, so its figures are those of a part"


def _part(start: float | str | None, end: float | str | None) -> list[str]:
    return flags(from_=time_text(start), to=time_text(end))
