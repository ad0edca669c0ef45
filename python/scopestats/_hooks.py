"""The hooks that are written in Python. The others come from the extension module as they are."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from . import _core, _decorators
from ._settings import Setting, words
from ._spans import Span

Function = TypeVar("Function", bound=Callable[..., Any])


class span(Span):
    """Times a block that may overlap others, such as one with an `await`. Also a decorator.

    A span that begins inside another, in the same task or in one that it made, is its child.
    """

    __slots__ = ()

    def __init__(self, name: str, /) -> None:
        if not isinstance(name, str):
            raise TypeError(f"a name must be a str, not {type(name)!r}")
        Span.__init__(self, name)

    def __call__(self, function: Function, /) -> Function:
        return cast(Function, _decorators.in_span(function, self._name))


class Pool(_core.PoolHooks):
    """Declares one instance of a pool, a resource whose blocks are freed in any order.

    `rules` tell `capacity` how it behaves, as in `allocator="first-fit", min_block=16`.
    """

    def __init__(
        self,
        name: str,
        unit: str | None = "bytes",
        *,
        capacity: int | None = None,
        ring: int = 0,
        **rules: Setting,
    ) -> None:
        self._declare(name, unit, ring)
        if capacity is not None:
            _core.set_capacity(name, ring, capacity)
        for key, value in words(rules).items():
            _core.set_rule(name, key, value)
        self._again = functools.partial(Pool, name, unit, capacity=capacity, ring=ring, **rules)

    def __reduce__(self) -> tuple[Callable[[], Pool], tuple[()]]:
        # Another process must declare it too.
        return self._again, ()
