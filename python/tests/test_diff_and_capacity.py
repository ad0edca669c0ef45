from __future__ import annotations

import json
import pickle
from typing import Any

import pytest
from analysis_support import RINGS, SMALL, printed, write_heap, write_scopes

import scopestats
from scopestats._comparison import Change, TimeChange

# The third block is too large for the hole that the first left.
HOLE = [("alloc", 1, 100), ("alloc", 2, 10), ("free", 1, 0), ("alloc", 3, 120)]


def test_a_diff_has_typed_figures_and_the_commands_tables() -> None:
    old, new = write_scopes("old", [100]), write_scopes("new", [70, 80])
    result = scopestats.diff(old, new)
    assert result.scopes[0].total_s == TimeChange(old=100e-9, new=150e-9, percent=50)
    assert result.scopes.to_arrow()["count_new"].to_pylist() == [2]
    assert result.passed is None
    assert f"{result}\n" == printed("diff", old, new)
    assert result.to_dict() == json.loads(printed("diff", old, new, "--json"))


def test_a_figure_that_one_side_lacks_is_no_zero() -> None:
    scopes = scopestats.diff(write_scopes("old", [100]), SMALL, filter="conv").scopes
    assert scopes[0].count == Change(old=None, new=2, percent=None)
    assert scopes.to_numpy()["count_old"].tolist() == [None]
    column = scopes.to_arrow()["count_old"]
    assert (str(column.type), column.null_count) == ("int64", 1)


def test_a_gate_that_fails_is_a_false_result_and_one_that_cant_judge_an_error() -> None:
    old, new = write_scopes("old", [100]), write_scopes("new", [150])
    failed = scopestats.diff(old, new, fail_above=0)
    assert not failed and failed.passed is False
    assert failed.failures == ("total time of step (app.c:1) grew: +50.0%",)
    assert scopestats.diff(old, new, fail_above=60, gate=["mean", "p99"]).passed
    assert scopestats.diff(old, new, fail_above=10, noise=1e-6).passed
    with pytest.raises(scopestats.InputError, match="no figure in common"):
        scopestats.diff(old, new, fail_above=10, gate="leaks")


def test_an_exact_answer() -> None:
    path = write_heap("run", HOLE)
    answer = scopestats.capacity(path, allocator="first-fit", header=8, sizes=[253, "1K"])
    [heap] = answer.resources
    assert (heap.exact, heap.observed, heap.minimum, heap.safe_from) == (True, 130, 254, 254)
    assert (heap.overhead, heap.fragmentation, heap.nearly_full) == (16, 108, False)
    assert [(it.size, it.fits, it.allocation) for it in heap.sizes] == [
        (253, False, 3),
        (1024, True, None),
    ]
    assert answer.advice[0].recommended == 320
    flags = ["--allocator=first-fit", "--header=8", "--sizes=253,1K"]
    assert f"{answer}\n" == printed("capacity", path, *flags)
    assert pickle.loads(pickle.dumps(answer)) == answer
    assert repr(answer) == str(answer), "a notebook shows the tables"


def test_a_run_that_ran_out_gives_a_bound_and_no_safe_size() -> None:
    path = write_heap("run", [*HOLE, ("failed", 0, 4000)])
    answer = scopestats.capacity(path, allocator="slots", sizes=[100, "1G"])
    [heap] = answer.resources
    assert (heap.exact, heap.lower_bound, heap.minimum, heap.safe_from) == (False, 4130, None, None)
    assert heap.reason and answer.advice[0].recommended is None
    assert [it.fits for it in heap.sizes] == [False, None]
    assert not any(heap.sizes)
    assert heap.sizes.to_arrow()["fits"].to_pylist() == [False, None]
    assert heap.sizes.to_numpy()["fits"].filled(False).tolist() == [False, False]
    assert answer.resources.to_numpy()["safe_from"].tolist() == [None]


def test_a_size_that_rests_on_a_guess_is_kept_apart() -> None:
    [heap] = scopestats.capacity(write_heap("run", HOLE)).resources
    assert heap.conditional and heap.safe_from and not heap.exact and heap.rules["assumed"]
    assert heap.conditional.safe_from < heap.safe_from


def test_a_larger_ring_that_deadlocks() -> None:
    sizes = range(14 << 10, 20 << 10, 1 << 10)
    answer = scopestats.capacity(RINGS, resource="heap", release="scope", sizes=sizes, risk=20)
    [heap] = answer.resources
    assert [it.size >> 10 for it in heap.sizes if it] == [15, 16, 19]
    [failing] = heap.failing
    assert (failing.from_, failing.to, failing.task_id) == (17 << 10, (19 << 10) - 1, 2**60 + 5)
    [shown] = answer.to_dict()["resources"]
    assert heap.slowdown[0].stalled_s == shown["slowdown"]["sizes"][0]["stalled_ns"] / 1e9
    assert heap.risk[-1].runs == 20 and heap.slowdown[-1].slowdown == 1


def assert_same(typed: Any, document: dict[str, Any]) -> None:
    for key, value in document.items():
        field = getattr(typed, key)
        assert isinstance(value, (dict, list)) or field == value or (field, value) == ({}, None)


def test_no_key_of_the_answer_is_lost() -> None:
    with pytest.warns(scopestats.AnalysisWarning, match="counted twice"):
        twice = scopestats.load(RINGS, RINGS)
    answer = scopestats.capacity(twice, risk=5)
    document = answer.to_dict()
    assert len(answer.resources) == 8 and answer.advice
    for name in ("resources", "advice"):
        for typed, row in zip(getattr(answer, name), document[name]):
            assert_same(typed, row)
        assert getattr(answer, name).to_arrow().num_rows == len(document[name])
    unavailable = [it.risk for it in answer.resources if it.resource == "blocks"]
    assert unavailable and all(it.reason and not it for it in unavailable)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"allocator": "worst-fit"}, "worst-fit.*first-fit"),
        ({"resource": "nope"}, "nope"),
        ({"sizes": []}, "sizes"),
        ({"header": -1}, "header"),
    ],
)
def test_a_wrong_option_is_named(options: dict[str, Any], cause: str) -> None:
    with pytest.raises(scopestats.InputError, match=cause):
        scopestats.capacity(write_heap("run", HOLE), **options)
