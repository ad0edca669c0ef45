"""A typed net on one core, beside the same model written by hand in C and in JavaScript."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from analysis.summary import on_two_cores
from suite import ROOT, Context, Row, Suite
from sweep.library import Sweep

MODEL = ROOT / "../shared/data/petrinaut/models/a_couriers.json"
FRAMES = 300
SETTINGS = {"scenario": "day", "dt": 0.1, "time": 30, "backend": "cpu", "threads": 1}


def against(context: Context, peer: str, command: list[str | Path], runs: int, least: float) -> Row:
    """`least` is the target for the peer's time over ours."""
    runs = 200 if context.smoke else runs
    sweep = Sweep(context.build / "lib/libscopestats.so", runs=runs, **SETTINGS)
    pairs = []
    for _ in range(context.rounds):
        printed = subprocess.run([*command, str(runs)], capture_output=True, check=True).stdout
        theirs, *means = map(float, printed.split())
        pairs.append((sweep.model(MODEL.read_text()), theirs))

    for (name, metric), mean in zip(sweep.result()["metrics"].items(), means, strict=True):
        found = metric["frames"][-1]["mean"]
        # No metric's deviation is above its mean.
        if abs(found - mean) > 7 * mean / runs**0.5:
            raise RuntimeError(f"the mean of {name} is {found}, and in {peer} {mean}")
    times = (f"{median(it) * 1e9 / runs / FRAMES:.1f} ns" for it in zip(*pairs, strict=True))
    ours, other = times
    ratio = median(theirs / own for own, theirs in pairs)
    texts = ours, peer, other, f"{ratio:.2f}x", f"at least {least:.2g}x"
    return Row("Couriers, each run-frame, 1 thread", *texts, ratio >= least)


def memory(context: Context) -> Row:
    def peak_mib(runs: int) -> float:
        settings = SETTINGS | {"runs": runs // 1000 if context.smoke else runs}
        flags = (f"--{key}={value}" for key, value in settings.items())
        program = context.build / "bin/scopestats"
        return on_two_cores(program, "sweep", MODEL, "--json", *flags).peak_mib

    many, few = peak_mib(2_000_000), peak_mib(200_000)
    texts = f"{many:.1f} MiB", "200k runs", f"{few:.1f} MiB", f"{many - few:+.1f} MiB"
    return Row("Couriers, peak memory, 2M runs", *texts, "at most +1 MiB", many - few <= 1)


def measure(context: Context) -> Iterator[Row]:
    if not MODEL.exists():
        yield Row("Couriers", f"needs {MODEL.relative_to(ROOT)}")
        return
    if context.wants("typed c"):
        yield against(context, "C", [context.build / "benches/couriers"], 100_000, 1 / 3)
    if context.wants("typed javascript") and shutil.which("node"):
        yield against(context, "Node", ["node", ROOT / "benches/sweep/couriers.js"], 100_000, 10)
    elif context.wants("typed javascript"):
        yield Row("Couriers against JavaScript", "needs Node")
    if context.wants("typed memory"):
        yield memory(context)


def build(context: Context) -> None:
    context.make("lib/libscopestats.a", "bin/scopestats", "benches/couriers")


SUITE = Suite(build, measure)
