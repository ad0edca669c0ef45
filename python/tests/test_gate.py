"""The pytest fixture."""

from __future__ import annotations

from typing import Any

import pytest
from recorded import record

import scopestats
from scopestats.pytest_plugin import Gate


def work() -> None:
    heap = scopestats.Pool("gated")
    with scopestats.scope("load"):
        for block in range(3):
            heap.alloc(block, 100)
        heap.free(0)


def test_figures_at_their_limits_pass(scopestats_gate: Gate) -> None:
    with scopestats_gate(peaks={"gated": 300}, leaks={"gated": 2}, max_s={"load": 1e6}) as run:
        work()
    assert run.summary().scopes["load"].count == 1


@pytest.mark.parametrize(
    ("limits", "text"),
    [
        ({"peaks": {"gated": 299}}, "the peak of 'gated' on ring 0 is 300, above 299"),
        ({"leaks": {"gated": 1}}, r"2 blocks left, above 1; load \(test_gate.py:\d+\) holds 2"),
        ({"total_s": {"load": 0}}, "total_s of 'load' is .*, above 0"),
        ({"mean_s": {"load": 0}, "p99_s": {"load": 0}}, "mean_s of 'load' is .*\np99_s of"),
        ({"max_s": {"load": 1e6}, "clock": "none"}, "max_s of 'load' was not measured"),
        ({"max_s": {"laod": 1e6}}, "max_s of 'laod' was not measured"),
        ({"peaks": {"other": 1}}, "the peak of 'other' was not measured"),
        ({"leaks": {"other": 1}}, "the run has no such pool"),
    ],
)
def test_a_figure_above_its_limit_or_unmeasured_fails(
    scopestats_gate: Gate, limits: dict[str, Any], text: str
) -> None:
    with pytest.raises(pytest.fail.Exception, match=text), scopestats_gate(**limits):
        work()


def test_lost_records_fail_although_no_limit_is_passed(scopestats_gate: Gate) -> None:
    heap = scopestats.Pool("gated")
    gate = scopestats_gate(peaks={"gated": 1})
    with pytest.raises(pytest.fail.Exception, match=r"dropped \d+ records"), gate:
        heap.alloc(1, 1)
        too_deep = scopestats.scope("too deep")
        for _ in range(5000):
            too_deep.__enter__()


def test_the_tests_own_exception_comes_through(scopestats_gate: Gate) -> None:
    with pytest.raises(KeyError), scopestats_gate(peaks={"other": 1}):
        raise KeyError


def test_another_runs_figures_are_not_judged(scopestats_gate: Gate) -> None:
    with record(), pytest.raises(pytest.fail.Exception, match="its own"), scopestats_gate():
        pass
