"""Scopes as blocks and decorators, counters, tags and pools."""

from __future__ import annotations

import contextlib
import enum
import inspect
import pickle
import sys
import threading
import tracemalloc
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest
from recorded import TIMEOUT_S, lines_of, outline, python, record, this_line

import scopestats
from scopestats import Profile, scope
from scopestats._figures import Holder


def test_blocks_nest_and_end_on_an_exception() -> None:
    with record() as run, scope("outer"):
        with pytest.raises(KeyError), scope("raises"):
            raise KeyError
        with scope("next"):
            pass
    assert outline(lines_of(run)) == "+outer +raises -raises +next -next -outer"


def twice() -> tuple[int, int]:
    with scope("same"):
        first = this_line() - 1
    with contextlib.ExitStack() as stack:
        stack.enter_context(scope("same"))
        return first, this_line() - 1


def test_each_block_has_its_own_line_and_a_name_adds_them_up() -> None:
    with record() as run:
        lines = [twice() for _ in range(3)][-1]
    sites = {it["site"]: it["count"] for it in run.summary().to_dict()["scopes"]}
    assert sites == {f"test_scopes.py:{line}": 3 for line in lines}
    assert run.summary().scopes["same"].count == 6


def test_filters_choose_by_line_and_by_name() -> None:
    line = twice()[1]
    with record(filter=[f"tests/test_scopes.py:{line}", "node:*"], exclude="node:b") as run:
        twice()
        for name in "abc":
            with scope(f"node:{name}"):
                pass
    assert outline(lines_of(run)) == "+same -same +node:a -node:a +node:c -node:c"


@pytest.mark.parametrize(
    ("level", "names"), [(Profile.Basic(), {"a"}), (Profile.Advanced(), {"a", "b", "c"})]
)
def test_the_basic_level_leaves_advanced_scopes_out(level: Profile, names: set[str]) -> None:
    with scopestats.profile(level) as run, scope("a", advanced=False), scope("b", advanced=True):
        scope("c", advanced=True)(lambda: None)()
    assert set(run.summary().scopes) == names


@scope("factorial")
def factorial(n: int) -> int:
    """Recursive."""
    return n * factorial(n - 1) if n else 1


FACTORIAL_LINE = this_line() - 6


class Model:
    @scope
    def step(self, by: int = 1) -> int:
        return by


def test_a_function_that_was_decorated_while_off_is_recorded_at_its_own_line() -> None:
    with record() as run:
        assert (factorial(3), Model().step(by=2)) == (6, 2)
    scopes = run.summary().scopes
    assert (scopes["factorial"].count, scopes["Model.step"].count) == (4, 1)
    assert scopes["factorial"].site == f"test_scopes.py:{FACTORIAL_LINE}"
    assert outline(lines_of(run)).startswith("+factorial " * 4 + "-factorial " * 4)
    assert (factorial.__doc__, list(inspect.signature(factorial).parameters)) == (
        "Recursive.",
        ["n"],
    )
    assert pickle.loads(pickle.dumps(factorial)) is factorial


def test_a_generator_has_a_scope_for_each_step_and_takes_what_it_is_sent() -> None:
    seen: list[object] = []

    @scope("step")
    def echo() -> Generator[int, str, str]:
        try:
            seen.append((yield 1))
            yield 2
        except KeyError:
            yield 3
        finally:
            seen.append("closed")
        return "result"

    assert inspect.isgeneratorfunction(echo)
    with record() as run:
        steps = echo()
        assert next(steps) == 1
        with scope("consumer"):
            assert steps.send("sent") == 2
        assert steps.throw(KeyError()) == 3
        with pytest.raises(StopIteration, match="result"):
            next(steps)
    steps = echo()
    next(steps)
    steps.close()
    assert seen == ["sent", "closed", "closed"]
    expected = "+step -step +consumer +step -step -consumer +step -step +step -step"
    assert outline(lines_of(run)) == expected


def test_threads_may_share_one_scope_object() -> None:
    shared, barrier = scope("shared"), threading.Barrier(4)

    def work(_: int) -> None:
        for _ in range(25):
            with shared, shared:
                barrier.wait(TIMEOUT_S)

    with record() as run, ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))
    header, *records = lines_of(run)
    assert header["misuse"]["unmatched_ends"] == 0
    for tid in {it["tid"] for it in records if it["phase"] == "begin"}:
        own = [it for it in records if it.get("tid") == tid]
        assert outline(own).split() == ["+shared", "+shared", "-shared", "-shared"] * 25
    assert run.summary().scopes["shared"].count == 200


def test_a_thread_is_recorded_under_its_name() -> None:
    pool = scopestats.Pool("named")
    hooks = {
        "loader": scope("work")(lambda: None),
        "waiter": scopestats.span("work")(lambda: None),
        "x" + "é" * 40: lambda: pool.failed(1),
    }
    with record() as run, scope("main"):
        for name, hook in hooks.items():
            thread = threading.Thread(target=hook, name=name)
            thread.start()
            thread.join()
    names = {it["thread"] for it in lines_of(run) if "thread" in it}
    assert names == {"loader", "waiter", "x" + "é" * 31}


def test_a_block_may_outlast_a_run_or_begin_before_it() -> None:
    kept = scope("kept")
    with kept, record() as first, kept:
        pass
    with contextlib.ExitStack() as stack:
        with record():
            stack.enter_context(kept)
        with record() as last:
            stack.close()
    assert (outline(lines_of(first)), outline(lines_of(last))) == ("+kept -kept", "")


