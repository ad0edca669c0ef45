"""Turns the command's JSON into typed objects, whose fields are named as its keys are.

Python's times are seconds, so the key `total_ns` gives the field `total_s`.
"""

from __future__ import annotations

import dataclasses
import functools
import json
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast, get_args, get_origin

from ._figures import seconds
from ._rows import Rows, field_types

T = TypeVar("T")


@dataclasses.dataclass(frozen=True, repr=False)
class Result:
    """What a command gave. It prints as the command's tables."""

    _json: bytes = dataclasses.field(compare=False)
    _tables: str = dataclasses.field(compare=False)

    def to_json(self) -> str:
        """What the command prints with `--json`."""
        return self._json.decode().rstrip("\n")

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`, as a new dictionary."""
        document: dict[str, Any] = json.loads(self._json)
        return document

    def __repr__(self) -> str:
        return self._tables.strip("\n")


def decode(kind: type[T], document: Mapping[str, Any], /, **known: Any) -> T:
    """`known` has the fields that are not read from `document`."""
    for field, key, read in _readers(cast(type, kind)):
        if field not in known:
            known[field] = read(document.get(key))
    return kind(**known)


@functools.cache
def _readers(kind: type) -> list[tuple[str, str, Callable[[Any], Any]]]:
    flags = {field.name for field in dataclasses.fields(kind) if field.type == "bool"}
    readers = []
    for name, hint in field_types(kind).items():
        # The JSON leaves out a flag that is false.
        key, read = name.rstrip("_"), bool if name in flags else _reader(hint)
        if name.endswith("_s"):
            key, read = f"{name[:-2]}_ns", functools.partial(_in_seconds, read)
        readers.append((name, key, read))
    return readers


def _in_seconds(read: Callable[[Any], Any], ns: Any) -> Any:
    """`ns` is one time, or a change or a distribution of times."""
    if not isinstance(ns, dict):
        return seconds(ns)
    times = ns.keys() & {"old", "new", "mean", "p50", "p99"}
    return read({**ns, **{key: seconds(ns[key]) for key in times}})


def _reader(hint: Any) -> Callable[[Any], Any]:
    """An absent key gives an empty list, or else None."""
    origin, items = get_origin(hint), get_args(hint)
    if origin is Rows:
        return functools.partial(_rows, items[0])
    if origin is tuple:
        return lambda it: None if it is None else tuple(it)
    if origin is Mapping:
        read = _reader(items[1])
        return lambda it: {key: read(value) for key, value in (it or {}).items()}
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return lambda it: None if it is None else decode(hint, it)
    return lambda it: it


def _rows(kind: type[T], given: Any) -> Rows[T]:
    """`given` is a list, or an object with either `sizes` or the `reason` why there are none."""
    rows, reason = (
        (given.get("sizes"), given.get("reason")) if isinstance(given, dict) else (given, None)
    )
    return Rows(kind, (decode(kind, row) for row in rows or ()), reason)
