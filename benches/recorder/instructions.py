"""How many instructions two records take under callgrind, which is the same on any core."""

import re
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from recorder import subjects
from recorder.hooks import MODES, POOL_LIMIT, POOL_MODES
from suite import Context, Row, Suite

PROGRAM = "benches/scopestats-shared"
LIMITS = {"pair": 85, "values": 125, "filtered": 50}


def chosen_modes(context: Context) -> list[str]:
    modes = LIMITS if context.smoke else MODES
    return [mode for mode in modes if context.wants(f"instructions {mode}")]


def build(context: Context) -> None:
    if chosen_modes(context):
        context.make(PROGRAM)


@cache
def count(context: Context, mode: str) -> float:
    """The harness's loop is included. The collector is not, since it has a thread of its own."""
    _, function, settings = MODES[mode]
    with tempfile.TemporaryDirectory(dir=context.scratch) as out:
        counts = Path(out, "counts")
        arguments = ["--quiet", "--tool=callgrind", "--toggle-collect=counted_burst"]
        arguments += [f"--callgrind-out-file={counts}", str(context.build / PROGRAM)]
        env = subjects.environment(SCOPESTATS_OUT=out, **settings)
        pairs = subjects.run(Path("valgrind"), [*arguments, function, "count", "1"], env)["pairs"]
        total = re.search(r"^summary: (\d+)", counts.read_text(), re.MULTILINE)
    if not total or int(total[1]) < pairs:
        raise RuntimeError(f"callgrind counted nothing for {mode}")
    return int(total[1]) / pairs


def measure(context: Context) -> Iterator[Row]:
    for mode in chosen_modes(context):
        ours = count(context, mode)
        name, shown = f"{MODES[mode][0]}, instructions", f"{ours:.1f}"
        if limit := LIMITS.get(mode):
            yield Row(name, shown, target=f"at most {limit}", met=ours <= limit)
        elif mode in POOL_MODES:
            tasks = count(context, "tasks")
            texts = MODES["tasks"][0], f"{tasks:.1f}", f"{ours / tasks:.2f}x"
            yield Row(name, shown, *texts, f"at most {POOL_LIMIT}x", ours <= POOL_LIMIT * tasks)
        else:
            yield Row(name, shown)


SUITE = Suite(build, measure)
