"""The sweep engine beside numpy and boost-histogram, on either back end."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import boost_histogram as bh
import numpy as np
from numpy.typing import NDArray

from analysis.summary import on_two_cores
from suite import ROOT, Context, Row, Suite
from sweep import peers
from sweep.library import Sweep

FRAMES, BINS, STRIDE = 300, 1024, 1024
FIRST_FRAME_MS = 50
# The trials behind each back end's own first frame. While a GPU compiles its shader, the CPU
# delivers a preview of 8 trials, which must not count as the GPU's.
FIRST_TRIALS = {"cpu": 8, "gpu": 25}


@dataclass(frozen=True)
class Model:
    name: str
    path: Path
    runs: int
    frames: int
    peer: Callable[[int], NDArray[np.intp]]


SIR = Model("SIR", ROOT / "../shared/data/nets/sir.toml", 100_000, 300, peers.sir)
MASS_ACTION = Model(
    "Mass action", ROOT / "examples/sweep/epidemic.toml", 100_000, 2000, peers.mass_action
)


@dataclass(frozen=True)
class Backend:
    name: str
    threads: int
    label: str

    def sweep(self, context: Context, **settings: object) -> Sweep:
        library = context.build / "lib/libscopestats.so"
        return Sweep(library, backend=self.name, threads=self.threads, **settings)

    def row(
        self, name: str, peer: str, work: int, pairs: list[tuple[float, float]], at_least: int
    ) -> Row:
        """`pairs` has our seconds and the peer's. The targets are the CPU back end's."""
        ours, theirs = (f"{median(it) * 1e9 / work:.2f} ns" for it in zip(*pairs, strict=True))
        ratio = median(other / own for own, other in pairs)
        texts = f"{name}, {self.label}", ours, peer, theirs, f"{ratio:.2f}x"
        if self.name == "gpu":
            return Row(*texts)
        return Row(*texts, f"at least {at_least}x", ratio >= at_least)


def against_numpy(context: Context, backend: Backend, model: Model) -> Row:
    if not model.path.exists():
        return Row(model.name, f"needs {model.path.relative_to(ROOT)}")
    runs = 200 if context.smoke else model.runs
    text, sweep = model.path.read_text(), backend.sweep(context, runs=runs)
    sweep.first_frame(text, FIRST_TRIALS[backend.name])
    pairs = []
    for _ in range(context.rounds):
        start = time.perf_counter()
        histogram = model.peer(runs)
        theirs = time.perf_counter() - start
        pairs.append((sweep.model(text), theirs))

    counts = np.repeat(np.arange(len(histogram)), histogram)
    mean = sweep.result()["metrics"]["infected"]["frames"][-1]["mean"]
    if abs(mean - counts.mean()) > 7 * counts.std() / len(counts) ** 0.5:
        raise RuntimeError(f"the sweep's mean is {mean}, and numpy's {counts.mean()}")
    return backend.row(f"{model.name}, each run-frame", "numpy", runs * model.frames, pairs, 5)


def against_boost(context: Context, backend: Backend) -> Row:
    count = 100_000 if context.smoke else 50_000_000
    random = np.random.default_rng(0)
    frames = random.integers(0, FRAMES, count, np.uint32)
    values = random.integers(0, BINS * STRIDE, count, np.uint64)
    # The peer gets its own types, and a window that it need not find.
    columns = frames.astype(np.int32), values.astype(np.float64)
    axes = (
        bh.axis.Integer(0, FRAMES, underflow=False, overflow=False),
        bh.axis.Regular(BINS, 0, BINS * STRIDE, underflow=False, overflow=False),
    )
    sweep, pairs = backend.sweep(context), []
    sweep.samples(frames[:1], values[:1])
    for _ in range(context.rounds):
        start = time.perf_counter()
        histogram = bh.Histogram(*axes, storage=bh.storage.Int64())
        histogram.fill(*columns, threads=backend.threads)
        theirs = time.perf_counter() - start
        pairs.append((sweep.samples(frames, values), theirs))

    found = [frame["bins"] for frame in sweep.result()["metrics"]["value"]["frames"]]
    if found != [np.trim_zeros(row).tolist() for row in np.asarray(histogram)]:
        raise RuntimeError("the sweep and boost-histogram disagree")
    return backend.row("Binning, each sample", "boost-histogram", count, pairs, 2)


def first_frame(context: Context, backend: Backend) -> Row:
    """Each round changes the model's form, so that its shader is compiled afresh."""
    text, sweep = MASS_ACTION.path.read_text(), backend.sweep(context, runs=1_000_000)
    trials = FIRST_TRIALS[backend.name]
    sweep.first_frame(text, trials)
    weights = (time.time_ns() % 10**7 + 2 for _ in range(context.rounds))
    fresh = (text.replace("{ recovered = 1 }", f"{{ recovered = {it} }}") for it in weights)
    ours = 1e3 * median(sweep.first_frame(model, trials) for model in fresh)
    if (found := sweep.result()["backend"]) != backend.name:
        raise RuntimeError(f"the first frame came from the {found}")
    texts = f"First frame, {backend.label}", f"{ours:.1f} ms"
    return Row(*texts, target=f"at most {FIRST_FRAME_MS} ms", met=ours <= FIRST_FRAME_MS)


