"""Spans, which unlike scopes may overlap on one thread."""

from __future__ import annotations

import contextvars
import itertools
import sys

from . import _core

# Above every address, so that they differ from the ids that native code makes of its pointers.
_ids = itertools.count(1 << 48)
# Each asyncio task starts with the value of the one that made it.
_innermost = contextvars.ContextVar("scopestats.span", default=0)


class Span:
    """Records a span for each block that enters it, at `place` or else at that block's line."""

    __slots__ = ("_name", "_parents", "_place")

    def __init__(self, name: str, place: tuple[str, int] | None = None) -> None:
        self._name = name
        self._place = place
        # Of the spans that are open, by id.
        self._parents: dict[int, int] = {}

    def __enter__(self) -> None:
        if _core.enabled():
            self._begin()

    def __exit__(self, *exception: object) -> None:
        if not self._parents:
            return
        own = _innermost.get()
        if own in self._parents:
            _innermost.set(self._parents.pop(own))
        else:
            # Another task is ending it, as one does that closes a generator.
            own = self._parents.popitem()[0]
        _core.end_span(own)

    async def __aenter__(self) -> None:
        if _core.enabled():
            self._begin()

    async def __aexit__(self, *exception: object) -> None:
        self.__exit__()

    def _begin(self) -> None:
        block = sys._getframe(2)
        file, line = self._place or (block.f_code.co_filename, block.f_lineno)
        own, parent = next(_ids), _innermost.get()
        _core.begin_span(self._name, file, line, own, parent)
        self._parents[own] = parent
        _innermost.set(own)
