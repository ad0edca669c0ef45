"""The rows of a summary. A figure that was not measured is None, and never 0."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Row = Mapping[str, Any]


def seconds(ns: int | None) -> float | None:
    return None if ns is None else ns / 1e9


@dataclass(frozen=True)
class Timing:
    """The scopes and spans with one name. `site` is the first of their places in the source."""

    name: str
    site: str
    count: int
    total_s: float | None
    self_s: float | None
    mean_s: float | None
    min_s: float | None
    max_s: float | None
    p50_s: float | None
    p90_s: float | None
    p99_s: float | None

    @classmethod
    def _of(cls, row: Row) -> Timing:
        times = ("total", "self", "mean", "min", "max", "p50", "p90", "p99")
        return cls(
            row["name"], row["site"], row["count"], *(seconds(row.get(f"{it}_ns")) for it in times)
        )


@dataclass(frozen=True)
class Peak:
    """The most of one instance of a resource that was in use."""

    resource: str
    ring: int
    unit: str | None
    capacity: int | None
    value: int | None
    is_lower_bound: bool

    @classmethod
    def _of(cls, row: Row) -> Peak:
        if "observed" in row:
            value, is_lower_bound = row["observed"]["peak"], row.get("is_lower_bound", False)
        else:
            value, is_lower_bound = row["peak"], "peak" in row.get("lower_bounds", ())
        return cls(
            row["resource"], row["ring"] or 0, row["unit"], row["capacity"], value, is_lower_bound
        )


@dataclass(frozen=True)
class Holder:
    """The blocks of a pool that one scope held."""

    name: str
    site: str
    count: int
    size: int

    @classmethod
    def _all_of(cls, rows: list[Row] | None) -> tuple[Holder, ...] | None:
        if rows is None:
            return None
        return tuple(
            cls(it.get("name", it["site"]), it["site"], it["count"], it["size"]) for it in rows
        )


@dataclass(frozen=True)
class PoolSummary:
    """One instance of a pool: who held it at its peak, and what was still held at the end.

    `lower_bounds` and `unavailable` give the reason for each figure that is too low or None.
    """

    resource: str
    ring: int
    unit: str | None
    capacity: int | None
    peak: int | None
    holders: tuple[Holder, ...] | None
    live: tuple[Holder, ...] | None
    allocations: int
    failures: int
    lower_bounds: Mapping[str, str] = field(hash=False)
    unavailable: Mapping[str, str] = field(hash=False)

    @classmethod
    def _of(cls, row: Row) -> PoolSummary:
        return cls(
            resource=row["resource"],
            ring=row["ring"],
            unit=row["unit"],
            capacity=row["capacity"],
            peak=row["peak"],
            holders=Holder._all_of(row["holders"]),
            live=Holder._all_of(row["live"]),
            allocations=row["allocations"],
            failures=row["failures"]["count"],
            lower_bounds=dict(row.get("lower_bounds", {})),
            unavailable=dict(row.get("unavailable", {})),
        )
