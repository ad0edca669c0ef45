"""Simulates a model many times. The fields are the keys of `scopestats sweep --json`."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import IO, Any

from . import _shards
from ._command import Call, flags
from ._errors import InputError
from ._frames import Frame, frames_of
from ._optional import need
from ._page import Page
from ._progress import Progress
from ._result import Result, decode
from ._rows import Rows
from ._traces import paths_of

DEFAULT_SHARDS = 16


@dataclass(frozen=True)
class Bias:
    """A transition that is too fast for the model's `dt`, and a `dt` that would suit it."""

    transition: str | None
    line: int
    rate: float
    dt: float


@dataclass(frozen=True)
class Axis:
    parameter: str
    values: tuple[float, ...]


@dataclass(frozen=True)
class Surface:
    """One metric's final mean at each point of a grid, as `means[y][x]`."""

    metric: str
    x: Axis
    y: Axis
    means: tuple[list[float], ...] = field(hash=False)

    def to_numpy(self) -> Any:
        """`means` as an array of two dimensions."""
        return need("numpy").array(self.means, "float64")

    def to_arrow(self) -> Any:
        """A `pyarrow.Table` with a row for each point, and the columns x, y and mean."""
        xs, ys = self.x.values, self.y.values
        means = [mean for row in self.means for mean in row]
        columns = {"x": xs * len(ys), "y": [y for y in ys for _ in xs], "mean": means}
        return need("pyarrow").table(columns)


@dataclass(frozen=True, repr=False)
class Sweep(Result):
    """It has `metrics`, or else a `surface`. Sweeps are equal if their figures are."""

    backend: str = field(compare=False)
    reason: str = field(compare=False)
    runs: int
    deadlocked: int | None
    bias: Rows[Bias]
    metrics: Mapping[str, Rows[Frame]]
    surface: Surface | None
    page: Page = field(compare=False)

    def _repr_html_(self) -> str:
        return self.page._shown_or(str(self), "Write it to a file with .page.save(path).")


def sweep(
    model: str | os.PathLike[str] | IO[str] | IO[bytes],
    *,
    runs: int | str | None = None,
    seed: int | None = None,
    set: Mapping[str, float] | None = None,
    range: Mapping[str, tuple[float, float]] | None = None,
    scenario: str | None = None,
    dt: float | None = None,
    time: float | None = None,
    sample: str | None = None,
    surface: str | None = None,
    grid: int | None = None,
    backend: str | None = None,
    gpu: int | None = None,
    threads: int | None = None,
    tile: int | None = None,
    executor: Executor | None = None,
    shards: int | None = None,
    progress: Progress = True,
) -> Sweep:
    """Simulates the model in a file, or in an open one, as `scopestats sweep` does.

    With an `executor`, the work goes to it in `shards` parts, and the figures are the same.
    """
    if isinstance(model, str) and "\n" in model:
        raise InputError("a string is a model's path; pass its text as io.StringIO(text)")
    options = flags(
        runs=runs,
        seed=seed,
        set=[f"{name}={_number_text(value)}" for name, value in (set or {}).items()],
        range=[f"{name}={_range_text(name, ends)}" for name, ends in (range or {}).items()],
        scenario=scenario,
        dt=dt,
        time=time,
        sample=sample,
        surface=surface,
        grid=grid,
        backend=backend,
        gpu=gpu,
        threads=threads,
        tile=tile,
    )
    if executor is not None:
        count = DEFAULT_SHARDS if shards is None else shards
        call = _shards.sweep(executor, count, _shards.read(model), options, progress)
    elif shards is not None:
        raise InputError("`shards` needs an `executor`")
    elif isinstance(model, (str, os.PathLike)):
        call = Call("sweep", "--json", *options, *paths_of(model)).run(progress)
    else:
        with _shards.as_stdin(_shards.read(model)) as stdin:
            call = Call("sweep", "--json", *options, "-", stdin=stdin).run(progress)

    document = json.loads(call.output)
    metrics = {
        name: frames_of(metric["frames"], (dict(zip(lists, it)) for it in zip(*lists.values())))
        for (name, metric), lists in zip(
            document.get("metrics", {}).items(), call.said["quantiles"]
        )
    }
    return decode(
        Sweep,
        document,
        _json=call.output,
        _tables=call.said["tables"],
        metrics=metrics,
        page=Page(call.said["page"]),
    )


def _number_text(value: float) -> str:
    """The command takes `true` and `false` too."""
    return str(value).lower()


def _range_text(name: str, ends: tuple[float, float]) -> str:
    try:
        low, high = ends
    except (TypeError, ValueError):
        raise InputError(f"the range of {name!r} is not a pair such as (0.5, 2)") from None
    return f"{low}..{high}"
