"""Sizes spdlog's queue from five recordings, and then really runs it at those sizes."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from recorder import subjects
from suite import Context, Row, Suite

RECORDINGS, RERUNS, MUST_HOLD = 5, 20, 19
BURSTS = 50
# The first is spdlog's default.
RECORDED_SIZES = [1 << 13, 1 << 16]
# The four producers log 800 messages in a burst.
SMALL_SIZES = [64, 128, 256, 512]
MOST_ERROR = 0.1


def has_held(figures: subjects.Figures) -> bool:
    return figures["lost"] + figures["waits"] == 0


@dataclass(frozen=True)
class Logger:
    context: Context
    policy: str

    def run(self, size: int, *flags: str) -> subjects.Figures:
        bursts = 2 if self.context.smoke else BURSTS
        arguments = [self.policy, str(size), str(bursts), str(self.context.scratch / "spdlog.log")]
        program = self.context.build / "benches/spdlog-bursts"
        return subjects.run(program, [*arguments, *flags], subjects.environment())

    def reruns(self, size: int) -> list[subjects.Figures]:
        return [self.run(size) for _ in range(1 if self.context.smoke else RERUNS)]

    def capacity(self) -> tuple[Any, dict[int, list[subjects.Figures]]]:
        """Also runs the small sizes, between the recordings, since a machine's pace drifts."""
        with tempfile.TemporaryDirectory(dir=self.context.scratch) as out:
            # If one is full, all are made again, since leaving it out would hide the spread.
            for size in RECORDED_SIZES:
                flags = "--enable-scope-stats", "--scope-stats-out"
                runs = [str(Path(out, f"{size}-{index}")) for index in range(RECORDINGS)]
                small: dict[int, list[subjects.Figures]] = {it: [] for it in SMALL_SIZES}
                recorded = []
                for run in runs:
                    recorded.append(self.run(size, *flags, run))
                    for it in SMALL_SIZES * (1 if self.context.smoke else RERUNS // RECORDINGS):
                        small[it].append(self.run(it))
                if all(map(has_held, recorded)):
                    break
            command = [str(self.context.build / "bin/scopestats"), "capacity", "--json", *runs]
            sizes = ",".join(map(str, SMALL_SIZES))
            return json.loads(subprocess.check_output([*command, "--sizes", sizes])), small


def holds(logger: Logger, title: str, size: int, target: int | None = None) -> Row:
    reruns = logger.reruns(size)
    held = sum(map(has_held, reruns))
    verdict = (f"{target} of {RERUNS}", held >= target) if target else ("", None)
    name, real = f"spdlog, {logger.policy}, {title}", f"{held} of {len(reruns)} never full"
    return Row(name, f"{size:,} messages", "Real runs", real, "", *verdict)


def at_small_size(logger: Logger, answer: Any, size: int, small: list[subjects.Figures]) -> Row:
    key = "waited_ns" if logger.policy == "block" else "lost"
    runs = answer["resources"]
    predicted = median(it[key] for run in runs for it in run["sizes"] if it["size"] == size)
    reruns = [it[key] for it in small]

    def text(figure: float) -> str:
        return f"{figure:,.0f}" if key == "lost" else f"{figure / 1e6:,.0f} ms"

    real = median(reruns)
    error = predicted / real - 1 if real else float(predicted > 0)
    name = f"spdlog, {logger.policy}, {'lost' if key == 'lost' else 'waited'} at {size}"
    theirs = f"{text(real)} ({text(min(reruns))} to {text(max(reruns))})"
    texts = f"{text(predicted)} predicted", "Real runs", theirs, f"{error:+.0%}"
    if key == "lost":
        return Row(name, *texts, "within 10%", abs(error) <= MOST_ERROR)
    return Row(name, *texts)


def build(context: Context) -> None:
    context.make("bin/scopestats", "benches/spdlog-bursts")


def measure(context: Context) -> Iterator[Row]:
    for policy in "overrun_oldest", "block":
        if not context.wants(f"spdlog {policy}"):
            continue
        logger = Logger(context, policy)
        answer, small = logger.capacity()
        advice = answer["advice"][-1]
        if advice["recommended"] is None:
            raise RuntimeError(f"there is no advice: {answer['resources'][0]['reason']}")
        yield from (at_small_size(logger, answer, size, small[size]) for size in SMALL_SIZES)
        least, most = advice["spread"]["min"], advice["spread"]["max"]
        yield holds(logger, "at the advice", advice["recommended"], MUST_HOLD)
        yield holds(logger, "at the minimum of all five runs", most)
        yield holds(logger, "just below that", most - 1)
        yield holds(logger, "just below the least that a run needed", least - 1)


SUITE = Suite(build, measure, is_slow_to_build=True)
