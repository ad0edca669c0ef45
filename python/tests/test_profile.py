"""Turning profiling on and off, and the summary that it gives."""

from __future__ import annotations

import contextlib
import json
import pickle
import subprocess
import threading
import warnings
from concurrent.futures import Future, ThreadPoolExecutor
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

import pytest
from recorded import TIMEOUT_S, lines_of, outline, python, record

import scopestats
from scopestats import Profile, Summary, _core, scope
from scopestats._paths import COMMAND


def work() -> None:
    with scope("step"):
        for name in ("node:conv", "node:conv", "node:solve", "field_solve"):
            with scope(name):
                scopestats.count("node:kernels")


def summary_of_work(**settings: str) -> Summary:
    with record(**settings) as run:
        work()
    return run.summary()


@pytest.mark.parametrize("level", [None, Profile(), Profile.Off()])
def test_profiling_is_off_by_default_and_the_summary_says_so(level: Profile | None) -> None:
    with scopestats.profile(level) as run:
        work()
        assert not scopestats.enabled()
    summary = run.summary()
    assert (bool(summary), summary.total_s, summary.scopes, run.path) == (False, None, {}, None)
    assert not summary.view("node:")
    assert summary.view("node:").reason == summary.reason == "profiling was off"
    assert "profiling was off" in str(summary)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("variable", "value", "level"),
    [
        ("SCOPESTATS", " Basic ", Profile.Basic()),
        ("SCOPESTATS", "1", Profile.Advanced()),
        ("SCOPESTATS_FILTER", "step", Profile.Advanced()),
        ("SCOPESTATS", "off", Profile.Off()),
        ("SCOPESTATS_LEVEL", "basic", Profile.Off()),
    ],
)
def test_the_environment_chooses_the_level(
    variable: str, value: str, level: Profile, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv(variable, value)
    assert Profile.from_env() == level
    assert Profile.from_env(Profile.Basic()) == (level or Profile.Basic())
    with scopestats.profile() as run:
        work()
    assert ("step" in run.summary().scopes) == bool(level)
    assert "step" in summary_of_work().scopes


def test_standby_starts_a_run_whose_hooks_are_off(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("SCOPESTATS", "standby")
    with scopestats.profile() as run:
        work()
    assert outline(lines_of(run)) == ""


def test_each_failure_has_its_kind(monkeypatch: pytest.MonkeyPatch) -> None:
    Path("file").touch()
    cases: list[tuple[dict[str, Any], type[Exception], str]] = [
        ({"ring_size": "1"}, scopestats.InputError, "between 4K and 1G"),
        ({"ring_sise": "1M"}, scopestats.InputError, '^"ring_sise" is not an option'),
        ({"out": "a\0b"}, scopestats.InputError, "NUL"),
        ({"out": Path("file/below")}, scopestats.SystemCallError, "file/below"),
    ]
    for settings, kind, text in cases:
        with pytest.raises(kind, match=text), record(**settings):
            pass
        assert not scopestats.enabled()
    with pytest.raises(TypeError, match=r"Profile\.Basic"):
        scopestats.profile("basic")  # type: ignore[arg-type]
    with record() as run, pytest.raises(scopestats.StateError), run:
        pass
    with pytest.raises(scopestats.UnavailableError, match="'nothing'"):
        run.summary().peak("nothing")
    monkeypatch.setenv("SCOPESTATS", "maybe")
    with pytest.raises(scopestats.InputError, match="maybe"):
        Profile.from_env()


@pytest.mark.parametrize(
    "settings", [{}, {"mode": "summary"}, {"mode": "flight"}, {"format": "compact"}]
)
def test_the_summary_is_live_inside_and_frozen_after(settings: dict[str, str]) -> None:
    with pytest.raises(KeyError), record(**settings) as run:
        work()
        early = run.summary()
        work()
        assert (early.scopes["step"].count, run.summary().scopes["step"].count) == (1, 2)
        raise KeyError
    assert not scopestats.enabled()
    summary_of_work()
    summary = run.summary()
    assert (summary.scopes["node:conv"].count, summary.counters["node:kernels"]) == (4, 8)
    assert summary.total_s == pytest.approx(summary.scopes["step"].total_s)
    assert summary.healthy
    assert pickle.loads(pickle.dumps(summary)).to_dict() == summary.to_dict()


def test_the_summary_is_that_of_the_command() -> None:
    with record() as run:
        work()
    printed = subprocess.check_output([COMMAND, "summary", str(run.path), "--json"])
    ours, theirs = json.loads(run.summary().to_json()), json.loads(printed)
    for key in ("scopes", "counters", "views"):
        assert ours[key] == theirs[key]
    assert str(run.summary()).startswith("Health: healthy")
    assert "node:conv" in str(run.summary())


def test_a_trigger_writes_flight_modes_history() -> None:
    with record(mode="flight") as run:
        work()
        scopestats.trigger("by hand")
    assert [it["reason"] for it in run.summary().to_dict()["triggers"]] == ["by hand"]


def test_views_by_prefix_substring_list_and_name() -> None:
    summary = summary_of_work()
    nodes = summary.view("node:")
    assert (set(nodes), nodes["conv"].count, nodes.reason) == ({"conv", "solve"}, 2, None)
    assert nodes.counters == {"kernels": 4}
    assert set(summary.view(contains="solve")) == {"node:solve", "field_solve"}
    assert set(summary.view(["step", "absent"])) == {"step"}
    assert summary.view(["node:kernels"])
    assert summary.view("tree").rows[0]["name"] == "step"
    for view, reason in [
        (summary.view("brick:"), "starts with 'brick:'"),
        (summary.view(contains="brick"), "contains 'brick'"),
        (summary.view(["brick"]), "is in ['brick']"),
        (summary.view("task"), "no tasks"),
    ]:
        assert not view
        assert reason in str(view.reason)


def test_a_run_without_a_clock_has_counts_and_no_times() -> None:
    summary = summary_of_work(clock="none")
    assert (summary.scopes["step"].count, summary.scopes["step"].mean_s) == (1, None)
    assert summary.total_s is None
    assert "clock none" in str(summary.view("timing").reason)


def test_a_notebook_gets_tables_in_which_names_stay_text() -> None:
    name = "<img src=x onerror=alert(1)>&amp;"
    pool = scopestats.Pool("shown")
    with record() as run, scope(name):
        pool.alloc(1, 1234)
        scopestats.count(name)
    for shown, tables, mentions in [(run.summary(), 5, 4), (run.summary().view([name]), 2, 2)]:
        tags: list[str] = []
        texts: list[str] = []

        class Parser(HTMLParser):
            def handle_starttag(self, tag: str, _: object, tags: list[str] = tags) -> None:
                tags.append(tag)

            def handle_data(self, data: str, texts: list[str] = texts) -> None:
                texts.append(data)

        Parser().feed(shown._repr_html_())  # type: ignore[attr-defined]
        assert (tags.count("table"), texts.count(name), "img" in tags) == (tables, mentions, False)


def test_an_inner_block_joins_the_run_that_is_on() -> None:
    with record() as outer:
        with pytest.warns(RuntimeWarning, match="on already"), record() as inner:
            work()
        work()
    assert inner.path == outer.path
    assert [it.summary().scopes["step"].count for it in (inner, outer)] == [1, 2]


def test_a_block_never_takes_the_figures_of_the_next_run(monkeypatch: pytest.MonkeyPatch) -> None:
    def next_block() -> None:
        with record(out="next"):
            has_begun.set()
            assert has_ended.wait(TIMEOUT_S)

    def stop_and_give_way() -> None:
        monkeypatch.setattr(_core, "stop", stop)
        stop()
        later.append(thread.submit(next_block))
        assert not has_begun.wait(0.1)

    has_begun, has_ended, stop = threading.Event(), threading.Event(), _core.stop
    later: list[Future[None]] = []
    with ThreadPoolExecutor(1) as thread:
        try:
            with record() as run:
                work()
                monkeypatch.setattr(_core, "stop", stop_and_give_way)
        finally:
            has_ended.set()
    later[0].result()
    assert run.summary().scopes["step"].count == 1


def test_nor_does_one_that_outlasts_the_run_that_it_joined() -> None:
    with contextlib.ExitStack() as stack:
        with record(), pytest.warns(RuntimeWarning, match="on already"):
            joined = stack.enter_context(record())
        with record():
            work()
            assert "another has begun" in str(joined.summary().reason)


def test_a_folder_with_reruns_of_a_block_is_read_with_a_warning() -> None:
    for _ in range(2):
        with record(out="cell") as run:
            work()
    with pytest.warns(scopestats.AnalysisWarning, match="several runs of one process"):
        assert scopestats.load("cell").summary().scopes["step"].count == 2
    with pytest.warns(scopestats.AnalysisWarning, match="several runs of one process"):
        scopestats.diff("cell", run)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert scopestats.load(run).summary().scopes["step"].count == 1


def test_a_recording_prints_as_its_state() -> None:
    with record() as run:
        assert repr(run) == f"<Recording into {run.path}>"
    assert repr(run) == f"<Recording in {run.path}>"
    with scopestats.profile() as off:
        assert repr(off) == "<Recording with no trace: profiling was off>"


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_each_worker_process_has_a_run_of_its_own(method: str) -> None:
    Path("worker.py").write_text("""
import scopestats
def work(n):
    assert not scopestats.enabled()
    with scopestats.profile(scopestats.Profile.Basic()) as run:
        scopestats.count("items", n)
    return run.summary()
""")
    code = """
        import multiprocessing, sys, scopestats, worker
        with scopestats.profile(scopestats.Profile.Basic()) as run, scopestats.scope("parent"):
            with multiprocessing.get_context(sys.argv[1]).Pool(2) as workers:
                print([it.counters["items"] for it in workers.map(worker.work, [1, 2, 3])])
        print(list(run.summary().scopes), run.summary().counters, run.summary().healthy)
    """
    assert python(code, method).stdout == "[1, 2, 3]\n['parent'] {} True\n"


def test_hooks_can_be_sent_to_a_worker_with_the_function_that_uses_them() -> None:
    sender = """
        import cloudpickle, scopestats
        heap, kept = scopestats.Pool("heap", capacity=8), scopestats.scope("kept")
        @scopestats.scope
        def job():
            with kept:
                heap.alloc(1, 4)
        open("job", "wb").write(cloudpickle.dumps(job))
    """
    worker = """
        import pickle, scopestats
        with scopestats.profile(scopestats.Profile.Basic()) as run:
            pickle.load(open("job", "rb"))()
        scopes = run.summary().scopes
        print(scopes["job"].site, scopes["kept"].count, run.summary().peak("heap").capacity)
    """
    python(sender)
    assert python(worker).stdout == "<string>:4 1 8\n"


def test_a_forked_child_may_leave_its_parents_blocks() -> None:
    done = python("""
        import os, scopestats
        with scopestats.profile(scopestats.Profile.Basic()) as run, scopestats.scope("both"):
            if os.fork():
                assert os.wait()[1] == 0
        print(run.summary().reason or run.summary().scopes["both"].count)
    """)
    assert done.stdout == "the run belongs to the process that forked this one\n1\n"


def test_the_interpreter_may_exit_inside_a_block_while_a_thread_records() -> None:
    python("""
        import threading, time, scopestats
        def spin():
            while True:
                with scopestats.scope("spin"):
                    has_begun.set()
                    time.sleep(0.001)
        has_begun = threading.Event()
        scopestats.profile(scopestats.Profile.Basic()).__enter__()
        threading.Thread(target=spin, daemon=True).start()
        has_begun.wait()
    """)
    with Path("scope_stats/scope_stats.jsonl").open() as trace:
        header = json.loads(trace.readline())
    assert (header["complete"], header["total"] > 0) == (True, True)
