"""Wraps a function in a scope or a span, and keeps it the kind of function that it was.

A scope must end before other code runs on its thread, so none is left open at a `yield` or an
`await`: a generator has a scope for each step, and what awaits has a span.
"""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import AbstractContextManager
from typing import Any

from . import _core
from ._spans import Span

Function = Callable[..., Any]
NewBlock = Callable[[], AbstractContextManager[None]]


def in_scope(function: Function, name: str | None, advanced: bool) -> Function:
    """`scope` as a decorator. Without a name it takes the function's."""
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        return in_span(function, name)
    name, (file, line) = _name_and_place(function, name)
    scope = _core.scope_at(name, file, line, advanced)
    if inspect.isgeneratorfunction(function):
        return _generator(function, lambda: scope)

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with scope:
            return function(*args, **kwargs)

    return wrapper


def in_span(function: Function, name: str | None) -> Function:
    """`span` as a decorator."""
    block = functools.partial(Span, *_name_and_place(function, name))
    if inspect.isasyncgenfunction(function):
        return _async_generator(function, block)
    if inspect.isgeneratorfunction(function):
        return _generator(function, block)

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        with block():
            return await function(*args, **kwargs)

    def plain(*args: Any, **kwargs: Any) -> Any:
        with block():
            return function(*args, **kwargs)

    return functools.wraps(function)(coroutine if inspect.iscoroutinefunction(function) else plain)


def _name_and_place(function: object, name: str | None) -> tuple[str, tuple[str, int]]:
    if not callable(function) or isinstance(function, (type, staticmethod)):
        raise TypeError(
            f"only a function can be decorated, not {function!r}; "
            "put the decorator right above its `def`"
        )
    code = getattr(inspect.unwrap(function), "__code__", None)
    if name is None:
        name = getattr(function, "__qualname__", type(function).__qualname__)
    return name, (code.co_filename, code.co_firstlineno) if code else ("", 0)


def _generator(function: Function, block: NewBlock) -> Function:
    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        steps = function(*args, **kwargs)
        resume, given = steps.send, None
        while True:
            try:
                with block():
                    # In a list, so that this frame does not keep the item while it is suspended.
                    item = [resume(given)]
            except StopIteration as stop:
                return stop.value
            try:
                resume, given = steps.send, (yield item.pop())
            except BaseException as error:
                resume, given = steps.throw, error

    return wrapper


def _async_generator(function: Function, block: NewBlock) -> Function:
    @functools.wraps(function)
    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        steps = function(*args, **kwargs)
        # Only this wrapper may close `steps`. An event loop that knew of both would close both at
        # once when it ends, and it learns of a generator at its first step.
        loop_hooks = sys.get_asyncgen_hooks()
        sys.set_asyncgen_hooks(None, lambda _: None)
        step = steps.asend(None)
        sys.set_asyncgen_hooks(*loop_hooks)
        while True:
            try:
                with block():
                    item = [await step]
            except StopAsyncIteration:
                return
            try:
                step = steps.asend((yield item.pop()))
            except BaseException as error:
                step = steps.athrow(error)

    return wrapper
