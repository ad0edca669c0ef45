"""A sweep's shards on threads, processes and a Dask cluster."""

from __future__ import annotations

import io
import multiprocessing
import os
import shutil
import signal
from collections.abc import Callable
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import pytest
from analysis_support import CAFE

import scopestats

OPTIONS: dict[str, Any] = {"runs": 203, "seed": 5, "time": 4, "range": {"arrival_rate": (0.5, 2)}}


def assert_is_the_whole(merged: scopestats.Sweep, **options: Any) -> None:
    whole = scopestats.sweep(CAFE, **{**OPTIONS, **options})
    assert merged.metrics["share_lost"] and merged == whole
    assert merged.to_json() == whole.to_json()


def test_threads() -> None:
    shares: list[float | None] = []
    with ThreadPoolExecutor(3) as pool:
        merged = scopestats.sweep(
            CAFE, **OPTIONS, executor=pool, shards=4, progress=lambda _, it: shares.append(it)
        )
    assert_is_the_whole(merged)
    assert shares == [0, 0.25, 0.5, 0.75, 1]
    assert merged != scopestats.sweep(CAFE, **{**OPTIONS, "seed": 6})


def test_more_shards_than_runs() -> None:
    with ThreadPoolExecutor(2) as pool:
        merged = scopestats.sweep(CAFE, **{**OPTIONS, "runs": 3}, executor=pool)
    assert_is_the_whole(merged, runs=3)


def test_processes_return_results_warnings_and_errors() -> None:
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert_is_the_whole(scopestats.sweep(CAFE, **OPTIONS, executor=pool, shards=3))
        with pytest.warns(scopestats.AnalysisWarning) as caught:
            fast = {"arrival_rate": 50}
            scopestats.sweep(CAFE, runs=8, time=1, set=fast, executor=pool, shards=3)
        assert sum('for "arrive"' in str(it.message) for it in caught) == 1
        with pytest.raises(scopestats.InputError, match="line 1"):
            scopestats.sweep(io.StringIO("dt = ="), executor=pool, shards=2)
        with pytest.raises(scopestats.InputError, match="surface"):
            scopestats.sweep(CAFE, surface="served", executor=pool, shards=2)
        with pytest.raises(scopestats.InputError, match="shards"):
            scopestats.sweep(CAFE, executor=pool, shards=0)


class Killing(Executor):
    """Has the worker that first does the third shard killed before it can hand that back."""

    def __init__(self, inner: Executor, model: Path, attempts: Path) -> None:
        self.inner, self.model, self.attempts = inner, model, attempts
        self.futures: list[Future[Any]] = []

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        # No worker can read the model's file.
        self.model.unlink(missing_ok=True)
        attempts = self.attempts

        def die_once(*args: Any) -> Any:
            result = fn(*args)
            with attempts.open("a") as file:
                print(os.getpid(), file=file)
            if len(attempts.read_text().split()) == 1:
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        if len(self.futures) == 2:
            # Nothing else is on its way at the kill, so each run of the test goes alike.
            assert not wait(self.futures, 120).not_done
            future = self.inner.submit(die_once, *args)
            assert not wait([future], 120).not_done
        else:
            future = self.inner.submit(fn, *args)
        self.futures.append(future)
        return future


def test_a_dask_cluster_that_loses_a_worker(tmp_path: Path) -> None:
    distributed = pytest.importorskip("distributed")
    model, attempts = Path(shutil.copy(CAFE, tmp_path)), tmp_path / "attempts"
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        memory_limit=0,
        host="127.0.0.1",
        dashboard_address=None,
        # Its server of health checks has no switch.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path),
    )
    with cluster, distributed.Client(cluster, timeout=120) as client:
        executor = Killing(client.get_executor(), model, attempts)
        merged = scopestats.sweep(model, **OPTIONS, executor=executor, shards=8)
        # So that no worker is still starting when the cluster closes.
        client.wait_for_workers(2, timeout=120)
    assert len(set(attempts.read_text().split())) == 2
    assert_is_the_whole(merged)
