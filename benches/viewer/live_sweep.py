"""How soon the live page of a model answers a slider, in a browser."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from analysis.summary import on_two_cores
from suite import ROOT, Context, Row, Suite

MOVES = 11
SLIDERS = "--range", "contact_rate=0.2..1", "--range", "recovery_rate=0.05..0.3"


def row(name: str, times: list[float], most_ms: int) -> Row:
    ours = f"{median(times):.0f} ms, at worst {max(times):.0f} ms"
    target = f"at most {most_ms:,} ms"
    return Row(f"Live epidemic, {name}", ours, target=target, met=max(times) <= most_ms)


def build(context: Context) -> None:
    context.make("bin/scopestats")


def measure(context: Context) -> Iterator[Row]:
    if not context.wants("live sweep"):
        return
    script, program = Path(__file__).with_name("sliders.js"), context.build / "bin/scopestats"
    moves, size = (1, ["--runs", "8", "--time", "1"]) if context.smoke else (MOVES, [])
    model = ROOT / "examples/sweep/epidemic.toml"
    times = on_two_cores("node", script, program, str(moves), model, *SLIDERS, *size).printed
    yield row("first picture after a move", [it["first"] for it in times["fresh"]], 100)
    yield row("10,000 runs after a move", [it["last"] for it in times["fresh"]], 1000)
    yield row("first picture after going back", [it["first"] for it in times["cached"]], 100)


SUITE = Suite(build, measure)
