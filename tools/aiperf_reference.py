"""Generates exports with sub-agents, and writes the lanes and curves that aiperf makes of them.

The timeline's tests hold ours against these files. It needs `pip install aiperf==0.13.0`.
"""

import argparse
import bisect
import importlib
import itertools
import json
import random
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent
REAL = ROOT.parent / "shared/data/aiperf/single_turn_c4.jsonl"
EPOCH_NS = 1_770_000_000_000_000_000
# aiperf holds times as doubles, which near the epoch's are exact at multiples of this.
GRAIN_NS = 256
# Nearer to a step than this, rounding decides which side of it a sample is on.
MARGIN_S = 1e-5


class Generator:
    """Trees of conversations. Without `has_roots` they are linked by parents alone, and untidy."""

    def __init__(self, has_roots: bool) -> None:
        self.random = random.Random(int(has_roots))
        self.has_roots = has_roots
        self.lines: list[Json] = []

    def request(self, metadata: Json, start: float, end: float) -> None:
        draw = self.random
        for key, seconds in (("request_start_ns", start), ("request_end_ns", end)):
            metadata[key] = EPOCH_NS + int(seconds * 1e9) // GRAIN_NS * GRAIN_NS
        tokens = {
            "input_sequence_length": draw.randrange(100, 300) + 80 * metadata["turn_index"],
            "output_sequence_length": draw.choice([1, 16, 64, 200]),
        }
        if draw.random() < 0.3:
            tokens["usage_prompt_cache_read_tokens"] = draw.randrange(200)
        metrics: Json = {name: {"value": n, "unit": "tokens"} for name, n in tokens.items()}
        if draw.random() < 0.9:
            metrics["time_to_first_token"] = {"value": draw.randrange(80, 720) / 4, "unit": "ms"}
        line: Json = {"metadata": metadata, "metrics": metrics}
        fate = draw.random()
        if fate < 0.05:
            metadata["was_cancelled"] = True
        elif fate < 0.1:
            line.update(metrics={}, error={"code": 500, "message": "overloaded"})
        self.lines.append(line)

    def conversation(self, name: str, parent: str | None, start: float) -> None:
        draw, depth = self.random, name.count(".")
        metadata: Json = {"x_correlation_id": name, "agent_depth": depth}
        if parent:
            metadata["parent_correlation_id"] = parent
        if self.has_roots:
            metadata["root_correlation_id"] = name.split(".")[0]
        for turn in range(draw.randint(1, 3)):
            end = start + draw.uniform(0.3, 1.5)
            self.request({**metadata, "turn_index": turn}, start, end)
            if depth < 2 and draw.random() < 0.6 - 0.3 * depth:
                self.conversation(f"{name}.{turn}", name, draw.uniform(start, end))
            may_overlap = depth == 0 and not self.has_roots
            start = end + draw.uniform(-0.25 if may_overlap else 0.01, 0.5)

    def export(self, trees: int) -> str:
        def start() -> float:
            return self.random.uniform(0, 2 * trees**0.75)

        for tree in range(trees):
            self.conversation(f"s{tree}", None, start())
        for orphan in range(2):
            self.conversation(f"absent.{orphan}.0", "absent", start())
        if not self.has_roots:
            for name, parent in itertools.permutations(["cycle.0.0", "cycle.0.1"]):
                self.conversation(name, parent, start())
        self.random.shuffle(self.lines)
        return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in self.lines)


def reference(export: Path) -> Json:
    aiperf: Any = importlib.import_module("aiperf.analysis.swim_lane")
    records = aiperf._load_records(export)
    sessions = aiperf._group_into_sessions(records)
    origin = min(it["metadata"]["request_start_ns"] for it in records)

    places = []
    for lane in aiperf._layout_groups(sessions):
        for member in lane.members:
            for turn, depth in zip(sessions[member.sid], member.depths, strict=True):
                start = turn["metadata"]["request_start_ns"] - origin
                places.append([lane.slot, member.row0 + depth, start])

    concurrency = aiperf._concurrency_curves(sessions, len(records), float(origin))
    prefill, decode, _ = aiperf._throughput_curves(sessions, float(origin))
    new_input = {name: aiperf._session_new_isls(turns) for name, turns in sessions.items()}
    curves = {
        "Concurrency/active": concurrency[:2],
        "Concurrency/idle": concurrency[2:],
        "Prefill throughput/input": prefill,
        "Decode throughput/output": decode,
        "Tokens in flight/all": aiperf._tokens_in_flight_curve(sessions, float(origin)),
        "Tokens in flight/new input": aiperf._new_isl_curve(sessions, new_input, float(origin)),
    }
    edges = sorted({float(time) for times, _ in curves.values() for time in times})
    samples = [(a + b) / 2 for a, b in itertools.pairwise(edges) if b - a > 2 * MARGIN_S]
    # Where a conversation's turns overlap, aiperf takes each of them off the idle count.
    if any(aiperf._turn_depths(turns)[1] > 1 for turns in sessions.values()):
        del curves["Concurrency/idle"]

    def sampled(times: Any, values: Any) -> list[float]:
        steps = (bisect.bisect_right(times, time) for time in samples)
        return [round(float(values[step - 1]), 2) if step else 0 for step in steps]

    band = zip(*aiperf._latency_band(sessions, float(origin)), strict=True)
    return {
        "lane_row_start": sorted(places),
        "samples_us": [round(time * 1e6) for time in samples],
        "band_s_p50_p99": list(band),
        **{name: sampled(*curve) for name, curve in curves.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=ROOT / "tests/fixtures/aiperf")
    parser.add_argument("--trees", type=int, default=5, help="in each generated export")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    exports = [REAL]
    for name, has_roots in (("sub_agents", True), ("parents_only", False)):
        exports.append(arguments.folder / f"{name}.jsonl")
        exports[-1].write_text(Generator(has_roots).export(arguments.trees))
    for export in exports:
        fields = reference(export).items()
        lines = [f'"{key}":{json.dumps(value, separators=(",", ":"))}' for key, value in fields]
        text = "{\n" + ",\n".join(lines) + "\n}\n"
        (arguments.folder / f"{export.stem}.aiperf.json").write_text(text)


if __name__ == "__main__":
    main()
