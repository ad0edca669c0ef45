"""What a `with scopestats.scope(...)` block adds to a loop in Python."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from suite import Context, Row, Suite

MOST_NS = 150


def build(context: Context) -> None:
    if context.wants("python"):
        context.make("python/scopestats/_core.abi3.so")


def measure(context: Context) -> Iterator[Row]:
    if not context.wants("python"):
        return
    loops = 1 if context.smoke else 20 * context.rounds
    printed = subprocess.check_output(
        [sys.executable, Path(__file__).with_name("loops.py"), str(loops)],
        cwd=context.scratch,
        env={**os.environ, "PYTHONPATH": str(context.build / "python")},
    )
    costs: dict[str, dict[str, float]] = json.loads(printed)

    def row(name: str, state: str, case: str, peer: str, most_ns: float | None = None) -> Row:
        ours, theirs = costs[state][case], costs[state][peer]
        texts = f"Python, {name}", f"{ours:.0f} ns", peer, f"{theirs:.0f} ns"
        if most_ns is None:
            return Row(*texts, f"{ours / theirs:.2f}x")
        return Row(*texts, f"{ours / theirs:.2f}x", f"at most {most_ns:.0f} ns", ours <= most_ns)

    yield row("a block", "on", "block", "ctypes", MOST_NS)
    yield row("a block in a call of its own", "on", "call", "ctypes", MOST_NS)
    yield row("a block, off", "off", "block", "nullcontext", costs["off"]["nullcontext"])
    yield row("a decorator", "on", "decorator", "ctypes")
    yield row("a span", "on", "span", "ctypes")


SUITE = Suite(build, measure)
