"""The compact format beside jsonl: its size, its cost to write, and the time to read it."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from subprocess import DEVNULL, run

from analysis.summary import on_two_cores, recorded
from case_study import cost, redis, zstd
from recorder import subjects, volume
from suite import Context, Row, Suite

FORMATS = "compact", "jsonl"
COMPACT = cost.Variant("compact", {"SCOPESTATS_FORMAT": "compact"}, most_added=0.05)
LINE_1_BYTES = 28 << 10
MOST_BARE_BYTES, MOST_BYTES_WITH_VALUES = 8, 24
READERS = {
    "summary": "summary --json",
    "capacity": "capacity --json",
    "histogram": "histogram --of dur --json",
    "report": "report -o /dev/null",
    "export to Perfetto": "export --format perfetto -o /dev/null",
    "export to Parquet": "export --format parquet -o /dev/null",
    "export to jsonl": "export --format jsonl -o /dev/null",
}

Record = Callable[[Path, dict[str, str]], object]
"""Records a program into a folder, with these variables."""


def size(context: Context, title: str, record: Record, most: int) -> Row:
    each = []
    for name in FORMATS:
        with tempfile.TemporaryDirectory(dir=context.scratch) as out:
            record(Path(out), {"SCOPESTATS_FORMAT": name})
            stored = cost.trace_in(Path(out)).stat().st_size - LINE_1_BYTES
            each.append(stored / cost.records_in(Path(out)))
    ours, theirs = (f"{it:.1f} bytes a record" for it in each)
    ratio = f"{each[0] / each[1]:.3f}x"
    return Row(f"Size, {title}", ours, "jsonl", theirs, ratio, f"at most {most}", each[0] <= most)


def program(*command: str | Path) -> Record:
    def record(out: Path, settings: dict[str, str]) -> None:
        env = subjects.environment(SCOPESTATS_TASK="1", SCOPESTATS_OUT=str(out), **settings)
        run(command, env=env, stdout=DEVNULL, check=True)

    return record


def sizes(context: Context) -> Iterator[Row]:
    runtime = program(context.build / "examples/runtime", "--requests", "200")
    yield size(context, "the example runtime", runtime, MOST_BYTES_WITH_VALUES)
    for block in zstd.USUAL_BLOCK, zstd.SMALLEST_BLOCK:
        record = program(context.build / "benches/zstd-hooked", zstd.input_file(), "1", str(block))
        yield size(context, f"zstd with {block >> 10}K blocks", record, MOST_BARE_BYTES)


def flood(context: Context, case: str, records: int, name: str) -> subjects.Figures:
    volume.warm_page_cache(context, records if name == "jsonl" else records // 20)
    arguments = [case, "flood", str(records // 2)]
    settings = {"SCOPESTATS": "1", "SCOPESTATS_FORMAT": name}
    return subjects.run_scopestats(context, context.build / volume.PROGRAM, arguments, settings)


def collector(context: Context, records: int) -> Iterator[Row]:
    for case, title in ("pair", "no values"), ("values", "7 values"):
        rounds = [
            [flood(context, case, records, name)["other_threads_s"] for name in FORMATS]
            for _ in range(context.rounds)
        ]
        ours, theirs = (
            f"{median(seconds) / records * 1e9:.1f} ns a record"
            for seconds in zip(*rounds, strict=True)
        )
        ratio = median(own / other for own, other in rounds)
        verdict = f"{ratio:.2f}x", "at most 0.33x", ratio <= 1 / 3
        yield Row(f"Collector's processor time, {title}", ours, "jsonl", theirs, *verdict)


def sustained(context: Context, records: int) -> Iterator[Row]:
    rounds = []
    with subjects.lttng_daemon(context) as lttng:
        for _ in range(context.rounds):
            own = flood(context, "values", records, "compact")["seconds"]
            volume.warm_page_cache(context, records)
            rounds.append((own, lttng.run_on(volume.flood_arguments(records))["seconds"]))
    ours, theirs = (
        f"{records / median(seconds) / 1e6:.2f}M records/s" for seconds in zip(*rounds, strict=True)
    )
    ratio = median(other / own for own, other in rounds)
    verdict = f"{ratio:.2f}x", "at least 3x", ratio >= 3
    yield Row("Sustained, 7 values, compact", ours, "LTTng-UST, binary", theirs, *verdict)


def reading(context: Context, records: int) -> Iterator[Row]:
    def seconds(command: str, trace: Path) -> float:
        cli = context.build / "bin/scopestats"
        return on_two_cores(cli, *command.split(), trace, parse=len).seconds

    with ExitStack() as stack:
        traces = [stack.enter_context(recorded(context, records, form=it)) for it in FORMATS]
        for title, command in READERS.items():
            rounds = [[seconds(command, it) for it in traces] for _ in range(context.rounds)]
            ours, theirs = (f"{median(it):.3f} s" for it in zip(*rounds, strict=True))
            ratio = median(other / own for own, other in rounds)
            verdict = f"{ratio:.2f}x", "at least 1x", ratio >= 1
            yield Row(f"Reading, {title}", ours, "jsonl", theirs, *verdict)


def build(context: Context) -> None:
    if context.wants("compact size"):
        context.make("examples/runtime", "benches/zstd-hooked")
    if context.wants("compact collector") or context.wants("compact sustained"):
        context.make(volume.PROGRAM, *["benches/lttng"] * context.wants("compact sustained"))
    if context.wants("compact reading"):
        context.make("bin/scopestats", "benches/workload")


def measure(context: Context) -> Iterator[Row]:
    records = 20_000 if context.smoke else 4_000_000
    if context.wants("compact size"):
        yield from sizes(context)
    if context.wants("compact collector"):
        yield from collector(context, records)
    if context.wants("compact sustained"):
        yield from sustained(context, records)
    if context.wants("compact reading"):
        yield from reading(context, records // 4)


def measure_redis(context: Context) -> Iterator[Row]:
    for pipeline, commands in (redis.PIPELINE, redis.COMMANDS), (1, redis.COMMANDS // 8):
        if not context.wants(f"redis compact pipeline {pipeline}"):
            continue
        commands = redis.FEW_COMMANDS if context.smoke else commands
        serve = partial(redis.serve, commands=commands, pipeline=pipeline)

        def record(out: Path, settings: dict[str, str], serve: cost.Run = serve) -> None:
            command = [str(context.build / "benches/redis-hooked")]
            serve(cost.Launch(command, True, False, out, settings))

        title = f"Redis, pipeline of {pipeline}"
        yield size(context, title, record, MOST_BARE_BYTES)
        yield from cost.rows(context, title, "redis", serve, commands * MOST_BARE_BYTES, COMPACT)


SUITE = Suite(build, measure)
REDIS = Suite(partial(cost.build, name="redis"), measure_redis, is_slow_to_build=True)
