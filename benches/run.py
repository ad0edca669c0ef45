#!/usr/bin/env python3
"""Runs the benchmarks beside their peers and prints one table. See docs/benchmarks.md."""

import argparse
import re
import signal
import sys
import tempfile
from pathlib import Path

from adapters import overhead
from analysis import summary
from capacity import sizes
from case_study import flight, redis, zstd
from compact import formats
from pools import reruns, spdlog
from python_hooks import blocks
from recorder import footprint, hooks, idle, instructions, soak, volume
from suite import Context, Row, Suite, progress
from sweep import engine, typed
from viewer import live_sweep, report, served

SUITES: dict[str, Suite] = {
    "hooks": hooks.SUITE,
    "instructions": instructions.SUITE,
    "sustained": volume.SUSTAINED,
    "memory": volume.MEMORY,
    "footprint": footprint.SUITE,
    "idle": idle.SUITE,
    "python": blocks.SUITE,
    "summary": summary.SUMMARY,
    "summary-mode": summary.SUMMARY_MODE,
    "report": report.SUITE,
    "served": served.SUITE,
    "sweep": engine.ON_CPU,
    "sweep-gpu": engine.ON_GPU,
    "live-sweep": live_sweep.SUITE,
    "typed": typed.SUITE,
    "capacity": sizes.SUITE,
    "lwip": reruns.LWIP,
    "sqlite": reruns.SQLITE,
    "mbedtls": reruns.MBEDTLS,
    "zstd": zstd.SUITE,
    "redis": redis.SUITE,
    "flight": flight.SUITE,
    "compact": formats.SUITE,
    "redis-compact": formats.REDIS,
    "functions": overhead.FUNCTIONS,
    "malloc": overhead.MALLOC,
    "soak": soak.SUITE,
    "spdlog": spdlog.SUITE,
}

HEADINGS = ["Benchmark", "scopestats", "Against", "Its figure", "Ratio", "Target", "Verdict"]
VERDICTS = {True: "met", False: "MISSED", None: ""}


def markdown(rows: list[Row]) -> str:
    cells = [[r.name, r.ours, r.peer, r.theirs, r.ratio, r.target, VERDICTS[r.met]] for r in rows]
    widths = [max(map(len, column)) for column in zip(HEADINGS, *cells, strict=True)]
    lines = [HEADINGS, ["-" * width for width in widths], *cells]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)}; all by default")
    add("--only", default="", metavar="REGEX", help="run only the cases whose names match")
    add("--rounds", type=int, default=7, help="how often each case runs (default 7)")
    add("--profile", default="release", help="the cargo profile (default release)")
    add("--scratch", default="/var/tmp", metavar="DIR", help="for traces (default /var/tmp)")
    add("--baseline", type=Path, metavar="DIR", help="another scopestats, with include/ and lib/")
    add("--cold", action="store_true", help="let memory go idle before each whole-process run")
    add("--soak", type=int, default=600, metavar="SECONDS", help="the soak's length (default 600)")
    add("--build-only", action="store_true", help="build, and time nothing")
    add("--smoke", action="store_true", help="run at a tiny size, to see that all works")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.suites if name not in SUITES]:
        parser.error(f"no suite is called {unknown[0]!r}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.baseline:
        arguments.baseline = arguments.baseline.resolve()
        for part in "include/scopestats.h", "lib/libscopestats.so":
            if not (arguments.baseline / part).exists():
                parser.error(f"--baseline: {arguments.baseline} has no {part}")
    try:
        arguments.only = re.compile(arguments.only)
    except re.error as error:
        parser.error(f"--only: {error}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    names = arguments.suites or [
        name for name, suite in SUITES.items() if not (arguments.smoke and suite.is_slow_to_build)
    ]
    # Unwinding stops the peers' daemons and removes the traces.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    rows: list[Row] = []
    with tempfile.TemporaryDirectory(prefix="scopestats-bench-", dir=arguments.scratch) as scratch:
        rounds = 1 if arguments.smoke else arguments.rounds
        context = Context(
            *(arguments.profile, arguments.only, rounds, arguments.smoke, Path(scratch)),
            baseline=arguments.baseline,
            cold=arguments.cold,
            soak_seconds=arguments.soak,
        )
        for name in names:
            SUITES[name].build(context)
        if arguments.build_only:
            return
        for name in names:
            progress(f"bench: {name}")
            rows += SUITES[name].measure(context)
    if not rows:
        sys.exit(f"no case matches {arguments.only.pattern!r}")
    verdicts = [row.met for row in rows if row.met is not None]
    print(markdown(rows))
    if arguments.smoke:
        print("\nAt this size the figures mean nothing.")
    else:
        print(f"\n{sum(verdicts)} of {len(verdicts)} targets met.")


if __name__ == "__main__":
    main()
