"""Inputs and probes that the tests of the analysis share."""

from __future__ import annotations

import json
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from scopestats import _paths

CHECKOUT = Path(__file__).resolve().parents[2]
# Five scopes, two spans, a ring and a level, all with round figures.
SMALL = CHECKOUT / "tests/fixtures/scope_stats.jsonl"
# A ring that needs 15K and deadlocks at 18K, pools, a level, and task ids above 2**60.
RINGS = CHECKOUT / "tests/release/format-2/trace"
CAFE = CHECKOUT / "examples/sweep/cafe.toml"
# A sweep of so many runs ends only when it is stopped.
ENDLESS = 2**32 - 1


def printed(*words: object) -> str:
    """What the command prints for a person who types these words."""
    line = [str(word) for word in (_paths.COMMAND, *words)]
    return subprocess.run(line, check=True, capture_output=True, text=True).stdout


def write_trace(path: str, records: list[dict[str, Any]], **first: Any) -> Path:
    meta = {"version": 6, "scopestats": 2, "complete": True, "dropped": 0, "total": len(records)}
    common = {"site": "app.c:1", "ring": 0, "tid": 1}
    lines = [{**meta, **first}, *({**common, **record} for record in records)]
    Path(path).write_text("".join(json.dumps(line) + "\n" for line in lines))
    return Path(path)


def write_scopes(path: str, durations: list[int]) -> Path:
    """Scopes named "step", of which one begins every millisecond."""
    records = []
    for index, dur in enumerate(durations):
        scope, ts = {"name": "step", "task_id": 0, "depth": 0}, index * 1_000_000
        records.append({**scope, "phase": "begin", "ts": ts})
        records.append({**scope, "phase": "end", "ts": ts + dur, "dur": dur})
    return write_trace(path, records)


def write_heap(path: str, calls: list[tuple[str, int, int]]) -> Path:
    """A pool named "heap". Each call is a phase, a block's id and a size."""
    records = [
        {"phase": phase, "_resource": "heap", "_seq": seq, "_block": id, "_size": size, "ts": seq}
        for seq, (phase, id, size) in enumerate(calls)
    ]
    resources = [{"name": "heap", "kind": "pool", "unit": "bytes"}]
    return write_trace(path, records, resources=resources, heap_max=[4096])


def commands_with(word: str) -> list[int]:
    """The processes that have this argument."""
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if word.encode() in file.read_bytes().split(b"\0"):
                found.append(int(file.parent.name))
    return found


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
