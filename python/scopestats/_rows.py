"""Lists of typed rows, and their forms as numpy and Arrow columns."""

from __future__ import annotations

import dataclasses
import functools
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar, get_args, get_origin, get_type_hints, overload

from ._optional import need

T = TypeVar("T", covariant=True)


class Rows(Sequence[T]):
    """A list that never changes. If it is empty for want of a measurement, `reason` says why."""

    def __init__(self, kind: type[T], rows: Iterable[T] = (), reason: str | None = None) -> None:
        self._kind = kind
        self._rows = tuple(rows)
        self.reason = reason

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> Rows[T]: ...
    def __getitem__(self, index: int | slice) -> T | Rows[T]:
        if isinstance(index, slice):
            return Rows(self._kind, self._rows[index], self.reason)
        return self._rows[index]

    def __iter__(self) -> Iterator[T]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rows) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self._rows)

    def __repr__(self) -> str:
        if self.reason is not None:
            return f"<Rows unavailable: {self.reason}>"
        more = [f"... and {len(self) - 5} more"] if len(self) > 5 else []
        return f"[{', '.join([*map(repr, self._rows[:5]), *more])}]"

    def to_numpy(self) -> dict[str, Any]:
        """An array for each column. One that lacks some values is a masked array."""
        return {name: _array(*column) for name, *column in _columns(self._kind, self._rows)}

    def to_arrow(self) -> Any:
        """A `pyarrow.Table`, which has a null for each value that is lacking."""
        columns = _columns(self._kind, self._rows)
        return need("pyarrow").table({name: _arrow_array(*column) for name, *column in columns})


@functools.cache
def field_types(kind: type) -> dict[str, Any]:
    """The type of each public field of a dataclass, without its `| None`."""
    # Python 3.9 can't evaluate that part.
    texts = {it.name: str(it.type).removesuffix(" | None") for it in dataclasses.fields(kind)}
    public = {name: text for name, text in texts.items() if not name.startswith("_")}
    holder = type("Fields", (), {"__annotations__": public})
    return get_type_hints(holder, vars(sys.modules[kind.__module__]))


def masked(values: Any, is_lacking: Any) -> Any:
    """`values`, with a mask if any is lacking."""
    return need("numpy").ma.array(values, mask=is_lacking) if is_lacking.any() else values


_TYPE_NAMES = {bool: "bool", int: "int64", float: "float64", str: "str"}


def _columns(kind: type, rows: Sequence[Any], prefix: str = "") -> Iterator[tuple[Any, ...]]:
    """Each column's name, the name of its type, whether it holds lists, and its values.

    The fields of an object in a row become columns of their own. Lists of objects are left out.
    """
    for name, hint in field_types(kind).items():
        values = [None if row is None else getattr(row, name) for row in rows]
        is_list = get_origin(hint) is tuple
        item = get_args(hint)[0] if is_list else hint
        if isinstance(hint, type) and dataclasses.is_dataclass(hint):
            yield from _columns(hint, values, f"{prefix}{name}_")
        elif item in _TYPE_NAMES:
            is_large = hint is int and any(it and it >= 1 << 63 for it in values)
            yield prefix + name, "uint64" if is_large else _TYPE_NAMES[item], is_list, values


def _array(type_name: str, is_list: bool, values: list[Any]) -> Any:
    numpy = need("numpy")
    if is_list or type_name == "str":
        array = numpy.empty(len(values), object)
        for index, it in enumerate(values):
            array[index] = numpy.array(it, type_name) if is_list and it is not None else it
    else:
        filler = numpy.nan if type_name == "float64" else 0
        array = numpy.array([filler if it is None else it for it in values], type_name)
    return masked(array, numpy.array([it is None for it in values], bool))


def _arrow_array(type_name: str, is_list: bool, values: list[Any]) -> Any:
    pyarrow = need("pyarrow")
    if type_name == "float64":
        # pyarrow refuses a whole number that a float would round.
        values = [it and ([*map(float, it)] if is_list else float(it)) for it in values]
    item = pyarrow.type_for_alias(type_name)
    return pyarrow.array(values, pyarrow.list_(item) if is_list else item)
