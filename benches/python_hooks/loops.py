"""Prints the nanoseconds that each kind of block adds, with profiling off and on, as JSON."""

import contextlib
import ctypes
import json
import sys
import timeit
from time import thread_time

import scopestats
from scopestats._paths import SONAME

BLOCKS = 5000

library = ctypes.CDLL(SONAME)
register, begin, end = (library[f"scopestats_{name}"] for name in ("site_register", "begin", "end"))
register.argtypes = [ctypes.c_char_p] * 3 + [ctypes.c_uint32] * 2
register.restype = ctypes.c_void_p
begin.argtypes = [ctypes.c_void_p, ctypes.c_uint32, ctypes.c_void_p, ctypes.c_size_t]
begin.restype = ctypes.c_uint64
end.argtypes = [ctypes.c_uint64, ctypes.c_void_p, ctypes.c_size_t]
end.restype = None
SITE = register(None, b"x", b"loops.py", 1, 1)


class ThroughCtypes:
    def __enter__(self) -> None:
        self.token = begin(SITE, 0, None, 0)

    def __exit__(self, *exception: object) -> None:
        end(self.token, None, 0)


def empty() -> None:
    pass


def one_block() -> None:
    with scopestats.scope("x"):
        pass


decorated = scopestats.scope("x")(empty)
nullcontext = contextlib.nullcontext

# Each statement, and the one that it is compared with.
CASES = {
    "block": ("with scopestats.scope('x'): pass", "pass"),
    "call": ("one_block()", "empty()"),
    "decorator": ("decorated()", "empty()"),
    "span": ("with scopestats.span('x'): pass", "pass"),
    "nullcontext": ("with nullcontext(): pass", "pass"),
    "ctypes": ("with ThroughCtypes(): pass", "pass"),
}


def costs(loops: int) -> dict[str, float]:
    def least(statement: str) -> float:
        times = timeit.repeat(statement, "", thread_time, loops, BLOCKS, globals())
        return min(times) / BLOCKS * 1e9

    return {name: least(case) - least(bare) for name, (case, bare) in CASES.items()}


if __name__ == "__main__":
    loops = int(sys.argv[1])
    off = costs(loops)
    with scopestats.profile(scopestats.Profile.Advanced(), mode="summary") as run:
        on = costs(loops)
    if (recorded := run.summary().scopes["x"].count) != 5 * loops * BLOCKS:
        sys.exit(f"{recorded} blocks were recorded")
    print(json.dumps({"off": off, "on": on}))
