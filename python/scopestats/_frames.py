"""A histogram for each step of time, which is what `sweep` and `histogram` give."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ._result import decode
from ._rows import Rows


@dataclass(frozen=True)
class Quantiles:
    """A trace's are exact, a model's are the lower edges of their bins, and an array has none."""

    min: float | None
    p5: float | None
    p25: float | None
    p50: float | None
    p75: float | None
    p95: float | None
    p99: float | None
    max: float | None


@dataclass(frozen=True)
class _Samples:
    frame: int
    time: float
    count: int
    mean: float
    edges: tuple[float, ...] = field(repr=False)
    bins: tuple[int, ...] = field(repr=False)


@dataclass(frozen=True)
class Frame(Quantiles, _Samples):
    """`bins[i]` counts the values from `edges[i]` up to, but without, `edges[i + 1]`."""


def frames_of(
    frames: Iterable[Mapping[str, Any]], quantiles: Iterable[Mapping[str, Any]]
) -> Rows[Frame]:
    rows = (decode(Frame, {**it, **more}, edges=_edges(it)) for it, more in zip(frames, quantiles))
    return Rows(Frame, rows)


def _edges(frame: Mapping[str, Any]) -> tuple[float, ...]:
    if "edges" in frame:
        return tuple(frame["edges"])
    lo, stride = frame["lo"], frame["stride"]
    return tuple([lo + index * stride for index in range(len(frame["bins"]) + 1)])
