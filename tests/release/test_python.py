"""Python's names, signatures and result attributes, which may only grow.

As a script, this prints them, for a release's `python.txt`.
"""

from __future__ import annotations

import dis
import inspect
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args, get_origin

import scopestats
from scopestats._rows import Rows, field_types
from scopestats.pytest_plugin import Gate

# The classes that users make. The others are only returned.
CONSTRUCTED = (scopestats.Pool, scopestats.Profile, scopestats.span)


def of_call(path: str, function: Any) -> Iterator[str]:
    """A line for each way to pass each argument, and the members of what the call returns."""
    signature = inspect.signature(function)
    parameters = [it for name, it in signature.parameters.items() if name != "self"]
    for position, it in enumerate(parameters):
        default = "" if it.default is it.empty else f"={it.default!r}"
        if it.name.startswith("_"):
            continue
        if it.kind in (it.VAR_POSITIONAL, it.VAR_KEYWORD):
            yield f"{path}({'*' if it.kind is it.VAR_POSITIONAL else '**'})"
        if it.kind in (it.POSITIONAL_ONLY, it.POSITIONAL_OR_KEYWORD):
            yield f"{path}(#{position}{default})"
        if it.kind in (it.KEYWORD_ONLY, it.POSITIONAL_OR_KEYWORD):
            yield f"{path}({it.name}{default})"
    named = [it for it in parameters if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)]
    yield f"{path}() needs {sum(it.default is it.empty for it in named)}"
    if inspect.isfunction(function):
        module = sys.modules[function.__module__]
        returned = signature.return_annotation
        yield from of_value(f"{path}()", vars(module).get(returned, returned))


def of_value(path: str, hint: Any) -> Iterator[str]:
    """A class that the package does not export is known by the way to it, not by its name."""
    if get_origin(hint) in (Rows, Mapping, tuple):
        yield from of_value(f"{path}[]", get_args(hint)[get_origin(hint) is Mapping])
    elif not isinstance(hint, type) or hint is Any:
        return
    elif hint.__module__.startswith("scopestats") and hint.__name__ not in scopestats.__all__:
        yield from of_class(path, hint)
    else:
        yield f"{path}: {hint.__name__}"


def of_class(path: str, kind: Any) -> Iterator[str]:
    fields = field_types(kind) if hasattr(kind, "__dataclass_fields__") else {}
    steps = dis.get_instructions(kind.__init__) if inspect.isfunction(kind.__init__) else ()
    assigned = [it.argval for it in steps if it.opname == "STORE_ATTR"]
    own = [it for it in kind.__mro__ if it.__module__.startswith("scopestats")]
    for name in {*fields, *assigned, *(name for it in own for name in vars(it))}:
        if name.startswith("_"):
            continue
        member = getattr(kind, name, None)
        lines = of_call if callable(member) else of_value
        yield from [*lines(f"{path}.{name}", fields.get(name, member))] or [f"{path}.{name}"]


def surface() -> set[str]:
    lines = {*scopestats.__all__, *of_class("list", Rows), *of_call("gate", Gate.__call__)}
    for name in scopestats.__all__:
        it = getattr(scopestats, name)
        if isinstance(it, type):
            lines.update(of_class(name, it))
            if issubclass(it, Exception):
                lines.update(f"{name} < {base.__name__}" for base in it.__mro__[1:-3])
        if it in CONSTRUCTED or inspect.isroutine(it):
            lines.update(of_call(name, it))
    return lines


def test_every_release_is_kept_whole() -> None:
    kept = [*Path(__file__).parent.glob("*/python.txt")]
    released = {line for path in kept for line in path.read_text().splitlines()}
    assert "Diff.scopes[].total_s.old: float" in released
    assert released - surface() == set()


def test_no_name_is_public_by_accident() -> None:
    # pytest adds names that start with an at sign to each package that has a plugin.
    public = {name for name in dir(scopestats) if not name.startswith(("_", "@"))}
    assert public == {*scopestats.__all__, "pytest_plugin"} - {"__version__"}


if __name__ == "__main__":
    print(*sorted(surface()), sep="\n")