def test_blocks_that_end_out_of_order_are_marked() -> None:
    def suspended() -> Generator[None, None, None]:
        with scope("inside"):
            yield

    with record() as run:
        steps = suspended()
        with scope("around"):
            next(steps)
        with scope("later"):
            steps.close()
    assert outline(lines_of(run)) == "+around +inside !inside -around +later -later"


def test_any_text_is_a_name_or_a_tag() -> None:
    class Phase(str, enum.Enum):
        LOAD = "load"

    with record() as run:
        for name in ['é"<\n', "a\0b", "\udc80", Phase.LOAD]:
            with scope(name):
                scopestats.tag(name)
        with scope("long"):
            scopestats.tag(b"replaced")
            scopestats.tag("é" * 100_000)
    tags = {it["name"]: it["slowest"][0]["tag"] for it in run.summary().to_dict()["scopes"]}
    long = tags.pop("long")
    assert (set(long), len(long.encode()) <= 131) == ({"é", "…"}, True)
    assert tags == {'é"<\n': 'é"<\n', "a\\0b": "a\0b", "\\udc80": "\\udc80", "load": "load"}


def test_counters_add_and_keep_the_largest() -> None:
    scopestats.count("kernels", 100)
    with record() as run:
        for size in (3, 2**63, 5):
            scopestats.count("kernels", n=2)
            scopestats.count("steps")
            scopestats.count_max("scratch", size)
    assert run.summary().counters == {"kernels": 6, "steps": 3, "scratch": 2**63}


def test_a_pool_names_its_holders_and_leaks() -> None:
    heap = scopestats.Pool("arena", capacity=100, ring=2, allocator="first-fit", min_block=1)
    with record() as run:
        with scope("cache"):
            heap.alloc(-1, 10)
            heap.resize(-1, 7, 30)
        heap.alloc(8, 60)
        line = this_line() - 1
        heap.failed(50)
        heap.waited(50, 1000)
        heap.free(8)
    pool = run.summary().pool("arena", 2)
    assert (pool.peak, pool.capacity, pool.failures, pool.unit) == (90, 100, 1, "bytes")
    assert pool.holders is not None
    assert pool.holders[0] == Holder("arena", f"test_scopes.py:{line}", 1, 60)
    assert [(it.name, it.size) for it in pool.live or ()] == [("cache", 30)]
    waits = [it["waits"] for it in run.summary().to_dict()["pools"] if it["ring"] == 2]
    assert waits[0]["total_ns"] == 1000
    assert run.summary().peak("arena", 2).value == 90


anything: Any = scopestats


@pytest.mark.parametrize("level", [Profile.Off(), Profile.Advanced()])
@pytest.mark.parametrize(
    ("call", "kind", "text"),
    [
        (lambda: anything.scope(3), TypeError, "must be a str"),
        (lambda: anything.scope(), TypeError, "takes 1 positional"),
        (lambda: anything.scope("a", level=1), TypeError, "only the keyword"),
        (lambda: anything.scope("a")(Model), TypeError, "only a function"),
        (lambda: anything.span(None), TypeError, "must be a str"),
        (lambda: anything.count("a", -1), scopestats.InputError, "from 0"),
        (lambda: anything.count("a", 0.5), TypeError, "integer"),
        (lambda: anything.count_max("a"), TypeError, "takes 2 positional"),
        (lambda: anything.count("a", 1, n=1), TypeError, "takes 1 positional"),
        (lambda: anything.profile(colour=1), scopestats.InputError, "colour.*not an option"),
        (lambda: anything.tag(3), TypeError, "str or bytes"),
        (lambda: anything.Pool("two words"), scopestats.InputError, "two words"),
        (lambda: anything.Pool("p", ring=256), scopestats.InputError, "255"),
        (lambda: anything.Pool("p", allocator="best"), scopestats.InputError, "best-fit"),
        (lambda: anything.Pool("p").alloc(1), TypeError, "takes 2 positional"),
        (lambda: anything.Pool("p").alloc(1, 2**64), scopestats.InputError, "from 0"),
    ],
)
def test_a_wrong_call_fails_alike_on_and_off(
    level: Profile, call: Callable[[], object], kind: type[Exception], text: str
) -> None:
    with scopestats.profile(level), pytest.raises(kind, match=text):
        call()


def test_hooks_keep_no_memory_and_no_reference() -> None:
    name, heap = f"{'made'} at run time", scopestats.Pool("p")

    def hooks() -> None:
        for block in range(2000):
            with scope(name), scopestats.span(name):
                scopestats.count(name)
                scopestats.tag(name)
                heap.alloc(block, 1000)
                heap.free(block)

    with record(mode="summary"):
        hooks()
        references = sys.getrefcount(name)
        tracemalloc.start()
        hooks()
        kept, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert sys.getrefcount(name) - references < 10
    assert kept < 16_000


def test_names_without_end_share_one_past_the_limit() -> None:
    done = python("""
        import scopestats
        with scopestats.profile(scopestats.Profile.Basic(), filter="<other>") as run:
            for number in range(65_536 + 10):
                with scopestats.scope(f"request {number}"):
                    pass
            scopestats.count("late")
        print(run.summary().scopes["<other>"].count, run.summary().counters)
    """)
    assert done.stdout == "10 {'late': 1}\n"
    assert done.stderr.count("scopestats.tag()") == 1