def memory(context: Context) -> Row:
    def peak_mib(runs: int) -> float:
        flags = "--runs", str(runs // 10_000 if context.smoke else runs), "--backend", "cpu"
        model = ROOT / "examples/sweep/task_window.toml"
        command = context.build / "bin/scopestats", "sweep", model, "--json", *flags
        return on_two_cores(*command).peak_mib

    many, few = peak_mib(10_000_000), peak_mib(1_000_000)
    texts = f"{many:.1f} MiB", "1M runs", f"{few:.1f} MiB", f"{many - few:+.1f} MiB"
    return Row("Peak memory, 10M runs", *texts, "at most +1 MiB", many - few <= 1)


def long_memory(context: Context) -> Row:
    """The peer is an array of 64-bit counts for each frame's window, which the result spans."""
    frames = 600 if context.smoke else 60_000
    with tempfile.NamedTemporaryFile("w", suffix=".toml", dir=context.scratch) as model:
        model.write(MASS_ACTION.path.read_text().replace("dt = 0.02", f"dt = {40 / frames}"))
        model.flush()
        command = context.build / "bin/scopestats", "sweep", model.name, "--backend", "cpu"
        outcome = on_two_cores(*command, "--json", parse=lambda text: text.count(b",") * 8 / 2**20)
    ours, arrays = outcome.peak_mib, outcome.printed
    texts = f"{ours:.1f} MiB", "Its bins as arrays", f"{arrays:.1f} MiB", f"{ours / arrays:.2f}x"
    return Row("Peak memory, 60,000 frames", *texts, "at most 0.25x", ours <= arrays / 4)


def measure(context: Context, backend: Backend, suffix: str) -> Iterator[Row]:
    cases: dict[str, Callable[[], Row]] = {
        "sir": partial(against_numpy, context, backend, SIR),
        "mass action": partial(against_numpy, context, backend, MASS_ACTION),
        "samples": partial(against_boost, context, backend),
        "first frame": partial(first_frame, context, backend),
    }
    return (case() for name, case in cases.items() if context.wants(f"sweep {name} {suffix}"))


def measure_cpu(context: Context) -> Iterator[Row]:
    for threads in sorted({1, len(os.sched_getaffinity(0))}):
        label = f"{threads} thread{'s' * (threads > 1)}"
        yield from measure(context, Backend("cpu", threads, label), f"x{threads}")
    if context.wants("sweep memory"):
        yield memory(context)
    if context.wants("sweep frames"):
        yield long_memory(context)


def measure_gpu(context: Context) -> Iterator[Row]:
    threads = len(os.sched_getaffinity(0))
    probe = Backend("gpu", threads, "").sweep(context, runs=1)
    try:
        probe.model(MASS_ACTION.path.read_text())
    except RuntimeError as error:
        yield Row("GPU back end", f"unavailable: {error}")
        return
    adapter = probe.result()["reason"].partition(": ")[2]
    label = "software GPU" if adapter.endswith("software adapter") else "GPU"
    rows = list(measure(context, Backend("gpu", threads, label), "gpu"))
    yield from [Row("Adapter", adapter), *rows] if rows else []


def build(context: Context) -> None:
    context.make("lib/libscopestats.a", "bin/scopestats")


ON_CPU = Suite(build, measure_cpu)
ON_GPU = Suite(build, measure_gpu)
