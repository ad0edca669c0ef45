"""A run's figures, from this process or from a trace."""

from __future__ import annotations

import copy
import functools
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from . import _html
from ._errors import InputError, UnavailableError
from ._figures import Peak, PoolSummary, Row, Timing, seconds
from ._rows import Rows

# The views that a Summary needs, and that the JSON has only when they are asked for.
EXTRA_VIEWS = ("name", "slowest")

T = TypeVar("T")
Instance = TypeVar("Instance", Peak, PoolSummary)


class View(Mapping[str, Timing]):
    """Some of a summary: timings by name, and `counters`. The command's own views have `rows`.

    If nothing of it was measured it is falsy, and `reason` says why.
    """

    def __init__(
        self,
        scopes: Mapping[str, Timing] | None = None,
        counters: Mapping[str, int] | None = None,
        rows: Iterable[Row] = (),
        reason: str | None = None,
    ) -> None:
        self._scopes = dict(scopes or {})
        self.counters: Mapping[str, int] = dict(counters or {})
        self.rows = tuple(rows)
        self.reason = reason

    def __bool__(self) -> bool:
        return self.reason is None

    def __getitem__(self, name: str) -> Timing:
        return self._scopes[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._scopes)

    def __len__(self) -> int:
        return len(self._scopes)

    def __repr__(self) -> str:
        if self.reason is not None:
            return f"<View unavailable: {self.reason}>"
        return f"<View of {[*self, *self.counters] or f'{len(self.rows)} rows'}>"

    def _repr_html_(self) -> str:
        if self.reason is not None:
            return _html.text(f"Unavailable: {self.reason}")
        keys = list(dict.fromkeys(key for row in self.rows for key in row))
        rows = _html.table("", keys, [[row.get(key) for key in keys] for row in self.rows])
        return _html.timings(self) + _html.counters(self.counters) + rows


class Summary:
    """A run's figures at one moment. It never changes.

    `document` is what `scopestats summary --json` prints when it is also asked for EXTRA_VIEWS.
    `text` returns what the command prints without `--json`, and is called when that is needed.
    If nothing was profiled, the summary is falsy and `reason` says why.
    """

    def __init__(self, document: Mapping[str, Any], text: Callable[[], str]) -> None:
        self._document = document
        self._text = text
        self.reason: str | None = document.get("reason")
        named = document["views"].get("name", {}).get("rows", ())
        self.scopes: Mapping[str, Timing] = {row["name"]: Timing._of(row) for row in named}
        self.counters: Mapping[str, int] = dict(document["counters"])
        pools = [row for row in document["pools"] if row["kind"] == "pool"]
        self.pools = Rows(PoolSummary, map(PoolSummary._of, pools))
        self.peaks = Rows(Peak, map(Peak._of, [*document["peaks"], *pools]))

    @classmethod
    def _of_no_run(cls, reason: str) -> Summary:
        lists = dict.fromkeys(("peaks", "pools", "scopes", "spans"), ())
        document = {"reason": reason, **lists, "counters": {}, "views": {}}
        return cls(document, functools.partial(str, f"No summary: {reason}"))

    def __bool__(self) -> bool:
        return self.reason is None

    @property
    def healthy(self) -> bool:
        """Whether there was a run, with no fatal error, lost record, refused request or leak."""
        return bool(self and self._document["status"]["healthy"])

    @property
    def total_s(self) -> float | None:
        """The time inside finished scopes, over all threads. Nested time counts once."""
        times = [row.get("self_ns") for row in self._document["scopes"]]
        return None if not times or None in times else seconds(sum(times))

    def peak(self, resource: str, ring: int = 0) -> Peak:
        """The peak of one instance of a ring, a level or a pool."""
        return _instance(self.peaks, "resource", resource, ring)

    def pool(self, resource: str, ring: int = 0) -> PoolSummary:
        """One instance of a pool."""
        return _instance(self.pools, "pool", resource, ring)

    def view(
        self, names: str | Iterable[str] | None = None, *, contains: str | None = None
    ) -> View:
        """The scopes and counters with a prefix, in a list of names, or that contain some text.

        A prefix is left out of the keys. "tree" and the command's other views give their rows.
        """
        if contains is not None and names is None:
            return self._select(lambda it: it if contains in it else None, f"contains {contains!r}")
        if contains is not None or names is None:
            raise InputError("a view needs one of a prefix, a list of names and `contains`")
        if not isinstance(names, str):
            wanted = dict.fromkeys(names)
            return self._select(lambda it: it if it in wanted else None, f"is in {list(wanted)}")
        if names in self._document["views"]:
            view = self._document["views"][names]
            scopes = self.scopes if names == "name" else None
            return View(scopes, None, copy.deepcopy(view.get("rows", ())), view.get("reason"))
        return self._select(
            lambda it: it[len(names) :] if it.startswith(names) else None, f"starts with {names!r}"
        )

    def _select(self, key_of: Callable[[str], str | None], condition: str) -> View:
        def chosen(named: Mapping[str, T]) -> dict[str, T]:
            return {key: it for name, it in named.items() if (key := key_of(name)) is not None}

        scopes, counters = chosen(self.scopes), chosen(self.counters)
        if scopes or counters:
            return View(scopes, counters)
        reason = self.reason or f"no counter or finished scope has a name that {condition}"
        return View(reason=reason)

    def to_dict(self) -> dict[str, Any]:
        """What `scopestats summary --json` prints, as a new dictionary."""
        document: dict[str, Any] = json.loads(self.to_json())
        return document

    def to_json(self) -> str:
        """What `scopestats summary --json` prints."""
        views = {k: v for k, v in self._document["views"].items() if k not in EXTRA_VIEWS}
        return json.dumps({**self._document, "views": views})

    def to_numpy(self) -> dict[str, Any]:
        """The timings, with an array for each of their fields."""
        return Rows(Timing, self.scopes.values()).to_numpy()

    def to_arrow(self) -> Any:
        """The timings, as a `pyarrow.Table`."""
        return Rows(Timing, self.scopes.values()).to_arrow()

    def __str__(self) -> str:
        return self._text().rstrip("\n")

    def __repr__(self) -> str:
        if self.reason is not None:
            return f"<Summary unavailable: {self.reason}>"
        return (
            f"<Summary of {len(self.scopes)} scopes, {len(self.counters)} counters"
            f" and {len(self.peaks)} resources>"
        )

    def _repr_html_(self) -> str:
        # The command's first paragraph is the run's health.
        return "".join(
            [
                _html.text(str(self).partition("\n\n")[0]),
                _html.peaks(self.peaks),
                *map(_html.holders, self.pools),
                _html.timings(self.scopes),
                _html.counters(self.counters),
            ]
        )


def _instance(rows: Iterable[Instance], kind: str, resource: str, ring: int) -> Instance:
    for row in rows:
        if (row.resource, row.ring) == (resource, ring):
            return row
    raise UnavailableError(f"the run has no figures of a {kind} {resource!r} on ring {ring}")
