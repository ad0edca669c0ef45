"""How fast a trace is summarised: by the command line, and by the collector in summary mode."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from recorder import subjects, volume
from suite import Context, Row, Suite

BYTES_PER_RECORD = 264
MOST_MIB = 100


@dataclass(frozen=True)
class Outcome:
    printed: Any
    seconds: float
    peak_mib: float


def on_two_cores(*command: str | Path, parse: Callable[[bytes], Any] = json.loads) -> Outcome:
    """GNU time is small, and so adds nothing to the peak as this process would."""
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    start = time.perf_counter()
    measured = ["taskset", "-c", cores, "time", "-f", "%M", *command]
    result = subprocess.run(measured, capture_output=True, check=True)
    seconds = time.perf_counter() - start
    return Outcome(parse(result.stdout), seconds, int(result.stderr.split()[-1]) / 1024)


@contextmanager
def recorded(
    context: Context,
    records: int,
    mode: str = "trace",
    program: str = "workload",
    form: str = "jsonl",
) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=context.scratch) as out:
        env = subjects.environment(SCOPESTATS_TASK="1", SCOPESTATS_OUT=out, SCOPESTATS_MODE=mode)
        env["SCOPESTATS_FORMAT"] = form
        subprocess.run([context.build / "benches" / program, str(records)], env=env, check=True)
        trace = Path(out) / f"scope_stats/scope_stats.{form}"
        # Or the kernel would be writing it out during the measurement.
        with trace.open() as file:
            os.fsync(file)
        yield trace


def summarise(context: Context, trace: Path) -> Outcome:
    outcome = on_two_cores(context.build / "bin/scopestats", "summary", "--json", trace)
    if not outcome.printed["status"]["healthy"]:
        raise RuntimeError(f"the trace is not whole: {outcome.printed['status']}")
    return outcome


def against_duckdb(context: Context, trace: Path) -> Iterator[Row]:
    ours, theirs = [], []
    for _ in range(context.rounds):
        ours.append(summarise(context, trace))
        theirs.append(on_two_cores(sys.executable, Path(__file__).with_name("group_by.py"), trace))
    keys = "site", "count", "total_ns", "max_ns"
    found = sorted([scope[key] for key in keys] for scope in ours[0].printed["scopes"])
    if found != theirs[0].printed["rows"]:
        raise RuntimeError("the summary and DuckDB disagree")

    # Ours is the whole process; DuckDB's is the query alone.
    mine, peer = [it.seconds for it in ours], [it.printed["seconds"] for it in theirs]
    ratio = median(other / own for own, other in zip(mine, peer, strict=True))
    size = trace.stat().st_size / 1e6
    speeds = [f"{size / median(seconds):.0f} MB/s" for seconds in (mine, peer)]
    name = f"Summary of {size:.0f} MB"
    yield Row(name, speeds[0], "DuckDB", speeds[1], f"{ratio:.2f}x", "at least 1.5x", ratio >= 1.5)
    own, other = (max(it.peak_mib for it in outcomes) for outcomes in (ours, theirs))
    texts = f"{own:.1f} MiB", "DuckDB", f"{other:.1f} MiB", f"{own / other:.2f}x"
    yield Row(f"{name}, memory", *texts, f"at most {MOST_MIB} MiB", own <= MOST_MIB)


def pool_against_duckdb(context: Context, trace: Path) -> Iterator[Row]:
    ours, theirs = [], []
    for _ in range(context.rounds):
        ours.append(summarise(context, trace))
        theirs.append(on_two_cores(sys.executable, Path(__file__).with_name("pool_peak.py"), trace))
    if ours[0].printed["pools"][0]["peak"] != theirs[0].printed["peak"]:
        raise RuntimeError("the summary and DuckDB disagree on the pool's peak")

    mine, peer = [it.seconds for it in ours], [it.printed["seconds"] for it in theirs]
    ratio = median(other / own for own, other in zip(mine, peer, strict=True))
    size = trace.stat().st_size / 1e6
    own, other = (f"{size / median(seconds):.0f} MB/s" for seconds in (mine, peer))
    yield Row(f"Summary of a pool, {size:.0f} MB", own, "DuckDB", other, f"{ratio:.2f}x")


def build_summary(context: Context) -> None:
    context.make("bin/scopestats", "benches/workload", "benches/pool_workload")


def measure_summary(context: Context) -> Iterator[Row]:
    records = 20_000 if context.smoke else 500_000_000 // BYTES_PER_RECORD
    if context.wants("summary 500 MB"):
        with recorded(context, records) as trace:
            yield from against_duckdb(context, trace)
    if context.wants("summary pool"):
        with recorded(context, records, program="pool_workload") as trace:
            yield from pool_against_duckdb(context, trace)
    if not context.wants("summary 5 GB"):
        return
    if reason := volume.lacks_room(context, 10 * records):
        yield Row("Summary of 5 GB, memory", reason)
        return
    with recorded(context, 10 * records) as trace:
        name = f"Summary of {trace.stat().st_size / 1e9:.1f} GB, memory"
        peak = summarise(context, trace).peak_mib
    yield Row(name, f"{peak:.1f} MiB", target=f"at most {MOST_MIB} MiB", met=peak <= MOST_MIB)


def build_summary_mode(context: Context) -> None:
    context.make(volume.PROGRAM, "benches/workload")


def measure_summary_mode(context: Context) -> Iterator[Row]:
    """The hooks' own rate is that of bursts which fit the ring. The flood fails on any drop."""
    if not context.wants("summary mode"):
        return
    records = 20_000 if context.smoke else 40_000_000

    def run(arguments: list[str]) -> subjects.Figures:
        settings = {"SCOPESTATS": "1", "SCOPESTATS_MODE": "summary"}
        return subjects.run_scopestats(context, context.build / volume.PROGRAM, arguments, settings)

    sustained, emitted = [], []
    for _ in range(context.rounds):
        sustained.append(records / run(volume.flood_arguments(records))["seconds"])
        emitted.append(2e9 / run(["values", "bursts", "1", "10"])["median"])
    ratio = median(mine / hooks for mine, hooks in zip(sustained, emitted, strict=True))
    mine, hooks = (f"{median(rates) / 1e6:.1f}M records/s" for rates in (sustained, emitted))
    texts = mine, "The hooks alone", hooks, f"{ratio:.2f}x"
    yield Row("Summary mode, sustained, 7 values", *texts, "at least 0.7x", ratio >= 0.7)

    def mixed_rate() -> float:
        start = time.perf_counter()
        with recorded(context, records // 4, "summary"):
            return records // 4 / (time.perf_counter() - start)

    rate = median(mixed_rate() for _ in range(context.rounds))
    yield Row("Summary mode, random nesting, 4 threads", f"{rate / 1e6:.1f}M records/s")


SUMMARY = Suite(build_summary, measure_summary)
SUMMARY_MODE = Suite(build_summary_mode, measure_summary_mode)
