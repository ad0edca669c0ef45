"""What one scope for each command costs a Redis server, which listens on a Unix socket only."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from case_study import cost
from recorder import subjects
from suite import ROOT, Context, Row, Suite

CLIENTS, PIPELINE = 50, 16
COMMANDS, FEW_COMMANDS = 4_000_000, 200_000
ROUND_TRIPS_IN_TURN = 12_500
BYTES_PER_COMMAND = 260


def wait_for(server: subprocess.Popen[bytes], path: str) -> None:
    deadline = time.monotonic() + 60
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.socket(socket.AF_UNIX) as link:
            link.connect(path)
            return
        time.sleep(0.02)
    raise RuntimeError("Redis did not start")


@contextmanager
def server(launch: cost.Launch) -> Iterator[tuple[str, int, list[float]]]:
    """Gives its socket, its pid, and a list that gets its user and system time at its end."""
    path = str(launch.out / "socket")
    options = ["--port", "0", "--unixsocket", path, "--save", "", "--loglevel", "warning"]
    env = subjects.environment(SCOPESTATS="1", SCOPESTATS_OUT=str(launch.out), **launch.settings)
    seconds: list[float] = []
    quiet = subprocess.DEVNULL
    with subprocess.Popen([*launch.command, *options], env=env, cwd=launch.out, stdout=quiet) as it:
        try:
            wait_for(it, path)
            yield path, it.pid, seconds
        finally:
            it.terminate()
            it.send_signal(signal.SIGCONT)
        _, status, usage = os.wait4(it.pid, 0)
    if status != 0:
        raise RuntimeError(f"Redis ended with status {status}")
    seconds += usage.ru_utime, usage.ru_stime


def load(path: str, commands: int, pipeline: int) -> subprocess.Popen[bytes]:
    """Half of the commands are SET and half GET."""
    options = f"-q -t set,get -c {CLIENTS} -P {pipeline} -n {commands // 2}".split()
    client = [str(ROOT / "build/redis/src/redis-benchmark"), "-s", path, *options]
    return subprocess.Popen(client, stdout=subprocess.DEVNULL)


def serve(launch: cost.Launch, commands: int, pipeline: int = PIPELINE) -> float:
    """The client's time is not counted."""
    commands = FEW_COMMANDS if launch.is_counted else commands
    turns = max(1, commands // (pipeline * ROUND_TRIPS_IN_TURN))
    with ExitStack() as running:
        with launch.turn(0):
            path, pid, seconds = running.enter_context(server(launch))
            os.kill(pid, signal.SIGSTOP)
        for _ in range(turns):
            with launch.turn(1 / turns):
                os.kill(pid, signal.SIGCONT)
                if load(path, commands // turns, pipeline).wait() != 0:
                    raise RuntimeError("redis-benchmark failed")
                os.kill(pid, signal.SIGSTOP)
        with launch.turn(0):
            running.close()
    if launch.is_traced and cost.records_in(launch.out) < 2 * commands:
        raise RuntimeError("the trace lacks some of the commands")
    return sum(seconds)


def build(context: Context) -> None:
    if context.wants("redis"):
        cost.build(context, "redis")


def measure(context: Context) -> Iterator[Row]:
    commands = FEW_COMMANDS if context.smoke else COMMANDS

    def run(launch: cost.Launch) -> float:
        return serve(launch, commands)

    if context.wants("redis"):
        title = f"Redis, pipeline of {PIPELINE}"
        yield from cost.rows(context, title, "redis", run, commands * BYTES_PER_COMMAND)


SUITE = Suite(build, measure, is_slow_to_build=True)
