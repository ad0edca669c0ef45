"""sweep and histogram."""

from __future__ import annotations

import gzip
import io
import json
import tracemalloc
from pathlib import Path
from typing import Any

import numpy
import pytest
from analysis_support import CAFE, printed, write_scopes

import scopestats

# Each run keeps its start, so a range of starts gives a known distribution.
STILL = """
dt = 1
time = 2
sample = "all"
[parameters]
Start = 3
factor = 1
[places]
n = "Start"
[[transitions]]
outputs = { n = 1 }
rate = 0
[metrics]
n = "n"
scaled = "n * factor"
"""


def test_a_sweep_is_the_commands() -> None:
    result = scopestats.sweep(CAFE, runs=50, seed=7, time=5, set={"baristas": 3})
    words = ["sweep", CAFE, "--runs=50", "--seed=7", "--time=5", "--set=baristas=3"]
    assert result.to_json() + "\n" == printed(*words, "--json")
    assert f"{result}\n" == printed(*words, "-o", "page.html")
    assert result.page.html == Path("page.html").read_text()
    assert result._repr_html_().startswith("<iframe")
    frames = result.to_dict()["metrics"]["served"]["frames"]
    assert result.metrics["served"].to_numpy()["mean"].tolist() == [it["mean"] for it in frames]
    assert result.metrics["served"].to_arrow()["bins"].to_pylist() == [it["bins"] for it in frames]


def test_frames_have_edges_and_quantiles() -> None:
    starts: Any = numpy.array([0.5, 4.5])
    result = scopestats.sweep(
        io.StringIO(STILL), runs=400, range={"Start": starts}, set={"factor": -0.5}
    )
    last = result.metrics["n"][-1]
    assert (last.frame, last.time, last.count) == (2, 2, 400)
    assert last.edges == (1, 2, 3, 4, 5) and last.bins == pytest.approx([100] * 4, abs=2)
    assert (last.min, last.p5, last.p95, last.max) == (1, 1, 4, 4) and last.p50 in (2, 3)
    scaled = result.metrics["scaled"][-1]
    assert (scaled.edges[0], scaled.min, scaled.max) == (-2, -2, -0.5)


def test_a_surface() -> None:
    ranges = {"Start": (1, 3), "factor": (10, 30)}
    result = scopestats.sweep(io.StringIO(STILL), runs=4, range=ranges, surface="scaled", grid=3)
    assert result.surface and not result.metrics
    assert (result.surface.x.parameter, result.surface.y.values) == ("Start", (10, 20, 30))
    assert result.surface.to_numpy().tolist() == [[10, 20, 30], [20, 40, 60], [30, 60, 90]]
    assert result.surface.to_arrow().to_pylist()[1] == {"x": 2, "y": 10, "mean": 20}


def test_a_model_reads_the_same_however_it_was_saved() -> None:
    plain = scopestats.sweep(io.StringIO(STILL), runs=3)
    windows = STILL.replace("\n", "\r\n")
    for saved in (windows.encode("utf-8-sig"), gzip.compress(windows.encode("utf-16"))):
        assert scopestats.sweep(io.BytesIO(saved), runs=3) == plain
    assert scopestats.sweep(io.StringIO(STILL), runs=3, set={"Start": True}) != plain


def test_a_biased_sweep_warns() -> None:
    with pytest.warns(scopestats.AnalysisWarning) as caught:
        result = scopestats.sweep(CAFE, runs=8, time=1, set={"arrival_rate": 50})
    assert "biased" in str(caught[0].message)
    assert (result.bias[0].transition, result.bias[0].rate) == ("arrive", 50)


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        ("missing.toml", {}, "No such file"),
        (STILL, {}, "io.StringIO"),
        (io.StringIO(STILL.replace("n * factor", "n *")), {}, "^line 15"),
        (CAFE, {"runs": 0}, "runs.*from 1"),
        (CAFE, {"set": {"nope": 1}}, "nope"),
        (CAFE, {"set": {"baristas": float("nan")}}, "a number"),
        (CAFE, {"range": {"baristas": 2}}, "not a pair"),
        (CAFE, {"shards": 2}, "needs an `executor`"),
        (3, {}, "cannot read the model"),
    ],
)
def test_a_wrong_sweep_is_refused(model: Any, options: dict[str, Any], cause: str) -> None:
    with pytest.raises(scopestats.InputError, match=cause):
        scopestats.sweep(model, **options)


def test_a_gpu_that_is_not_there_is_unavailable() -> None:
    with pytest.raises(scopestats.UnavailableError):
        scopestats.sweep(CAFE, runs=1, backend="gpu", gpu=4000)


def test_a_histogram_of_a_run_has_exact_quantiles() -> None:
    path = write_scopes("run", [*range(1, 101)])
    result = scopestats.histogram(path, scope="step", frames=2)
    assert result.quantiles and (result.count, result.quantiles.p95) == (100, 95)
    assert [(it.count, it.min, it.max) for it in result.frames] == [(50, 1, 50), (50, 51, 100)]
    words = ["histogram", path, "--of=dur", "--scope=step", "--frames=2", "--json"]
    assert result.to_dict()["metrics"] == json.loads(printed(*words))["metrics"]
    assert result.page and "p95" in str(result)


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("dtype", ["uint64", "int64", "int32", ">u8"])
def test_an_array_is_binned_as_numpy_would(dtype: str, log: bool) -> None:
    random = numpy.random.default_rng(1)
    values, frames = random.integers(0, 10**6, 4000).astype(dtype)[::2], random.integers(0, 3, 2000)
    result = scopestats.histogram(values, frames=frames, bins=64, log=log)
    assert (result.count, len(result.frames), result.quantiles) == (2000, 3, None)
    for it in result.frames:
        assert it.bins == tuple(numpy.histogram(values[frames == it.frame], it.edges)[0])
        assert it.p50 is None


def test_an_array_in_the_librarys_layout_is_not_copied() -> None:
    values, frames = numpy.ones(1 << 20, "int64"), numpy.zeros(1 << 20, "uint32")
    scopestats.histogram([1])
    tracemalloc.start()
    try:
        assert scopestats.histogram(values, frames=frames).count == 1 << 20
        assert tracemalloc.get_traced_memory()[1] < 1 << 19
    finally:
        tracemalloc.stop()


def test_the_ends_of_arrays() -> None:
    top = scopestats.histogram(numpy.array([2**64 - 1], "uint64")).frames
    assert top[0].edges == (2**64 - 1, 2**64)
    assert top.to_arrow().num_rows == len(top.to_numpy()["edges"]) == 1
    assert not scopestats.histogram([]).frames
    durations = scopestats.load(write_scopes("run", [10, 30])).records().to_numpy()["dur"]
    [frame] = scopestats.histogram(durations).frames
    assert (frame.count, frame.mean) == (2, 20)


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        ([1.5], {}, "whole numbers"),
        ([-1], {}, "whole numbers"),
        ([1], {"frames": [2**32]}, "frames must be"),
        ([1], {"frames": [2**32 - 1]}, "GiB"),
        ([1, 2], {"frames": [0]}, "same length"),
        ([[1]], {}, "flat"),
        ([1], {"bins": 1}, "from 2 to 4096"),
        ([1], {"of": "dur"}, "need a run"),
    ],
)
def test_a_wrong_array_is_refused(values: Any, options: dict[str, Any], cause: str) -> None:
    with pytest.raises(scopestats.InputError, match=cause):
        scopestats.histogram(values, **options)
