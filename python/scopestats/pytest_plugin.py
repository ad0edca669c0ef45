"""The fixture `scopestats_gate`. pytest finds this module through the wheel's entry point."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pytest

from . import _core
from ._recording import Profile, Recording, profile
from ._settings import Setting
from ._summary import Summary


class Gate:
    """Profiles a block of a test, and fails the test if a figure is above its limit."""

    def __init__(self, folder: Path) -> None:
        self._folders = (folder / str(number) for number in itertools.count(1))

    @contextmanager
    def __call__(
        self,
        *,
        peaks: Mapping[str, int] | None = None,
        leaks: Mapping[str, int] | None = None,
        total_s: Mapping[str, float] | None = None,
        mean_s: Mapping[str, float] | None = None,
        p99_s: Mapping[str, float] | None = None,
        max_s: Mapping[str, float] | None = None,
        **settings: Setting,
    ) -> Iterator[Recording]:
        """Each limit is keyed by a resource or a scope, and `leaks` counts blocks.

        A figure that was not measured, or is only a lower bound, fails too.
        `settings` are those of `scopestats.profile`.
        """
        if (path := _core.trace_path()) is not None:
            pytest.fail(f"the gate needs a run of its own, but one is on into {path}", False)
        # The library reads a percent sign in a folder's name as a placeholder.
        settings.setdefault("out", str(next(self._folders)).replace("%", "%%"))
        with profile(Profile.Advanced(), **settings) as run:
            yield run
        summary = run.summary()
        times = {"total_s": total_s, "mean_s": mean_s, "p99_s": p99_s, "max_s": max_s}
        faults = [
            *_run_faults(summary),
            *_peak_faults(summary, peaks or {}),
            *_leak_faults(summary, leaks or {}),
            *(it for key in times for it in _time_faults(summary, key, times[key] or {})),
        ]
        if faults:
            pytest.fail("\n".join([*faults, "", str(summary), "", f"Trace: {run.path}"]), False)


def _run_faults(summary: Summary) -> Iterator[str]:
    # Not its whole health, which any leak spoils.
    status = summary.to_dict().get("status", {})
    if status.get("fatal"):
        yield f"the run was fatal: {status['fatal_reason']}"
    if status.get("dropped"):
        yield f"the run dropped {status['dropped']} records, so its figures may be too low"


def _peak_faults(summary: Summary, limits: Mapping[str, int]) -> Iterator[str]:
    for name, limit in limits.items():
        instances = [it for it in summary.peaks if it.resource == name]
        if not instances:
            yield f"the peak of {name!r} was not measured"
        for peak in instances:
            figure = f"the peak of {name!r} on ring {peak.ring}"
            if peak.value is not None and peak.value > limit:
                yield f"{figure} is {peak.value}, above {limit}"
            elif peak.value is None or peak.is_lower_bound:
                yield f"{figure} is not known exactly"


def _leak_faults(summary: Summary, limits: Mapping[str, int]) -> Iterator[str]:
    for name, limit in limits.items():
        instances = [it for it in summary.pools if it.resource == name]
        holders = [holder for it in instances for holder in it.live or ()]
        blocks = sum(it.count for it in holders)
        if not instances:
            yield f"the leaks of {name!r} were not measured: the run has no such pool"
        elif blocks > limit:
            most = max(holders, key=lambda it: it.count)
            yield (
                f"{name!r} has {blocks} blocks left, above {limit}; "
                f"{most.name} ({most.site}) holds {most.count}"
            )
        elif any(it.live is None or "live" in it.lower_bounds for it in instances):
            yield f"the leaks of {name!r} are not known exactly"


def _time_faults(summary: Summary, figure: str, limits: Mapping[str, float]) -> Iterator[str]:
    for name, limit in limits.items():
        time = getattr(summary.scopes.get(name), figure, None)
        if time is None:
            yield f"{figure} of {name!r} was not measured"
        elif time > limit:
            yield f"{figure} of {name!r} is {time:.6g}, above {limit:.6g}"


@pytest.fixture
def scopestats_gate(tmp_path_factory: pytest.TempPathFactory) -> Gate:
    """Gates a block on peaks, leaks and times: `with scopestats_gate(leaks={"heap": 0}): ...`."""
    return Gate(tmp_path_factory.mktemp("scopestats"))
