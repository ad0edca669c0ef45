"""What changed between two runs. The fields are those of `scopestats diff --json`, in seconds."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ._command import Call, flags, time_text
from ._errors import InputError
from ._progress import Progress
from ._result import Result, decode
from ._rows import Rows
from ._traces import Source, paths_of


@dataclass(frozen=True)
class Change:
    """One figure in both runs. `percent` is None if a side lacks it, or if it grew from 0."""

    old: int | None
    new: int | None
    percent: float | None


@dataclass(frozen=True)
class TimeChange:
    """The same for a time, in seconds."""

    old: float | None
    new: float | None
    percent: float | None


@dataclass(frozen=True)
class TimingChange:
    name: str | None
    site: str
    old_site: str | None
    count: Change
    total_s: TimeChange
    mean_s: TimeChange
    p99_s: TimeChange


@dataclass(frozen=True)
class PeakChange:
    resource: str
    ring: int | None
    unit: str | None
    capacity: Change
    observed: Change
    scope_high_water: Change
    scope_alloc: Change


@dataclass(frozen=True)
class HolderChange:
    name: str | None
    site: str
    at_peak: Change
    live: Change


@dataclass(frozen=True)
class PoolChange:
    """`incomplete` says why the figures may be too low, if they may."""

    resource: str
    ring: int
    unit: str | None
    capacity: Change
    peak: Change
    live_count: Change
    live_size: Change
    failures: Change
    misuse: Change
    waited_s: TimeChange
    holders: Rows[HolderChange]
    incomplete: str | None


@dataclass(frozen=True, repr=False)
class Diff(Result):
    """`passed` is None without `fail_above`, and `failures` says why it is False."""

    passed: bool | None
    failures: tuple[str, ...]
    old_healthy: bool
    new_healthy: bool
    scopes: Rows[TimingChange]
    spans: Rows[TimingChange]
    peaks: Rows[PeakChange]
    pools: Rows[PoolChange]
    counters: Mapping[str, Change]

    def __bool__(self) -> bool:
        """So that `assert diff(...)` can't pass a gate that failed."""
        return self.passed is not False


def diff(
    old: Source,
    new: Source,
    *,
    filter: str | None = None,
    fail_above: float | None = None,
    gate: str | Iterable[str] | None = None,
    noise: float | str | None = None,
    progress: Progress = True,
) -> Diff:
    """Compares two runs, as `scopestats diff` does."""
    paths = paths_of(old, new)
    if len(paths) > 2:
        raise InputError("each side of a diff is one file or one folder")
    options = flags(
        filter=filter,
        fail_above=fail_above,
        gate=gate if gate is None or isinstance(gate, str) else ",".join(gate),
        noise=time_text(noise),
    )
    call = Call("diff", "--json", *options, *paths).run(progress)
    return decode(
        Diff,
        json.loads(call.output),
        _json=call.output,
        _tables=call.said["tables"],
        passed=None if fail_above is None else not call.gate_failures,
        failures=tuple(call.gate_failures),
    )
