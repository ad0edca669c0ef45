"""What linking costs a program that never turns profiling on: bytes, and time to start."""

import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from recorder import subjects
from suite import ROOT, Context, Row, Suite

BUILDS = {"With sweeps": "lib", "The recorder alone": "recorder/lib"}
PROGRAM = "#include <scopestats.h>\nint main(void) { return scopestats_init(0, 0); }\n"


def start_seconds(program: Path) -> float:
    start = time.perf_counter()
    os.waitpid(os.posix_spawn(program, (program,), subjects.environment()), 0)
    return time.perf_counter() - start


def build(context: Context) -> None:
    context.make(*(f"{folder}/libscopestats.a" for folder in BUILDS.values()))


def measure(context: Context) -> Iterator[Row]:
    def compiled(name: str, *flags: str | Path) -> Path:
        program = context.scratch / name
        command = ["cc", "-O2", f"-I{ROOT}/include", "-xc", "-", "-xnone", *flags, "-o", program]
        subprocess.run(command, input=PROGRAM.encode(), check=True)
        return program

    if not context.wants("footprint"):
        return
    bare = compiled("bare", "-DSCOPESTATS_DISABLE")
    for name, folder in BUILDS.items():
        libs, stripped = context.build / folder, context.scratch / "stripped"
        subprocess.run(["strip", libs / "libscopestats.so", "-o", stripped], check=True)
        static = compiled("static", libs / "libscopestats.a", "-s", "-Wl,--gc-sections", "-lm")
        shared_mb, static_mb = (it.stat().st_size / 1e6 for it in (stripped, static))
        yield Row(f"{name}, size", f"{shared_mb:.1f} MB shared, {static_mb:.1f} MB static")

        linked = compiled("linked", f"-L{libs}", "-lscopestats", f"-Wl,-rpath,{libs}")
        pairs = [(start_seconds(linked), start_seconds(bare)) for _ in range(40 * context.rounds)]
        ours, theirs = (1e3 * median(times) for times in zip(*pairs, strict=True))
        texts = f"{ours:.2f} ms", "Not linked", f"{theirs:.2f} ms", f"{ours - theirs:+.2f} ms"
        yield Row(f"{name}, start and exit, shared", *texts)


SUITE = Suite(build, measure)
