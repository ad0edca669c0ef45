"""Spans, and the decorators on what awaits."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import AsyncGenerator

import pytest
from recorded import lines_of, record, this_line

import scopestats
from scopestats import Recording, scope, span


def families(run: Recording) -> list[tuple[str | None, str]]:
    """The name of each span's parent, and its own. Every span must have ended."""
    records = lines_of(run)[1:]
    begins = {it["span_id"]: it for it in records if it["phase"] == "span_begin"}
    assert sorted(begins) == sorted(it["span_id"] for it in records if it["phase"] == "span_end")
    return [(begins.get(it["parent_id"], {}).get("name"), it["name"]) for it in begins.values()]


def test_spans_overlap_and_have_their_own_tasks_parents() -> None:
    shared = span("query")

    async def request(name: str) -> None:
        async with span(name):
            await asyncio.sleep(0)
            with shared:
                await asyncio.sleep(0)

    async def serve() -> int:
        with span("serve"):
            line = this_line() - 1
            await asyncio.gather(request("a"), request("b"))
        with span("after"):
            return line

    with record() as run:
        line = asyncio.run(serve())
    assert families(run) == [
        (None, "serve"),
        ("serve", "a"),
        ("serve", "b"),
        ("a", "query"),
        ("b", "query"),
        (None, "after"),
    ]
    assert run.summary().scopes["serve"].site == f"test_spans.py:{line}"


def test_a_decorated_coroutine_is_one_span_that_lasts_through_its_awaits() -> None:
    @scope("fetch")
    async def fetch(delay: float) -> float:
        await asyncio.sleep(delay)
        return delay

    @span("all")
    async def fetch_all() -> None:
        cancelled = asyncio.ensure_future(fetch(1000))
        assert list(await asyncio.gather(fetch(0.02), fetch(0.03))) == [0.02, 0.03]
        cancelled.cancel()
        with pytest.raises(asyncio.CancelledError):
            await cancelled

    assert inspect.iscoroutinefunction(fetch)
    with record() as run:
        asyncio.run(fetch_all())
    assert families(run) == [(None, "all"), *[("all", "fetch")] * 3]
    assert (run.summary().scopes["fetch"].min_s or 0) > 0.015


def test_an_asynchronous_generator_is_closed_once_when_its_loop_ends() -> None:
    seen: list[object] = []
    unfinished = []

    @scope("rows")
    async def rows() -> AsyncGenerator[int, str]:
        try:
            seen.append((yield 1))
            yield 2
        finally:
            await asyncio.sleep(0)
            seen.append("closed")

    async def read() -> None:
        asyncio.get_running_loop().set_exception_handler(lambda _, fault: seen.append(fault))
        assert [it async for it in rows()] == [1, 2]
        unfinished.append(steps := rows())
        assert (await steps.__anext__(), await steps.asend("sent")) == (1, 2)

    assert inspect.isasyncgenfunction(rows)
    with record() as run:
        asyncio.run(read())
    assert seen == [None, "closed", "sent", "closed"]
    assert families(run) == [(None, "rows")] * 6


def test_a_span_that_began_while_off_leaves_no_record() -> None:
    early = span("early")
    early.__enter__()
    with record() as run:
        assert scopestats.span("plain")(lambda: 5)() == 5
        early.__exit__()
    assert families(run) == [(None, "plain")]
