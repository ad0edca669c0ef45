"""Which sizes would fit. The fields are the keys of `scopestats capacity --json`, in seconds.

Whatever the trace can't decide is None.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Union

from ._command import Call, flags
from ._progress import Progress
from ._result import Result, decode
from ._rows import Rows
from ._traces import Source, paths_of


@dataclass(frozen=True)
class Place:
    """Where in the run an allocation was made."""

    site: str | None
    name: str | None
    task_id: int | None
    allocation: int | None


@dataclass(frozen=True)
class Backlog:
    """Another queue that gets fuller."""

    resource: str
    ring: int
    peak: int
    lost: int
    waited_s: float


@dataclass(frozen=True)
class Verdict(Place):
    """Whether one size fits. It is true only if that is known, and `fits` is None if it isn't."""

    size: int
    fits: bool | None
    reason: str | None
    lost: int | None
    waited_s: float | None
    backlog: Rows[Backlog]

    def __bool__(self) -> bool:
        return self.fits is True


@dataclass(frozen=True)
class FailingRange(Place):
    """Sizes that don't fit, with both ends included."""

    from_: int
    to: int


@dataclass(frozen=True)
class Conditional:
    """Smaller sizes that are safe only if the program has this allocator or release rule."""

    allocator: str | None
    release: str | None
    safe_from: int
    needed: int
    recommended: int


@dataclass(frozen=True)
class Spread:
    """What the runs needed, where timing decides. 99 runs of 100 should stay within `bound`."""

    runs: int
    min: int | None
    max: int | None
    bound: int | None


@dataclass(frozen=True)
class Slowdown:
    size: int
    slowdown: float
    range: tuple[float, ...] | None
    stalls: int
    stalled_s: float


@dataclass(frozen=True)
class Distribution:
    mean: float
    p50: float
    p99: float


@dataclass(frozen=True)
class Risk:
    size: int
    runs: int
    deadlock_share: float | None
    full_share: float | None
    stalls: Distribution | None
    stalled_s: Distribution | None


@dataclass(frozen=True)
class Queue:
    """`reason` says why its verdicts lack losses and waits, if they do."""

    reason: str | None
    messages: int | None
    estimate: int | None


@dataclass(frozen=True)
class Sizing:
    """The answer for one instance of a resource in one run.

    No size below `lower_bound` fits. Every size from `safe_from` fits, up to `checked_to` if there
    is one. Unless the answer is `exact`, `reason` says why not.
    """

    resource: str
    ring: int | None
    run: int | None
    source: str | None
    unit: str | None
    capacity: int | None
    observed: int
    exact: bool
    reason: str | None
    lower_bound: int | None
    minimum: int | None
    upper_bound: int | None
    safe_from: int | None
    checked_to: int | None
    nearly_full: bool
    warning: str | None
    overhead: int | None
    fragmentation: int | None
    rules: Mapping[str, Any] = field(hash=False)
    conditional: Conditional | None
    spread: Spread | None
    queue: Queue | None
    fullest: Place | None
    failing: Rows[FailingRange]
    sizes: Rows[Verdict]
    slowdown: Rows[Slowdown]
    risk: Rows[Risk]


@dataclass(frozen=True)
class Advice:
    """The size to use, for all the runs. `recommended` is None if no size is known to be safe."""

    resource: str
    ring: int | None
    capacity: int | None
    recommended: int | None
    needed: int | None
    safe_from: int | None
    saved: int | None
    assumed: bool
    keeps_growing: bool
    limited_by: str | None
    spares: str | None
    slowdown: float | None
    range: tuple[float, ...] | None
    full_speed_from: int | None
    conditional: Conditional | None
    spread: Spread | None


@dataclass(frozen=True, repr=False)
class Capacity(Result):
    resources: Rows[Sizing]
    advice: Rows[Advice]


Size = Union[int, str]


def capacity(
    *runs: Source,
    resource: str | None = None,
    ring: int | None = None,
    sizes: Size | Iterable[Size] | None = None,
    headroom: float | None = None,
    risk: int | None = None,
    seed: int | None = None,
    replay: str | os.PathLike[str] | None = None,
    allocator: str | None = None,
    release: str | None = None,
    full: str | None = None,
    header: Size | None = None,
    align: Size | None = None,
    min_block: Size | None = None,
    reserved: Size | None = None,
    smallest: Size | None = None,
    power_of_two: bool | None = None,
    backend: str | None = None,
    gpu: int | None = None,
    threads: int | None = None,
    progress: Progress = True,
) -> Capacity:
    """Says which sizes of the runs' rings and pools would fit, as `scopestats capacity` does."""
    options = flags(
        resource=resource,
        ring=ring,
        sizes=_sizes_text(sizes),
        headroom=headroom,
        risk=risk,
        seed=seed,
        replay=replay and os.path.abspath(replay),
        allocator=allocator,
        release=release,
        full=full,
        header=header,
        align=align,
        min_block=min_block,
        reserved=reserved,
        smallest=smallest,
        power_of_two="no" if power_of_two is False else power_of_two,
        backend=backend,
        gpu=gpu,
        threads=threads,
    )
    call = Call("capacity", "--json", *options, *paths_of(*runs)).run(progress)
    document = json.loads(call.output)
    return decode(Capacity, document, _json=call.output, _tables=call.said["tables"])


def _sizes_text(sizes: Size | Iterable[Size] | None) -> Size | None:
    if isinstance(sizes, range) and sizes and sizes.step > 0:
        # Linux limits an argument to 128 KiB.
        return f"{sizes[0]}..{sizes[-1]}:{sizes.step}"
    if isinstance(sizes, Iterable) and not isinstance(sizes, str):
        return ",".join(map(str, sizes))
    return sizes
