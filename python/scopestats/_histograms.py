"""How a duration, the use of a resource or an array is distributed over time."""

from __future__ import annotations

import itertools
import json
import os
from dataclasses import dataclass, field
from typing import Any

from ._command import Call, flags
from ._errors import InputError
from ._frames import Frame, Quantiles, frames_of
from ._page import Page
from ._progress import Progress
from ._result import Result, decode
from ._rows import Rows
from ._traces import Source, Trace, paths_of


@dataclass(frozen=True, repr=False)
class Histogram(Result):
    """`count` and `quantiles` are of all the samples. An array has no quantiles and no page."""

    backend: str = field(compare=False)
    reason: str = field(compare=False)
    count: int
    quantiles: Quantiles | None
    frames: Rows[Frame]
    page: Page | None = field(compare=False)

    def _repr_html_(self) -> str | None:
        advice = "Write it to a file with .page.save(path)."
        return self.page._shown_or(str(self), advice) if self.page else None


def histogram(
    source: Source | Any,
    *,
    of: str | None = None,
    scope: str | None = None,
    ring: int | None = None,
    frames: int | Any | None = None,
    bins: int | None = None,
    log: bool = False,
    backend: str | None = None,
    gpu: int | None = None,
    threads: int | None = None,
    tile: int | None = None,
    progress: Progress = True,
) -> Histogram:
    """Bins a run's durations or resource `of`, as `scopestats histogram` does.

    `source` may instead be an array of whole numbers. `frames` is then an array as well, with the
    frame of each, or None to have one frame.
    """
    engine = {"bins": bins, "backend": backend, "gpu": gpu, "threads": threads, "tile": tile}
    said: dict[str, Any] = {}
    if isinstance(source, (str, os.PathLike, Trace)):
        field = "dur" if of is None else of
        options = flags(of=field, scope=scope, ring=ring, frames=frames, log=log, **engine)
        call = Call("histogram", "--json", *options, *paths_of(source)).run(progress)
        output, said = call.output, call.said
    elif (of, scope, ring) == (None, None, None):
        from ._samples import bin_samples

        output = bin_samples(source, frames, {**engine, "log": "yes" if log else "no"})
    else:
        raise InputError("`of`, `scope` and `ring` need a run; for several, pass load(a, b)")

    document = json.loads(output)
    (metric,) = document["metrics"].values()
    quantiles = document.get("quantiles")
    return decode(
        Histogram,
        document,
        _json=output,
        _tables=said.get("tables", f"<Histogram of {document['runs']} samples>"),
        count=document["runs"],
        quantiles=quantiles and decode(Quantiles, quantiles["all"]),
        frames=frames_of(
            metric["frames"], quantiles["frames"] if quantiles else itertools.repeat({})
        ),
        page=Page(said["page"]) if "page" in said else None,
    )
