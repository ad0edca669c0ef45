"""How soon a served report has the detail of a zoom, and how far it is behind a live run."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from analysis.summary import on_two_cores, recorded
from recorder import volume
from suite import Context, Row, Suite

RECORDS = 20_000_000
RECORDS_IN_A_STEP = 5
MOST_ZOOM_MS = 200
MOST_DELAY_MS = 1000


def in_browser(context: Context, *words: str | Path) -> Any:
    script = Path(__file__).with_name("served.js")
    return on_two_cores("node", script, context.build / "bin/scopestats", *words).printed


def time_row(name: str, times: list[float], most: int) -> Row:
    """A delay is judged by its worst case, and a zoom by its median."""
    ours = f"{median(times):.0f} ms, at worst {max(times):.0f}"
    judged = max(times) if most == MOST_DELAY_MS else median(times)
    return Row(name, ours, target=f"at most {most} ms", met=judged <= most)


def zoom(context: Context, form: str) -> Iterator[Row]:
    name, records = f"Served 20M records, {form}", 4_000 if context.smoke else RECORDS
    if reason := volume.lacks_room(context, records):
        yield Row(name, reason)
        return
    with recorded(context, records, form=form) as trace:
        found = in_browser(context, "zoom", trace, "2" if context.smoke else "15")
    yield Row(f"{name}, start", f"{found['startSeconds']:.1f} s")
    for size, times in found["milliseconds"].items():
        fetched = [it for it in times if it is not None]
        title = f"{name}, zoom to {int(size):,} ({len(fetched)} of {len(times)} in full)"
        yield time_row(title, fetched, MOST_ZOOM_MS) if fetched else Row(title, "")
    yield Row(f"{name}, server's memory", f"{found['serverMib']:.0f} MiB")
    ours, first = (f"{found[key]:.0f} MiB" for key in ("pageMib", "firstMib"))
    yield Row(f"{name}, page's memory", ours, "Before any zoom", first)


def follow(context: Context, earlier: int) -> Iterator[Row]:
    name, steps = f"Following after {earlier:,} records", earlier // RECORDS_IN_A_STEP
    with tempfile.TemporaryDirectory(dir=context.scratch) as folder:
        words = ("1", "10") if context.smoke else ("25", str(steps))
        found = in_browser(context, "follow", context.build / "benches/watched", folder, *words)
    for view, times in found["milliseconds"].items():
        yield time_row(f"{name}, {view} view", times, MOST_DELAY_MS)
    yield Row(f"{name}, server's memory", f"{found['serverMib']:.0f} MiB")


def build(context: Context) -> None:
    context.make("bin/scopestats", "benches/workload", "benches/watched")


def measure(context: Context) -> Iterator[Row]:
    for form in ("compact",) if context.smoke else ("jsonl", "compact"):
        if context.wants(f"served zoom {form}"):
            yield from zoom(context, form)
    for earlier in (0,) if context.smoke else (0, RECORDS):
        if context.wants(f"served follow {earlier}"):
            yield from follow(context, earlier)


SUITE = Suite(build, measure)
