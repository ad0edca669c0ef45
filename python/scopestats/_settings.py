"""Keyword arguments, as the keys and values that the library parses."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Union

from ._errors import InputError

Setting = Union[str, int, "os.PathLike[str]", Sequence[Union[str, int]], None]


def words(settings: Mapping[str, Setting]) -> dict[str, str]:
    """None and False leave a setting out, and a list is joined with commas."""
    given = {
        key.replace("_", "-"): _word(value)
        for key, value in settings.items()
        if value is not None and value is not False
    }
    for key, word in given.items():
        if "\0" in word:
            raise InputError(f"{key}: {word!r} has a NUL")
    return given


def _word(value: Setting) -> str:
    if isinstance(value, (str, bytes, os.PathLike)):
        return os.fsdecode(value)
    if isinstance(value, (list, tuple, range)):
        return ",".join(map(_word, value))
    return "1" if value is True else str(value)
