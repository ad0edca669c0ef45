"""What recording adds to a whole process, in processor time and in instructions."""

import json
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median

from case_study.turns import Turns
from recorder import subjects
from recorder.volume import plain_write_seconds
from suite import Context, Row

MOST_OF_BASELINE = 0.5
IDLE_S = 5


@dataclass(frozen=True)
class Launch:
    """How to start one run of a program."""

    command: list[str]
    """The program, after any tool that it runs under."""
    is_traced: bool
    is_counted: bool
    """It runs under valgrind, and should do less."""
    out: Path
    settings: dict[str, str] = field(default_factory=dict)
    """The recorder's variables."""
    turn: Callable[[float], AbstractContextManager[object]] = nullcontext
    """The programs of a round take turns. The argument is this turn's share of the work."""


@dataclass(frozen=True)
class Variant:
    """A way to record."""

    name: str = "jsonl"
    settings: dict[str, str] = field(default_factory=dict)
    most_added: float | None = None
    """The target, as a share of the unmodified program's processor time."""
    program: str = "hooked"


JSONL = Variant()


Run = Callable[[Launch], float]
"""Returns the process's user and system time, in seconds."""


def build(context: Context, name: str) -> None:
    context.make(f"benches/{name}-plain", f"benches/{name}-hooked")
    if context.baseline:
        context.make(f"benches/baseline/{name}-hooked", AGAINST=str(context.baseline))


def trace_in(out: Path) -> Path:
    [trace] = subjects.traces_in(out)
    return trace


def records_in(out: Path) -> int:
    with trace_in(out).open("rb") as lines:
        meta = json.loads(lines.readline())
    if meta["dropped"] or not meta["complete"]:
        raise RuntimeError("the trace is not whole")
    return int(meta["total"])


def once(
    context: Context,
    run: Run,
    is_counted: bool,
    variant: Variant,
    most_bytes: int,
    turns: Turns,
    program: str,
) -> tuple[float, int]:
    """The seconds or the instructions of one run, and its records."""
    is_traced = program.endswith("hooked")

    @contextmanager
    def turn(share: float) -> Iterator[None]:
        with turns.take():
            # A virtual machine hands idle pages back to its host, and is slow to touch them again.
            if share * most_bytes > 0 and not (is_counted or context.cold):
                plain_write_seconds(context, int(share * most_bytes))
            yield

    with tempfile.TemporaryDirectory(dir=context.scratch) as out:
        counts = Path(out, "counts")
        tool = ["valgrind", "--quiet", "--tool=cachegrind", "--cache-sim=no"]
        command = (
            [*tool, f"--log-file={out}/log", f"--cachegrind-out-file={counts}"]
            if is_counted
            else []
        )
        command.append(str(context.build / "benches" / program))
        used = run(Launch(command, is_traced, is_counted, Path(out), variant.settings, turn))
        if is_counted:
            used = int(re.findall(r"^summary: (\d+)", counts.read_text(), re.MULTILINE)[0])
        return used, records_in(Path(out)) if is_traced else 0


def rows(
    context: Context, title: str, name: str, run: Run, most_bytes: int, variant: Variant = JSONL
) -> Iterator[Row]:
    """`name` is that of the programs, and `most_bytes` is the size of a timed run's trace."""
    programs = [f"{name}-plain", f"{name}-{variant.program}"]
    has_baseline = context.baseline is not None and variant == JSONL
    programs += [f"baseline/{name}-hooked"] if has_baseline else []
    for is_counted in (False,) if context.smoke else (False, True):
        runs: dict[str, list[tuple[float, int]]] = {program: [] for program in programs}
        for round_ in range(1 if is_counted else context.rounds):
            if context.cold and not is_counted:
                time.sleep(IDLE_S)
            order = programs[::-1] if round_ % 2 else programs
            measure = partial(once, context, run, is_counted, variant, most_bytes, Turns())
            with ThreadPoolExecutor(len(programs)) as pool:
                for program, outcome in zip(order, pool.map(measure, order), strict=True):
                    runs[program].append(outcome)
        plain = [used for used, _ in runs.pop(programs[0])]
        added, texts = [], []
        for traced in runs.values():
            extra = median(used - it for (used, _), it in zip(traced, plain, strict=True))
            each = extra / median(records for _, records in traced)
            added.append(extra)
            amount = f"{each:.0f}" if is_counted else f"{each * 1e9:.0f} ns"
            texts.append(f"{extra / median(plain):+.1%}, {amount} a record")
        what = "instructions" if is_counted else "processor time"
        label = f"{title}, {variant.name} adds {what}"
        if has_baseline:
            ratio = added[0] / added[1] if added[1] > 0 else None
            verdict = (
                ("within the noise", "", None)
                if ratio is None
                else (f"{ratio:.2f}x", f"at most {MOST_OF_BASELINE}x", ratio <= MOST_OF_BASELINE)
            )
            yield Row(label, texts[0], "The baseline", texts[1], *verdict)
        else:
            whole = f"{median(plain) / 1e6:,.0f}M" if is_counted else f"{median(plain):.3f} s"
            most = None if is_counted else variant.most_added
            target = "" if most is None else f"at most {most:+.0%}"
            is_met = None if most is None else added[0] <= most * median(plain)
            yield Row(label, texts[0], "Unmodified", whole, target=target, met=is_met)
