"""Records a program that repeats exactly, sizes its pools, and reruns it around each minimum."""

import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from capacity.sizes import capacity
from recorder import subjects
from suite import ROOT, Context, Row, Suite

# For each of lwIP's pools: the option that sizes it, and the step between its sizes.
LWIP_POOLS = {
    "heap": ("MEM_SIZE", 4),
    "segments": ("MEMP_NUM_TCP_SEG", 1),
    "buffers": ("PBUF_POOL_SIZE", 1),
}
LWIP_CLIENTS = 3, 6, 12
SQLITE_TESTS = "main", "cte", "orm"
SQLITE_SLOT_BYTES, SQLITE_ROOMY_SLOTS = 512, 20_000
MBEDTLS_CLIENTS = 1, 2
MBEDTLS_PROGRAM, MBEDTLS_REPLAY = "benches/mbedtls-handshakes", "benches/mbedtls-replay.so"
MBEDTLS_ALIGN, MBEDTLS_ROOMY_BYTES = 8, 200_000


def record(out: str, *command: Path | str) -> None:
    env = subjects.environment(SCOPESTATS="1", SCOPESTATS_OUT=out)
    subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)


def size_of(context: Context, run: str, pool: str, *flags: str) -> Any:
    return capacity(context, run, "--resource", pool, *flags).printed["resources"][0]


def row(name: str, answer: Any, fits: bool, below: str, is_as_predicted: bool) -> Row:
    predicted = f"{answer['minimum']:,}, with a peak of {answer['observed']:,}"
    real = f"{'fits' if fits else 'fails'}; {below}"
    is_exact = answer["exact"] and fits and is_as_predicted
    return Row(name, predicted, "Rerun there and below", real, "", "exact", is_exact)


def rerun_lwip(context: Context, workload: list[str], sizes: dict[str, int]) -> dict[str, int]:
    """Rebuilds lwIP without the profiler. Gives each pool's first allocation that failed, or 0."""
    program = context.scratch / "lwip-resized"
    options = " ".join(f"-D{LWIP_POOLS[pool][0]}={size}" for pool, size in sizes.items())
    make = ["make", "--silent", "lwip-resized", f"LWIP_SIZES={options}", f"LWIP_RESIZED={program}"]
    subprocess.run(make, cwd=ROOT, check=True)
    printed = subprocess.run([program, *workload], stdout=subprocess.PIPE, check=False).stdout
    return dict(json.loads(printed))


def lwip(context: Context, clients: int) -> Iterator[Row]:
    workload = [str(clients), "1"]
    with tempfile.TemporaryDirectory(dir=context.scratch) as run:
        record(run, context.build / "benches/lwip-web", *workload)
        answers = {pool: size_of(context, run, pool) for pool in LWIP_POOLS}
        minima = {pool: answer["minimum"] for pool, answer in answers.items()}
        together = rerun_lwip(context, workload, minima)
        for pool, (_, step) in LWIP_POOLS.items():
            size = minima[pool] - step
            predicted = size_of(context, run, pool, "--sizes", str(size))["sizes"][0]["allocation"]
            real = rerun_lwip(context, workload, {pool: size})[pool]
            below = f"{size:,} fails at allocation {real:,}" if real else f"{size:,} fits"
            name = f"lwIP, {clients} clients, {pool}"
            yield row(name, answers[pool], not together[pool], below, real == predicted)


def sqlite(context: Context, tests: str) -> Row:
    def command(slots: int) -> list[str]:
        program = str(context.build / "benches/sqlite-speedtest")
        lookaside = ["--lookaside", str(slots), str(SQLITE_SLOT_BYTES)]
        return [program, "--memdb", "--size", "2", "--stats", "--testset", tests, *lookaside]

    def misses(slots: int) -> int:
        """SQLite's own count, from a run that is not profiled."""
        printed = subprocess.check_output(command(slots), env=subjects.environment(), text=True)
        return int(re.findall(r"Lookaside OOM faults: *(\d+)", printed)[0])

    with tempfile.TemporaryDirectory(dir=context.scratch) as run:
        record(run, *command(SQLITE_ROOMY_SLOTS))
        answer = size_of(context, run, "lookaside")
    size = answer["minimum"] - 1
    missed = misses(size)
    below = f"{size:,} refuses {missed:,}"
    return row(f"SQLite, {tests}, lookaside", answer, misses(size + 1) == 0, below, missed > 0)


def mbedtls(context: Context, clients: int) -> Row:
    """Its heap follows none of the built-in rules, so its own code is replayed."""

    def command(size: int) -> list[str]:
        return [str(context.build / MBEDTLS_PROGRAM), str(size), str(clients)]

    def first_failure(size: int) -> int:
        return int(subprocess.check_output(command(size), env=subjects.environment()))

    flags = ["--replay", str(context.build / MBEDTLS_REPLAY), "--align", str(MBEDTLS_ALIGN)]
    with tempfile.TemporaryDirectory(dir=context.scratch) as run:
        record(run, *command(MBEDTLS_ROOMY_BYTES))
        answer = size_of(context, run, "heap", *flags)
    name = f"Mbed TLS, {clients} at once, heap"
    # On a busy machine the search runs out of time.
    if "too many sizes" in (answer["reason"] or ""):
        return Row(name, f"unavailable: {answer['reason']}")
    size = answer["minimum"] - MBEDTLS_ALIGN
    predicted = next(it["allocation"] for it in answer["sizes"] if it["size"] == size)
    real = first_failure(size)
    below = f"{size:,} fails at allocation {real:,}" if real else f"{size:,} fits"
    fits = not first_failure(answer["minimum"])
    return row(name, answer, fits, below, real == predicted)


def measure_lwip(context: Context) -> Iterator[Row]:
    for clients in LWIP_CLIENTS[:1] if context.smoke else LWIP_CLIENTS:
        if context.wants(f"lwip {clients}"):
            yield from lwip(context, clients)


def measure_sqlite(context: Context) -> Iterator[Row]:
    return (sqlite(context, it) for it in SQLITE_TESTS if context.wants(f"sqlite {it}"))


def measure_mbedtls(context: Context) -> Iterator[Row]:
    return (mbedtls(context, it) for it in MBEDTLS_CLIENTS if context.wants(f"mbedtls {it}"))


LWIP = Suite(lambda it: it.make("bin/scopestats", "benches/lwip-web"), measure_lwip)
SQLITE = Suite(
    lambda it: it.make("bin/scopestats", "benches/sqlite-speedtest"),
    measure_sqlite,
    is_slow_to_build=True,
)
MBEDTLS = Suite(
    lambda it: it.make("bin/scopestats", MBEDTLS_PROGRAM, MBEDTLS_REPLAY),
    measure_mbedtls,
    is_slow_to_build=True,
)
