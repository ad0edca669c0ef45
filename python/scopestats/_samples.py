"""Bins an array where it lies, through the library. Nothing else here needs the C functions."""

from __future__ import annotations

import ctypes
import functools
import weakref
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_char_p, c_int, c_size_t, c_void_p
from typing import Any

from . import _paths
from ._errors import InputError, from_code
from ._futures import results_as_they_come
from ._optional import need

_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "sweep_new": (c_void_p,),
    "sweep_free": (None, c_void_p),
    "sweep_set": (c_int, c_void_p, c_char_p, c_char_p),
    "sweep_samples": (c_int, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_void_p),
    "sweep_cancel": (None, c_void_p),
    "sweep_json": (c_size_t, c_void_p, c_char_p, c_size_t),
    "last_error": (c_char_p,),
    "last_error_code": (c_int,),
}


@functools.cache
def _library() -> ctypes.CDLL:
    # By its path, since the copy that an extension brought may be the recorder alone.
    library = ctypes.CDLL(str(_paths.LIBRARY))
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, f"scopestats_{name}")
        function.restype, function.argtypes = result, arguments
    return library


def _check(has_succeeded: object) -> None:
    if not has_succeeded:
        text = _library().scopestats_last_error().decode(errors="replace")
        raise from_code(_library().scopestats_last_error_code(), text)


class _Handle:
    """It is freed only once no thread has it, however often Ctrl-C comes."""

    def __init__(self) -> None:
        address = _library().scopestats_sweep_new()
        _check(address)
        self._as_parameter_ = c_void_p(address)
        weakref.finalize(self, _library().scopestats_sweep_free, address).atexit = False


def bin_samples(values: Any, frames: Any, options: Mapping[str, object]) -> bytes:
    """Returns the result's JSON."""
    values, frames = _arrays(values, frames)
    library, sweep = _library(), _Handle()
    for key, value in options.items():
        if value is not None:
            _check(library.scopestats_sweep_set(sweep, key.encode(), str(value).encode()) == 0)

    def work() -> bytes:
        arrays = frames.ctypes.data, values.ctypes.data, len(values)
        _check(library.scopestats_sweep_samples(sweep, *arrays, None, None) == 0)
        length = library.scopestats_sweep_json(sweep, None, 0)
        _check(length)
        text = ctypes.create_string_buffer(length + 1)
        library.scopestats_sweep_json(sweep, text, len(text))
        return text.value

    # Python handles Ctrl-C only in a main thread that is not inside a C function.
    with ThreadPoolExecutor(1) as worker:
        try:
            return next(results_as_they_come([worker.submit(work)]))
        finally:
            library.scopestats_sweep_cancel(sweep)


def _arrays(values: Any, frames: Any) -> tuple[Any, Any]:
    numpy = need("numpy")
    values = numpy.asanyarray(values)
    frames = numpy.zeros(values.shape, "uint32") if frames is None else numpy.asanyarray(frames)
    if values.ndim != 1 or frames.shape != values.shape:
        raise InputError("the values and the frames must be flat arrays of the same length")
    if numpy.ma.is_masked(values) or numpy.ma.is_masked(frames):
        is_present = ~(numpy.ma.getmaskarray(values) | numpy.ma.getmaskarray(frames))
        values, frames = values[is_present], frames[is_present]
    return _unsigned(values, 64, "values"), _unsigned(frames, 32, "frames")


def _unsigned(array: Any, bits: int, what: str) -> Any:
    """It copies only an array whose layout is not the library's."""
    kind, own_bits = array.dtype.kind, 8 * array.itemsize
    if array.size and (
        kind not in "iub"
        or (kind == "i" and array.min() < 0)
        or (own_bits > bits and int(array.max()) >> bits)
    ):
        raise InputError(f"the {what} must be whole numbers from 0 to 2**{bits} - 1")
    if array.dtype == f"int{bits}":
        array = array.view(f"uint{bits}")
    return need("numpy").require(array, f"uint{bits}", ["C", "A"])
