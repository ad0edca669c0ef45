"""How fast `capacity` decides sizes, and how well it predicts what they cost."""

import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from analysis.summary import on_two_cores, summarise
from recorder import subjects
from suite import Context, Row, Suite

SIZES = 4096
# The bounds of benches/capacity/allocations.c: its last scope, and one more of its blocks.
SMALLEST, STEP = 128 << 10, 8
ROOMY = ["--window", "16K", "--heap", "256M"]
MOST_ERROR = 0.2
MOST_BYTES_PER_ALLOCATION = 50


def capacity(context: Context, run: Path | str, *flags: str) -> Any:
    command = context.build / "bin/scopestats", "capacity", run, "--json", "--backend", "cpu"
    return on_two_cores(*command, *flags)


def speed(context: Context, allocations: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(dir=context.scratch) as out:
        env = subjects.environment(SCOPESTATS_TASK="1", SCOPESTATS_OUT=out)
        program = context.build / "benches/allocations"
        subprocess.run([program, str(allocations)], env=env, check=True)
        sizes = f"{SMALLEST}..{SMALLEST + STEP * (SIZES - 1)}:{STEP}"
        ours, theirs = [], []
        for _ in range(min(context.rounds, 3)):
            ours.append(capacity(context, out, "--sizes", sizes))
            theirs.append(summarise(context, Path(out)))
    verdicts = [size["fits"] for size in ours[0].printed["resources"][0]["sizes"]]
    if len(verdicts) != SIZES or set(verdicts) != {True, False}:
        raise RuntimeError("the sizes were not all decided, or did not need a replay")
    mine, summary = (median(it.seconds for it in outcomes) for outcomes in (ours, theirs))
    name = f"Capacity, {SIZES:,} sizes over {allocations / 1e6:g}M allocations"
    texts = f"{mine:.2f} s, {ours[0].peak_mib:.0f} MiB", "Summary", f"{summary:.2f} s"
    yield Row(name, *texts, f"{mine / summary:.1f}x", "at most 10x + 2 s", mine <= 10 * summary + 2)


def pool_speed(context: Context, allocations: int) -> Iterator[Row]:
    def record(count: int, out: str) -> None:
        env = subjects.environment(SCOPESTATS="1", SCOPESTATS_OVERFLOW="wait", SCOPESTATS_OUT=out)
        subprocess.run([context.build / "benches/heap", str(count)], env=env, check=True)

    rounds = range(min(context.rounds, 3))
    with tempfile.TemporaryDirectory(dir=context.scratch) as out:
        record(1, f"{out}/idle")
        idle_mib = capacity(context, f"{out}/idle", "--allocator", "slots").peak_mib
        run = Path(out, "run")
        record(allocations, str(run))
        summary = median(summarise(context, run).seconds for _ in rounds)
        for allocator in "slots", "first-fit", "best-fit", "buddy":
            ours = [capacity(context, run, "--allocator", allocator) for _ in rounds]
            pool, mine = ours[0].printed["resources"][0], median(it.seconds for it in ours)
            each = (ours[0].peak_mib - idle_mib) * 2**20 / allocations
            found = "exact" if pool["exact"] else "bounds"
            name = f"Capacity, a {allocator} pool with {allocations / 1e6:g}M allocations"
            texts = (
                f"{mine:.2f} s, {found}",
                "Summary",
                f"{summary:.2f} s",
                f"{mine / summary:.1f}x",
            )
            if allocator in ("best-fit", "buddy"):
                yield Row(name, *texts)
                continue
            is_met = pool["minimum"] is not None and mine <= 5 * summary + 2
            yield Row(name, *texts, "at most 5x + 2 s", is_met)
            texts = f"{each:.0f} bytes", "", "", ""
            is_met = each <= MOST_BYTES_PER_ALLOCATION
            yield Row(f"{name}, memory for each", *texts, "at most 50 bytes", is_met)


def slowdown(context: Context, name: str, workload: list[str], sizes: list[str]) -> Iterator[Row]:
    """The runtime has one size for all its rings, so the slowest ring gives the prediction."""

    def seconds(*flags: str) -> float:
        start = time.perf_counter()
        command = [str(context.build / "examples/runtime"), *workload, *ROOMY, *flags]
        subprocess.run(command, env=subjects.environment(), stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start

    with tempfile.TemporaryDirectory(dir=context.scratch) as out:
        seconds("--scope-stats-task", "--scope-stats-out", out)
        answers = [capacity(context, out, "--resource", "heap", "--sizes", it) for it in sizes]
    for size, answer in zip(sizes, answers, strict=True):
        predicted = max(
            point["slowdown"]
            for ring in answer.printed["resources"]
            for point in ring["slowdown"]["sizes"]
            if point["size"] == ring["sizes"][0]["size"]
        )
        measured = median(seconds("--heap", size) / seconds() for _ in range(context.rounds))
        error = predicted / measured - 1
        texts = f"{predicted:.2f}x predicted", "A real run", f"{measured:.2f}x", f"{error:+.0%}"
        yield Row(f"Slowdown, {name}, {size} heap", *texts, "within 20%", abs(error) <= MOST_ERROR)


def build(context: Context) -> None:
    context.make("bin/scopestats", "benches/allocations", "benches/heap", "examples/runtime")


def measure(context: Context) -> Iterator[Row]:
    allocations = 2_000 if context.smoke else 1_000_000
    for case, count in ("capacity 1M", allocations), ("capacity 10M", 10 * allocations):
        if context.wants(case):
            yield from speed(context, count)
    if context.wants("capacity pool"):
        yield from pool_speed(context, allocations)
    if context.wants("capacity slowdown"):
        passes = ["--passes", "1" if context.smoke else "200"]
        yield from slowdown(context, "serving", passes, ["64K", "96K"])
        draw = random.Random(1)
        plan = "/".join(f"{draw.randint(4, 16)}K" for _ in range(200))
        yield from slowdown(
            context, "single tasks", [*passes, "--plan", plan], ["16K", "24K", "32K"]
        )


SUITE = Suite(build, measure)
