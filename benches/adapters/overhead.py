"""What `scopestats run` adds to a program, beside uftrace and heaptrack."""

import json
import re
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from recorder import subjects
from suite import ROOT, Context, Row, Suite

Command = list[str]

# tinyxml2's helpers for characters, strings, arrays and memory.
EXCLUDED = ["tinyxml2::XMLUtil::", "tinyxml2::DynArray", "tinyxml2::MemPool", "tinyxml2::StrPair::"]
LEAST_DURATION = "10us"
MOST_OF_UFTRACE = 0.5

QUERY = """
    create table t as select value as n, printf('%.*c', value % 200, 'x') as text
        from generate_series(1, {rows});
    create index by_text on t(text, n);
    select count(distinct upper(text) || n) from t;
"""


def run_in(folder: str, command: Command) -> str:
    done = subprocess.run(
        command, cwd=folder, env=subjects.environment(), capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise RuntimeError(f"{command} failed: {done.stderr}")
    return done.stdout


def times(context: Context, command: Command) -> tuple[float, float]:
    """The processor time of all its processes, and the time that it took."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    with tempfile.TemporaryDirectory(dir=context.scratch) as folder:
        before, began = used(), time.perf_counter()
        run_in(folder, command)
        return used() - before, time.perf_counter() - began


def instructions(context: Context, command: Command) -> int:
    """Of all its processes."""
    tool = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--trace-children=yes"]
    with tempfile.TemporaryDirectory(dir=context.scratch) as folder:
        run_in(folder, [*tool, "--cachegrind-out-file=counts.%p", *command])
        texts = [path.read_text() for path in Path(folder).glob("counts.*")]
    return sum(int(re.findall(r"^summary: (\d+)", text, re.MULTILINE)[0]) for text in texts)


def added_times(
    context: Context, title: str, program: Command, ours: Command, peer: Command, most: float | None
) -> Iterator[Row]:
    rounds = [
        [times(context, [*tool, *program]) for tool in ([], ours, peer)]
        for _ in range(context.rounds)
    ]
    for index, what in enumerate(["processor time", "elapsed time"]):
        plain, *traced = (median(it[index] for it in runs) for runs in zip(*rounds, strict=True))
        added = [it - plain for it in traced]
        texts = [f"{it:+.3f} s on {plain:.3f} s" for it in added]
        ratio = added[0] / added[1]
        target = "" if most is None else f"at most {most}x"
        is_met = None if most is None else ratio <= most
        yield Row(f"{title}, {what}", texts[0], peer[0], texts[1], f"{ratio:.2f}x", target, is_met)


def scopestats(context: Context, *words: str) -> Command:
    return [str(context.build / "bin/scopestats"), *words]


def calls_in(context: Context, folder: str) -> int:
    summary = json.loads(run_in(folder, scopestats(context, "summary", ".", "--json")))
    return sum(int(scope["count"]) for scope in summary["scopes"])


def measure_functions(context: Context) -> Iterator[Row]:
    def program(rounds: int) -> Command:
        text = ROOT / "build/tinyxml2/resources/dream.xml"
        return [str(context.build / "benches/tinyxml2"), str(text), str(rounds)]

    ours = scopestats(context, "run", "--functions")
    peer = ["uftrace", "record", "--no-libcall", "--no-event"]
    with tempfile.TemporaryDirectory(dir=context.scratch) as folder:
        run_in(folder, [*ours, "--scope-stats-mode=summary", *program(1)])
        calls = calls_in(context, folder)

    our_filters = [f"--scope-stats-exclude={','.join(f'{it}*' for it in EXCLUDED)}"]
    our_filters += [f"--scope-stats-min-duration={LEAST_DURATION}"]
    peers_filters = [*(f"--notrace=^{it}" for it in EXCLUDED), f"--time-filter={LEAST_DURATION}"]
    for name, flags, peers_flags, rounds in [
        ("filtered", our_filters, peers_filters, 40),
        ("no filter, summary mode", ["--scope-stats-mode=summary"], [], 10),
        ("no filter, compact", ["--scope-stats-format=compact"], [], 10),
        ("no filter, jsonl", [], [], 4),
    ]:
        if not context.wants(f"functions {name}"):
            continue
        title, tools = f"tinyxml2, {name}", ([*ours, *flags], [*peer, *peers_flags])
        most = MOST_OF_UFTRACE if peers_flags else None
        yield from added_times(
            context, title, program(1 if context.smoke else rounds), *tools, most
        )
        if context.smoke:
            return
        # The difference between two lengths leaves out the cost of starting.
        plain, *traced = (
            instructions(context, [*tool, *program(2)])
            - instructions(context, [*tool, *program(1)])
            for tool in ([], *tools)
        )
        own, peers = ((it - plain) / calls for it in traced)
        texts = f"{own:.0f} a call", "uftrace", f"{peers:.0f} a call", f"{own / peers:.2f}x"
        yield Row(f"{title}, instructions", *texts)


def measure_malloc(context: Context) -> Iterator[Row]:
    program = ["sqlite3", ":memory:", QUERY.format(rows=1000 if context.smoke else 300_000)]
    ours, peer = scopestats(context, "run", "--malloc"), ["heaptrack", "--output", "peer"]
    for name, flags in ("jsonl", []), ("summary mode", ["--scope-stats-mode=summary"]):
        if context.wants(f"malloc {name}"):
            yield from added_times(
                context, f"SQLite's heap, {name}", program, ours + flags, peer, 1
            )


def builder(*programs: str) -> Callable[[Context], None]:
    return lambda context: context.make("lib/libscopestats.a", "bin/scopestats", *programs)


FUNCTIONS = Suite(builder("benches/tinyxml2"), measure_functions, is_slow_to_build=True)
MALLOC = Suite(builder(), measure_malloc)
