"""One thread recording flat out: how fast the trace is written, and in how much memory."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack
from statistics import median

from recorder import subjects
from recorder.subjects import Figures
from suite import Context, Row, Suite

PROGRAM = "benches/scopestats-shared"
MOST_BYTES_PER_RECORD = 300


def flood_arguments(records: int) -> list[str]:
    return ["values", "flood", str(records // 2)]


def flood(context: Context, records: int, switch: str = "1") -> Figures:
    program, arguments = context.build / PROGRAM, flood_arguments(records)
    return subjects.run_scopestats(context, program, arguments, {"SCOPESTATS": switch})


def lacks_room(context: Context, records: int) -> str | None:
    needed = records * MOST_BYTES_PER_RECORD
    if shutil.disk_usage(context.scratch).free >= needed:
        return None
    return f"unavailable: needs {needed / 1e9:.1f} GB in --scratch"


def plain_write_seconds(context: Context, size: int) -> float:
    chunk = memoryview(os.urandom(256 << 10))
    path = context.scratch / "plain"
    with path.open("wb", buffering=0) as file:
        start = time.perf_counter()
        while size > 0:
            size -= file.write(chunk[:size])
        seconds = time.perf_counter() - start
    path.unlink()
    return seconds


def warm_page_cache(context: Context, records: int) -> None:
    """A virtual machine hands idle pages back to its host, and is slow to touch them again."""
    plain_write_seconds(context, records * MOST_BYTES_PER_RECORD)


def build_sustained(context: Context) -> None:
    if context.wants("scopestats sustained"):
        context.make(PROGRAM, *["benches/lttng"] * context.wants("lttng sustained"))


def measure_sustained(context: Context) -> Iterator[Row]:
    if not context.wants("scopestats sustained"):
        return
    name = "Sustained, 7 values"
    records = 20_000 if context.smoke else 2_000_000
    if reason := lacks_room(context, records):
        yield Row(name, reason)
        return
    ours, plain, binary = [], [], []
    with ExitStack() as stack:
        with_lttng = context.wants("lttng sustained")
        lttng = stack.enter_context(subjects.lttng_daemon(context)) if with_lttng else None
        for _ in range(context.rounds):
            warm_page_cache(context, records)
            figures = flood(context, records)
            ours.append(figures["seconds"])
            warm_page_cache(context, records)
            plain.append(plain_write_seconds(context, int(figures["bytes"])))
            if lttng:
                warm_page_cache(context, records)
                binary.append(lttng.run_on(flood_arguments(records))["seconds"])

    def rate(seconds: list[float]) -> str:
        return f"{records / median(seconds) / 1e6:.2f}M records/s"

    def speed_against(seconds: list[float]) -> float:
        return median(theirs / mine for mine, theirs in zip(ours, seconds, strict=True))

    # The two peers make one target, which either can meet.
    of_plain = speed_against(plain)
    met = of_plain >= 0.7 or (speed_against(binary) > 1 if binary else None)
    mine = f"{rate(ours)}, {figures['bytes'] / median(ours) / 1e6:.0f} MB/s"
    if binary:
        ratio = f"{speed_against(binary):.2f}x"
        yield Row(name, mine, "LTTng-UST, binary", rate(binary), ratio, "above 1x, or")
    yield Row(name, mine, "write() loop", rate(plain), f"{of_plain:.2f}x", "at least 0.7x", met)


def build_memory(context: Context) -> None:
    if context.wants("scopestats memory"):
        context.make(PROGRAM)


def measure_memory(context: Context) -> Iterator[Row]:
    if not context.wants("scopestats memory"):
        return
    name = "Peak memory, 50M records"
    records = 200_000 if context.smoke else 50_000_000
    if reason := lacks_room(context, records):
        yield Row(name, reason)
        return
    full = flood(context, records)["peak_kib"] / 1024
    for peer, figures, limit in [
        ("Unprofiled", flood(context, records, switch="0"), 32),
        ("5M records", flood(context, records // 10), 1),
    ]:
        theirs = figures["peak_kib"] / 1024
        extra = full - theirs
        texts = f"{full:.1f} MiB", peer, f"{theirs:.1f} MiB", f"{extra:+.1f} MiB"
        yield Row(name, *texts, f"at most +{limit} MiB", extra <= limit)


SUSTAINED = Suite(build_sustained, measure_sustained)
MEMORY = Suite(build_memory, measure_memory)
