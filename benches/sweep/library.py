"""The sweeps' C interface, so that they and their peers are timed in one process."""

import ctypes
import json
import time
from ctypes import c_char_p, c_double, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Frame(ctypes.Structure):
    """The start of `scopestats_sweep_frame`."""

    _fields_ = (
        ("size", c_uint32),
        ("metric", c_uint32),
        ("name", c_char_p),
        ("frame", c_uint64),
        ("time", c_double),
        ("runs", c_uint64),
    )


CALLBACK = ctypes.CFUNCTYPE(c_int, c_void_p, ctypes.POINTER(Frame))


class Sweep:
    """Each way to run it returns the seconds that it took."""

    def __init__(self, library: Path, **settings: object) -> None:
        self.c = ctypes.CDLL(str(library))
        self.c.scopestats_sweep_new.restype = c_void_p
        self.c.scopestats_sweep_json.restype = c_size_t
        self.c.scopestats_last_error.restype = c_char_p
        self.handle = c_void_p(self.c.scopestats_sweep_new())
        for key, value in settings.items():
            self._timed(self.c.scopestats_sweep_set, key.encode(), str(value).encode())

    def __del__(self) -> None:
        self.c.scopestats_sweep_free(self.handle)

    def _timed(self, function: Any, *arguments: object) -> float:
        start = time.perf_counter()
        if function(self.handle, *arguments) != 0:
            raise RuntimeError(self.c.scopestats_last_error().decode())
        return time.perf_counter() - start

    def model(self, text: str) -> float:
        return self._timed(self.c.scopestats_sweep_model, text.encode(), None, None)

    def first_frame(self, text: str, runs: int) -> float:
        """Until a frame has as many runs, and the cancel that it then asks for."""
        cancel = CALLBACK(lambda _context, frame: frame.contents.runs >= runs)
        return self._timed(self.c.scopestats_sweep_model, text.encode(), cancel, None)

    def samples(self, frames: NDArray[np.uint32], values: NDArray[np.uint64]) -> float:
        arrays = c_void_p(frames.ctypes.data), c_void_p(values.ctypes.data), c_size_t(len(values))
        return self._timed(self.c.scopestats_sweep_samples, *arrays, None, None)

    def result(self) -> Any:
        size = self.c.scopestats_sweep_json(self.handle, None, c_size_t(0)) + 1
        text = ctypes.create_string_buffer(size)
        self.c.scopestats_sweep_json(self.handle, text, c_size_t(size))
        return json.loads(text.value)
