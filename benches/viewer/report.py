"""What a report costs to write, how large it is, and how it feels in a browser."""

import json
import math
import os
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from analysis.summary import Outcome, on_two_cores, recorded, summarise
from recorder import volume
from suite import Context, Row, Suite

SPANS = 100_000
MORE_SPANS = 8
"""The larger case has so many times as many."""


def write_report(context: Context, trace: Path) -> Outcome:
    page = context.scratch / "report.html"
    program = context.build / "bin/scopestats"
    return on_two_cores(program, "report", trace, "-o", page, parse=lambda _: page)


def size_row(name: str, page: Path, most_mb: int) -> Row:
    mb = page.stat().st_size / 1e6
    return Row(f"{name}, page", f"{mb:.1f} MB", target=f"at most {most_mb} MB", met=mb <= most_mb)


def browser_rows(context: Context, name: str, page: Path) -> Iterator[Row]:
    script, frames = Path(__file__).with_name("frames.js"), "4" if context.smoke else "120"
    rounds = [on_two_cores("node", script, page, frames) for _ in range(min(3, context.rounds))]
    paint = median(it.printed["paintSeconds"] for it in rounds)
    yield Row(f"{name}, first paint", f"{paint:.2f} s", target="at most 2 s", met=paint <= 2)
    for move in ("zoom", "pan"):
        rate = median(it.printed[move] for it in rounds)
        yield Row(f"{name}, {move}", f"{rate:.0f} frames/s", target="at least 30", met=rate >= 30)


def roughen(trace: Path) -> None:
    """Gives each record a random pause and heap size, which pack badly and fill every pixel."""
    generator, now = random.Random(1), defaultdict[str, int](int)

    def pause(found: re.Match[str]) -> str:
        now[found[1]] += 30 + int(generator.expovariate(1 / 20_000))
        return f'"tid":{found[1]},"ts":{now[found[1]]}'

    def grow(found: re.Match[str]) -> str:
        return f'"heap_end":{int(found[1]) + generator.randrange(4000)}'

    text = re.sub(r'"tid":(\d+),"ts":\d+(,"dur":\d+)?', pause, trace.read_text())
    with trace.open("w") as file:
        file.write(re.sub(r'"heap_end":(\d+)', grow, text))
        file.flush()
        os.fsync(file)


def million(context: Context, is_rough: bool) -> Iterator[Row]:
    name = f"Report of 1M {'irregular ' if is_rough else ''}records"
    with recorded(context, 2_000 if context.smoke else 1_000_000) as trace:
        if is_rough:
            roughen(trace)
        rounds = range(context.rounds)
        pairs = [(write_report(context, trace), summarise(context, trace)) for _ in rounds]
    ours, theirs = (median(pair[side].seconds for pair in pairs) for side in (0, 1))
    texts = f"{ours:.2f} s", "summary", f"{theirs:.2f} s", f"{ours / theirs:.1f}x"
    yield Row(name, *texts, "at most 3x + 1 s", ours <= 3 * theirs + 1)
    yield size_row(name, pairs[0][0].printed, 3)
    yield from browser_rows(context, name, pairs[0][0].printed)


def twenty_million(context: Context) -> Iterator[Row]:
    name, records = "Report of 20M records", 4_000 if context.smoke else 20_000_000
    if reason := volume.lacks_room(context, records):
        yield Row(name, reason)
        return
    with recorded(context, records) as trace:
        ours, theirs = write_report(context, trace), summarise(context, trace)
    ratio = f"{ours.seconds / theirs.seconds:.1f}x"
    yield Row(name, f"{ours.seconds:.1f} s", "summary", f"{theirs.seconds:.1f} s", ratio)
    yield size_row(name, ours.printed, 25)
    peak = ours.peak_mib
    yield Row(f"{name}, memory", f"{peak:.0f} MiB", target="at most 250 MiB", met=peak <= 250)


def overlapping_spans(context: Context, count: int) -> float:
    """All are open at once, and half are children of one root. Returns the report's time."""
    trace, generator = context.scratch / "spans.jsonl", random.Random(1)
    common = {"site": "spans.c:1", "ring": 0, "tid": 1}
    with trace.open("w") as file:
        for span in range(1, count + 1):
            begin = {"phase": "span_begin", "ts": span, "span_id": span, "parent_id": 1 - span % 2}
            print(json.dumps(common | begin), file=file)
        for ts, span in enumerate(generator.sample(range(1, count + 1), count), count + 1):
            print(json.dumps(common | {"phase": "span_end", "ts": ts, "span_id": span}), file=file)
    return median(write_report(context, trace).seconds for _ in range(min(3, context.rounds)))


def packing(context: Context) -> Row:
    few = 100 if context.smoke else SPANS
    many = MORE_SPANS * few
    small, large = overlapping_spans(context, few), overlapping_spans(context, many)
    # Half as much again is allowed for the caches. A quadratic packing would take 64x.
    most = 1.5 * MORE_SPANS * math.log(many) / math.log(few)
    texts = f"{large:.2f} s", f"{few:,} of them", f"{small:.2f} s", f"{large / small:.1f}x"
    name = f"Report of {many:,} overlapping spans"
    return Row(name, *texts, f"n log n: at most {most:.0f}x", large / small <= most)


def build(context: Context) -> None:
    context.make("bin/scopestats", "benches/workload")


def measure(context: Context) -> Iterator[Row]:
    if context.wants("report 1M bursts"):
        yield from million(context, is_rough=False)
    if context.wants("report 1M irregular"):
        yield from million(context, is_rough=True)
    if context.wants("report 20M"):
        yield from twenty_million(context)
    if context.wants("report spans"):
        yield packing(context)


SUITE = Suite(build, measure)
