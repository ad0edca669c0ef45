"""Which sizes would fit. The fields are the keys of `scopestats capacity --json`.

Whatever the trace can't decide is None.
"""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Optional, Union

from ._command import Call, flags
from ._progress import Progress
from ._result import Result, decode
from .rows import Rows
from .traces import Source, paths_of


@dataclass(frozen=True)
class Place:
    """Where in the run an allocation was made."""

    site: Optional[str]
    name: Optional[str]
    task_id: Optional[int]
    allocation: Optional[int]


@dataclass(frozen=True)
class Backlog:
    """Another queue that gets fuller."""

    resource: str
    ring: int
    peak: int
    lost: int
    waited_ns: int


@dataclass(frozen=True)
class Verdict(Place):
    """Whether one size fits. It is true only if that is known, and `fits` is None if it isn't."""

    size: int
    fits: Optional[bool]
    reason: Optional[str]
    lost: Optional[int]
    waited_ns: Optional[int]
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

    allocator: Optional[str]
    release: Optional[str]
    safe_from: int
    needed: int
    recommended: int


@dataclass(frozen=True)
class Spread:
    """What the runs needed, where timing decides. 99 runs of 100 should stay within `bound`."""

    runs: int
    least: Optional[int]
    most: Optional[int]
    bound: Optional[int]


@dataclass(frozen=True)
class Slowdown:
    size: int
    slowdown: float
    range: Optional[tuple[float, ...]]
    stalls: int
    stalled_ns: int


@dataclass(frozen=True)
class Distribution:
    mean: float
    p50: int
    p99: int


@dataclass(frozen=True)
class Risk:
    size: int
    runs: int
    deadlock_share: Optional[float]
    full_share: Optional[float]
    stalls: Optional[Distribution]
    stalled_ns: Optional[Distribution]


@dataclass(frozen=True)
class Queue:
    """`reason` says why its verdicts lack losses and waits, if they do."""

    reason: Optional[str]
    messages: Optional[int]
    estimate: Optional[int]


@dataclass(frozen=True)
class Sizing:
    """The answer for one instance of a resource in one run.

    No size below `lower_bound` fits. Every size from `safe_from` fits, up to `checked_to` if there
    is one. Unless the answer is `exact`, `reason` says why not.
    """

    resource: str
    ring: Optional[int]
    run: Optional[int]
    source: Optional[str]
    unit: Optional[str]
    capacity: Optional[int]
    observed: int
    exact: bool
    reason: Optional[str]
    lower_bound: Optional[int]
    minimum: Optional[int]
    upper_bound: Optional[int]
    safe_from: Optional[int]
    checked_to: Optional[int]
    nearly_full: bool
    overhead: Optional[int]
    fragmentation: Optional[int]
    rules: Mapping[str, Any] = field(hash=False)
    conditional: Optional[Conditional]
    spread: Optional[Spread]
    queue: Optional[Queue]
    fullest: Optional[Place]
    failing: Rows[FailingRange]
    sizes: Rows[Verdict]
    slowdown: Rows[Slowdown]
    risk: Rows[Risk]


@dataclass(frozen=True)
class Advice:
    """The size to use, for all the runs. `recommended` is None if no size is known to be safe."""

    resource: str
    ring: Optional[int]
    capacity: Optional[int]
    recommended: Optional[int]
    needed: Optional[int]
    safe_from: Optional[int]
    saved: Optional[int]
    assumed: bool
    keeps_growing: bool
    limited_by: Optional[str]
    spares: Optional[str]
    slowdown: Optional[float]
    range: Optional[tuple[float, ...]]
    full_speed_from: Optional[int]
    conditional: Optional[Conditional]
    spread: Optional[Spread]


@dataclass(frozen=True)
class Capacity(Result):
    resources: Rows[Sizing]
    advice: Rows[Advice]


Size = Union[int, str]


def capacity(
    *runs: Source,
    resource: Optional[str] = None,
    ring: Optional[int] = None,
    sizes: Union[Size, Iterable[Size], None] = None,
    headroom: Optional[float] = None,
    risk: Optional[int] = None,
    seed: Optional[int] = None,
    replay: Union[str, "os.PathLike[str]", None] = None,
    allocator: Optional[str] = None,
    release: Optional[str] = None,
    full: Optional[str] = None,
    header: Optional[Size] = None,
    align: Optional[Size] = None,
    min_block: Optional[Size] = None,
    reserved: Optional[Size] = None,
    smallest: Optional[Size] = None,
    power_of_two: Optional[bool] = None,
    backend: Optional[str] = None,
    gpu: Optional[int] = None,
    threads: Optional[int] = None,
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


def _sizes_text(sizes: Union[Size, Iterable[Size], None]) -> Optional[Size]:
    if isinstance(sizes, range) and sizes and sizes.step > 0:
        # Linux limits an argument to 128 KiB.
        return f"{sizes[0]}..{sizes[-1]}:{sizes.step}"
    if isinstance(sizes, Iterable) and not isinstance(sizes, str):
        return ",".join(map(str, sizes))
    return sizes
