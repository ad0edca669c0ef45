"""Flight mode on Redis: what it costs, and whether it catches one slow command in ten million."""

import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from case_study import cost, redis
from suite import Context, Row, Suite

SETTINGS = {"SCOPESTATS_MODE": "flight", "SCOPESTATS_TRIGGER": "command>50ms"}
FLIGHT = cost.Variant("flight mode", SETTINGS, most_added=0.03)
WITH_KEYS = cost.Variant("flight mode with keys as tags", SETTINGS, program="keys-hooked")
COMMANDS_WITHOUT_PIPELINE = 1_000_000
COMMANDS_AROUND_SLOW_ONE = 10_000_000
SLOW_KEY, MEMBERS, MEMBERS_AT_ONCE = "user:big", 2_000_000, 100
LEAST_NEIGHBOURS = 1000


def ask(link: socket.socket, command: str) -> str:
    """The replies here are short, and come whole."""
    link.sendall(f"{command}\r\n".encode())
    return link.recv(1 << 16).decode()


def plant_slow_command(launch: cost.Launch, commands: int) -> int:
    """Deletes a large set in the middle of a load. Returns its time in Redis's SLOWLOG, in ns."""
    with redis.server(launch) as (path, _, _), socket.socket(socket.AF_UNIX) as link:
        link.connect(path)
        for first in range(0, MEMBERS, MEMBERS_AT_ONCE):
            members = " ".join(f"m{it}" for it in range(first, first + MEMBERS_AT_ONCE))
            ask(link, f"SADD {SLOW_KEY} {members}")
        redis.load(path, commands // 2, redis.PIPELINE).wait()
        with redis.load(path, commands // 2, redis.PIPELINE):
            time.sleep(0.1)
            ask(link, f"DEL {SLOW_KEY}")
            numbers = [it for it in ask(link, "SLOWLOG GET 1").split() if it.startswith(":")]
    return int(numbers[2][1:]) * 1000


def caught(context: Context) -> Row:
    commands = redis.FEW_COMMANDS if context.smoke else COMMANDS_AROUND_SLOW_ONE
    with tempfile.TemporaryDirectory(dir=context.scratch) as out:
        program = str(context.build / "benches/redis-keys-hooked")
        launch = cost.Launch([program], True, False, Path(out), SETTINGS)
        logged_ns = plant_slow_command(launch, commands)
        command = [str(context.build / "bin/scopestats"), "summary", out, "--json"]
        summary = json.loads(subprocess.check_output(command))
        trace = Path(out, "scope_stats/scope_stats.jsonl")
        size = trace.stat().st_size
        with trace.open() as lines:
            records = [it for it in map(json.loads, lines) if it.get("phase") in ("end", "tag")]
    slowest, counted = summary["scopes"][0]["slowest"][0], summary["scopes"][0]["count"]
    ended = slowest["ts"] + slowest["dur"]
    # Each gap in the kept records is far longer than this.
    near = [it for it in records if slowest["ts"] - 10**8 <= it["ts"] <= ended + 10**8]
    before = sum(it["phase"] == "end" and it["ts"] < ended for it in near)
    after = sum(it["phase"] == "end" and it["ts"] > ended for it in near)
    is_caught = (
        slowest.get("tag") == SLOW_KEY
        and any(it.get("_tag") == SLOW_KEY and it["ts"] == slowest["ts"] for it in near)
        and any(it["ts"] == ended for it in summary["triggers"])
        and min(before, after) >= LEAST_NEIGHBOURS
    )
    ours = (
        f"{slowest['dur'] / 1e6:.0f} ms, key {slowest.get('tag')}, {before:,} before it and "
        f"{after:,} after; {size / 1e6:.0f} MB"
    )
    return Row(
        *(f"Redis, one slow command in {counted:,}", ours, "SLOWLOG", f"{logged_ns / 1e6:.0f} ms"),
        ratio=f"{slowest['dur'] / logged_ns:.2f}x",
        target="caught, with its key and neighbours",
        met=is_caught,
    )


def build(context: Context) -> None:
    if any(map(context.wants, ["pipeline", "single", "keys", "slow"])):
        programs = (f"benches/redis-{it}" for it in ["plain", "hooked", "keys-hooked"])
        context.make(*programs, "bin/scopestats")


def measure(context: Context) -> Iterator[Row]:
    for case, variant, pipeline, commands in [
        ("pipeline", FLIGHT, redis.PIPELINE, redis.COMMANDS),
        ("single", FLIGHT, 1, COMMANDS_WITHOUT_PIPELINE),
        ("keys", WITH_KEYS, redis.PIPELINE, redis.COMMANDS),
    ]:
        if context.wants(case):
            title = f"Redis, pipeline of {pipeline}" if pipeline > 1 else "Redis, no pipeline"
            count = redis.FEW_COMMANDS if context.smoke else commands
            run = partial(redis.serve, commands=count, pipeline=pipeline)
            yield from cost.rows(context, title, "redis", run, 0, variant)
    if context.wants("slow"):
        yield caught(context)


SUITE = Suite(build, measure, is_slow_to_build=True)
