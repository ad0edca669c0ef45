"""What profiling costs zstd's compressor, and how well `capacity` predicts smaller rings in it."""

import resource
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median

from capacity.sizes import MOST_ERROR, capacity
from case_study import cost
from recorder import subjects
from suite import Context, Row, Suite

USUAL_BLOCK, SMALLEST_BLOCK = 128 << 10, 1 << 10
REPEATS = {USUAL_BLOCK: 2, SMALLEST_BLOCK: 1}
MOST_BYTES = 100 << 20
SECTION, OVERLAP = 8 << 20, 256 << 10
# The first shows the noise.
MODES = {
    "unmodified again": ("zstd-plain", ""),
    "hooks off": ("zstd-hooked", ""),
    "tracing": ("zstd-hooked", "--scope-stats-task"),
    "summary mode": ("zstd-hooked", "--scope-stats-task --scope-stats-mode summary"),
}
SHRUNK = [
    ("jobs", "JOB_SLOTS", [1, 2, 4]),
    ("input", "INPUT_BYTES", [sections * SECTION + OVERLAP for sections in (1, 2, 3)]),
]


@dataclass(frozen=True)
class Outcome:
    seconds: float
    processor_seconds: float
    compressed_bytes: int
    records: int


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@cache
def input_file() -> str:
    """The C compiler's own executable."""
    return subprocess.check_output(["gcc", "-print-prog-name=cc1"], text=True).strip()


def compress(
    context: Context, program: str, flags: str, block: int, out: str, **settings: str
) -> Outcome:
    repeats = 1 if context.smoke else REPEATS[block]
    command = [str(context.build / "benches" / program), input_file(), str(repeats), str(block)]
    env = subjects.environment(SCOPESTATS_OUT=out, **settings)
    start, used = time.perf_counter(), processor_seconds()
    printed = subprocess.check_output([*command, *flags.split()], env=env)
    seconds, used = time.perf_counter() - start, processor_seconds() - used
    return Outcome(seconds, used, int(printed), cost.records_in(Path(out)) if flags else 0)


def added_cost(context: Context, block: int) -> Iterator[Row]:
    def run(launch: cost.Launch) -> float:
        repeats = 1 if context.smoke or launch.is_counted else REPEATS[block]
        flags = ["--scope-stats-task"] * launch.is_traced
        command = [*launch.command, input_file(), str(repeats), str(block), *flags]
        with launch.turn(1):
            env, used = subjects.environment(SCOPESTATS_OUT=str(launch.out)), processor_seconds()
            subprocess.run(command, env=env, stdout=subprocess.DEVNULL, check=True)
            return processor_seconds() - used

    return cost.rows(context, f"zstd, {block >> 10}K blocks", "zstd", run, MOST_BYTES)


def overhead(context: Context, block: int) -> Iterator[Row]:
    cases = {"unmodified": ("zstd-plain", ""), **MODES}
    outcomes: dict[str, list[Outcome]] = {mode: [] for mode in cases}
    for round_ in range(context.rounds):
        for mode in reversed(cases) if round_ % 2 else cases:
            with tempfile.TemporaryDirectory(dir=context.scratch) as out:
                outcomes[mode].append(compress(context, *cases[mode], block, out))
    if len({it.compressed_bytes for runs in outcomes.values() for it in runs}) != 1:
        raise RuntimeError("the hooks changed what zstd produces")
    plain = outcomes["unmodified"]
    for mode in MODES:
        pairs = list(zip(outcomes[mode], plain, strict=True))
        ratios = [ours.seconds / theirs.seconds - 1 for ours, theirs in pairs]
        used = median(ours.processor_seconds / it.processor_seconds - 1 for ours, it in pairs)
        seconds = median(it.seconds for it in outcomes[mode])
        rate = outcomes[mode][0].records / seconds
        yield Row(
            f"zstd, {block >> 10}K blocks, {mode}",
            f"{seconds:.3f} s" + (f", {rate:,.0f} records/s" if rate else ""),
            "Unmodified zstd",
            f"{median(it.seconds for it in plain):.3f} s",
            f"{median(ratios):+.1%} ({min(ratios):+.0%} to {max(ratios):+.0%}), CPU {used:+.1%}",
        )


def slowdown(context: Context) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(dir=context.scratch) as out:

        def seconds(flags: str = "", **settings: str) -> float:
            return compress(context, "zstd-hooked", flags, USUAL_BLOCK, out, **settings).seconds

        seconds("--scope-stats-task")
        for name, variable, sizes in SHRUNK:
            for size in sizes:
                answer = capacity(context, out, "--resource", name, "--sizes", str(size)).printed
                points = answer["resources"][0]["slowdown"]["sizes"]
                predicted = next(it["slowdown"] for it in points if it["size"] == size)
                shrunk = {variable: str(size)}
                measured = median(seconds(**shrunk) / seconds() for _ in range(context.rounds))
                error = predicted / measured - 1
                yield Row(
                    f"Slowdown, zstd, {name}={size}",
                    *(f"{predicted:.2f}x predicted", "A real run", f"{measured:.2f}x"),
                    *(f"{error:+.0%}", "within 20%", abs(error) <= MOST_ERROR),
                )


def build(context: Context) -> None:
    cost.build(context, "zstd")
    if context.wants("zstd slowdown"):
        context.make("bin/scopestats")


def measure(context: Context) -> Iterator[Row]:
    for block in USUAL_BLOCK, SMALLEST_BLOCK:
        if context.wants(f"zstd {block >> 10}K"):
            yield from overhead(context, block)
        if context.wants(f"zstd cost {block >> 10}K"):
            yield from added_cost(context, block)
    if context.wants("zstd slowdown"):
        yield from slowdown(context)


SUITE = Suite(build, measure)
