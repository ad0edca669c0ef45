"""Tables for notebooks. Every piece of text is escaped here."""

from __future__ import annotations

import html
from collections.abc import Iterable, Mapping, Sequence

from ._figures import Peak, PoolSummary, Timing

MAX_ROWS = 100


def _escape(value: object) -> str:
    # Jupyter would typeset what stands between two dollar signs of one element.
    return html.escape(str(value)).replace("$", "<span>$</span>")


def text(lines: str) -> str:
    return f"<pre>{_escape(lines)}</pre>"


def table(caption: str, headings: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Nothing if there are no rows. None is an empty cell."""
    if not rows:
        return ""
    if len(rows) > MAX_ROWS:
        caption += f" (the first {MAX_ROWS} of {len(rows):,})"
    head = "".join(f"<th>{_escape(heading)}</th>" for heading in headings)
    body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows[:MAX_ROWS])
    return (
        f"<table><caption>{_escape(caption)}</caption>"
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    )


def _cell(value: object) -> str:
    if isinstance(value, float):
        value = f"{value:,.3f}"
    elif type(value) is int:
        value = f"{value:,}"
    return f"<td>{'' if value is None else _escape(value)}</td>"


def timings(named: Mapping[str, Timing]) -> str:
    def row(name: str, it: Timing) -> list[object]:
        times = (it.total_s, it.self_s, it.mean_s, it.p50_s, it.p99_s, it.max_s)
        return [name, it.site, it.count, *(None if s is None else s * 1e6 for s in times)]

    headings = ["name", "site", "count", "total", "self", "mean", "p50", "p99", "max"]
    return table("Scopes and spans, in µs", headings, [row(*it) for it in named.items()])


def counters(named: Mapping[str, int]) -> str:
    return table("Counters", ["name", "value"], list(named.items()))


def peaks(all_peaks: Iterable[Peak]) -> str:
    def row(it: Peak) -> list[object]:
        is_bound = it.is_lower_bound and it.value is not None
        value = f"at least {it.value:,}" if is_bound else it.value
        return [it.resource, it.ring, value, it.capacity, it.unit]

    return table("Peaks", ["resource", "ring", "peak", "capacity", "unit"], [*map(row, all_peaks)])


def holders(pool: PoolSummary) -> str:
    return "".join(
        table(
            f"{pool.resource}, ring {pool.ring}: {when}{', at least' * (key in pool.lower_bounds)}",
            ["holder", "site", "blocks", "size"],
            [[it.name, it.site, it.count, it.size] for it in rows or ()],
        )
        for key, when, rows in [
            ("peak", "held at the peak", pool.holders),
            ("live", "held at the end", pool.live),
        ]
    )
