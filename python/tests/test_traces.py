"""load, and what a loaded run gives: its summary, its records and its page."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy
import pytest
from analysis_support import CHECKOUT, RINGS, SMALL, commands_with, printed, write_scopes

import scopestats


def test_the_analysis_is_imported_only_when_it_is_used() -> None:
    program = """if True:
        import sys, scopestats
        assert "scopestats._command" not in sys.modules
        assert all(getattr(scopestats, it) and it in dir(scopestats) for it in scopestats.__all__)
        assert not hasattr(scopestats, "lode") and not {"numpy", "pyarrow"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_summary_is_the_commands() -> None:
    summary = scopestats.load(SMALL).summary()
    assert summary.scopes["node:conv"].count == 2
    assert summary.scopes["node:conv"].total_s == 3e-6
    assert summary.counters == {"batch": 8, "kernels": 3}
    assert summary.to_dict() == json.loads(printed("summary", SMALL, "--json"))
    assert f"{summary}\n" == printed("summary", SMALL)


def test_a_summary_has_columns() -> None:
    summary = scopestats.load(RINGS).summary()
    counts = {name: it.count for name, it in summary.scopes.items()}
    table, arrays = summary.to_arrow().to_pydict(), summary.to_numpy()
    assert dict(zip(table["name"], table["count"])) == counts
    assert dict(zip(arrays["name"], arrays["count"])) == counts
    assert summary.pools.to_arrow()["peak"].to_pylist() == [300, 100]
    assert summary.peaks.to_numpy()["value"].max() == 12 << 10


def test_a_block_that_was_profiled_is_a_run() -> None:
    with scopestats.profile(scopestats.Profile.Basic()) as run, scopestats.scope("step"):
        pass
    assert scopestats.histogram(run).count == 1
    assert run._repr_html_().startswith("<iframe")
    write_scopes(os.fspath(run), [10])
    with pytest.raises(scopestats.StateError, match="has changed"):
        scopestats.load(run)

    with scopestats.profile(scopestats.Profile.Off()) as off:
        pass
    assert "profiling was off" in off._repr_html_()
    with pytest.raises(scopestats.UnavailableError, match="profiling was off"):
        scopestats.load(off)


def test_runs_are_merged_and_parts_are_chosen_by_time() -> None:
    write_scopes("a", [10, 20, 30])
    run = scopestats.load("a", scopestats.load(write_scopes("b", [40])))
    assert run.summary().scopes["step"].count == 4
    assert run.summary(start=0.5e-3, end="1.5ms").scopes["step"].total_s == 20e-9
    assert [it["dur"] for it in run.records(start=2e-3) if "dur" in it] == [30]


@pytest.mark.parametrize("name", ["-", "--json", "a b é", os.fsdecode(b"\xff")])
def test_a_path_is_only_a_path_and_stays_where_it_was(name: str) -> None:
    write_scopes(name, [10])
    run = scopestats.load(name)
    os.chdir("..")
    assert len(list(run.records())) == 2


def test_a_trace_that_was_replaced_does_not_pass_for_the_old_one() -> None:
    before = scopestats.load(write_scopes("run", [10]))
    after = scopestats.load(write_scopes("run", [10, 20]))
    assert before.summary().scopes["step"].count == 1
    assert "step" in str(before.summary())
    with pytest.raises(scopestats.StateError, match="run has changed"):
        scopestats.diff(before, after)


def test_records_are_the_same_as_dictionaries_and_as_columns() -> None:
    records = scopestats.load(RINGS).records()
    rows, table, arrays = list(records), records.to_arrow(), records.to_numpy()
    assert next(it["task_id"] for it in rows if it["phase"] == "task") == 2**60 + 1
    for key in ["phase", "name", "task_id", "dur", "heap_end", "_size"]:
        expected = [row.get(key) for row in rows]
        assert table[key].to_pylist() == expected
        assert arrays[key].tolist() == expected
    assert arrays["task_id"].dtype == numpy.uint64
    assert not numpy.ma.isMaskedArray(arrays["phase"])


def test_records_come_from_any_format() -> None:
    compact = scopestats.load(CHECKOUT / "tests/release/format-2/compact").records()
    assert [it["phase"] for it in compact] == compact.to_arrow()["phase"].to_pylist()
    export = scopestats.load(CHECKOUT / "tests/fixtures/aiperf/sub_agents.jsonl").records()
    assert len(list(export)) == export.to_arrow().num_rows > 0
    totals = scopestats.load(CHECKOUT / "tests/release/format-2/totals").records()
    for read in (totals.to_arrow, lambda: list(totals)):
        with pytest.raises(scopestats.UnavailableError, match="summary mode"):
            read()


def test_leaving_a_loop_over_records_ends_the_command() -> None:
    path = write_scopes("long", [10] * 5000).resolve()
    for _ in scopestats.load(path).records():
        assert commands_with(str(path))
        break
    assert not commands_with(str(path))


@pytest.mark.parametrize("package", ["numpy", "pyarrow"])
def test_a_missing_package_is_named(package: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setitem(sys.modules, package, None)
    run = scopestats.load(SMALL)
    assert len(list(run.records())) == 21
    for data in (run.records(), scopestats.histogram(run).frames):
        with pytest.raises(scopestats.UnavailableError, match=f"pip install {package}"):
            data.to_numpy() if package == "numpy" else data.to_arrow()


def test_skipped_lines_are_warned_of_at_the_callers_line() -> None:
    path = write_scopes("torn", [10, 20])
    path.write_text(path.read_text().replace('"ts": 10,', '"ts": ,'))
    with pytest.warns(scopestats.AnalysisWarning, match="line 3|cut short") as caught:
        run = scopestats.load(path)
    assert "line 3" in str(caught[0].message)
    with pytest.warns(scopestats.AnalysisWarning, match="line 3") as later:
        next(iter(run.records()))
    assert {it.filename for it in [*caught, *later]} == {__file__}


def test_lost_records_and_a_cut_are_warned_of() -> None:
    path = write_scopes("run", [10, 20])
    whole = path.read_text()
    path.write_text(whole.replace('"dropped": 0, "total": 4', '"dropped": 7, "total": 11'))
    with pytest.warns(scopestats.AnalysisWarning, match=r"dropped records \(7\)"):
        scopestats.load(path)
    path.write_text("".join(whole.splitlines(keepends=True)[:3]))
    with pytest.warns(scopestats.AnalysisWarning, match="cut short"):
        assert not scopestats.load(path).summary().healthy


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        ("missing", "No such file"),
        (".", "holds no scope_stats"),
        (__file__, "not a scopestats trace"),
        ("a\0b", "null byte"),
        ("", "a run is a path"),
        (["a"], "a run is a path"),
    ],
)
def test_what_is_no_run_is_refused_at_once(run: str, cause: str) -> None:
    with pytest.raises(scopestats.InputError, match=cause):
        scopestats.load(run)


class Tags(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.found: list[tuple[str, dict[str, str | None]]] = []
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.found.append((tag, dict(attrs)))


def test_a_notebook_gets_the_page_in_a_sandbox() -> None:
    run = scopestats.load(SMALL)
    [(tag, attributes)] = Tags(run._repr_html_()).found
    assert (tag, attributes["sandbox"]) == ("iframe", "allow-scripts allow-downloads")
    run.report().save("page.html")
    page = printed("report", SMALL, "-o", "-")
    assert attributes["srcdoc"] == Path("page.html").read_text() == page


def test_a_page_that_is_too_large_gives_way_to_tables(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("scopestats._page.LARGEST_SHOWN", 1000)
    path = write_scopes("run", [10])
    path.write_text(path.read_text().replace("step", "<b>step"))
    shown = scopestats.load(path)._repr_html_()
    assert [tag for tag, _ in Tags(shown).found] == ["p", "pre"]
    assert "&lt;b&gt;step" in shown and ".report(start=" in shown
