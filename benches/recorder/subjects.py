"""Runs one benchmark program, with whatever its profiler needs around it."""

import json
import os
import pwd
import shutil
import socket
import struct
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from suite import Context

Figures = dict[str, float]
"""What harness.c prints, and the trace's `bytes` where there is one."""

TIMEOUT_S = 600


def environment(**settings: str) -> dict[str, str]:
    """The caller's environment, less anything that would steer a profiler."""
    steering = ("SCOPESTATS", "TRACY", "LTTNG")
    return {k: v for k, v in os.environ.items() if not k.startswith(steering)} | settings


def run(program: Path, arguments: list[str], env: dict[str, str], **options: Any) -> Figures:
    output = subprocess.check_output([program, *arguments], env=env, timeout=TIMEOUT_S, **options)
    figures: Figures = json.loads(output)
    return figures


def traces_in(out: Path) -> list[Path]:
    return [it for it in out.glob("scope_stats/*") if it.suffix in (".jsonl", ".compact")]


def run_scopestats(
    context: Context, program: Path, arguments: list[str], settings: dict[str, str]
) -> Figures:
    with tempfile.TemporaryDirectory(dir=context.scratch) as out:
        figures = run(program, arguments, environment(SCOPESTATS_OUT=out, **settings))
        for trace in traces_in(Path(out)):
            figures["bytes"] = trace.stat().st_size
            with trace.open("rb") as lines:
                figures["waited_ns"] = json.loads(lines.readline())["waited_ns"]
        return figures


def drain_tracy(port: int) -> None:
    """Plays Tracy's viewer: shakes hands, then reads and discards until the program ends."""
    protocol_version = 83
    for _ in range(6000):
        with (
            suppress(ConnectionRefusedError),
            socket.create_connection(("127.0.0.1", port)) as link,
        ):
            link.sendall(b"TracyPrf" + struct.pack("<I", protocol_version))
            buffer = bytearray(1 << 20)
            while link.recv_into(buffer):
                pass
            return
        time.sleep(0.01)
    raise TimeoutError(f"Tracy never listened on port {port}")


def run_tracy(program: Path, arguments: list[str]) -> Figures:
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    with ThreadPoolExecutor(1) as pool:
        sink = pool.submit(drain_tracy, port)
        figures = run(program, arguments, environment(TRACY_PORT=str(port)))
        sink.result()
    return figures


class Lttng:
    """A session daemon of the benchmark's own, for user space only."""

    def __init__(self, home: Path, program: Path) -> None:
        self.home = home
        self.program = Path(shutil.copy(program, home))
        self.env = environment(LTTNG_HOME=str(home), HOME=str(home), LTTNG_UST_ALLOW_BLOCKING="1")
        # A program would otherwise start untraced if the daemon took three seconds to answer.
        self.env["LTTNG_UST_REGISTER_TIMEOUT"] = "60000"
        self.account: dict[str, Any] = {"cwd": home}
        # Root's daemon is the machine's one global daemon, wherever its home is.
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.account |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(home, nobody.pw_uid, nobody.pw_gid)
            home.parent.chmod(0o711)

    def control(self, *words: str) -> subprocess.CompletedProcess[str]:
        # A member of the default group, `tracing`, would reach the global daemon.
        command = ["lttng", "--no-sessiond", "--group=scopestats-none", *words]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, **self.account)

    def order(self, line: str) -> None:
        result = self.control(*line.split())
        if result.returncode != 0 or "discarded" in result.stdout + result.stderr:
            raise RuntimeError(f"lttng {line}: {result.stdout}{result.stderr}")

    def run_off(self, arguments: list[str]) -> Figures:
        return run(self.program, arguments, self.env, **self.account)

    def run_on(self, arguments: list[str]) -> Figures:
        """Runs in a session that blocks when full, and so loses nothing."""
        trace = self.home / "trace"
        self.order("create bench --output=trace")
        self.order("enable-channel -u main --subbuf-size=1M --num-subbuf=8 --blocking-timeout=inf")
        self.order("enable-event -u --channel=main bench:*")
        self.order("start")
        figures = self.run_off(arguments)
        self.order("stop")
        self.order("destroy")
        written = sum(stream.stat().st_size for stream in trace.rglob("main_*"))
        shutil.rmtree(trace)
        if written < 100_000:
            raise RuntimeError(f"LTTng wrote only {written} bytes, so its events were off")
        return figures


@contextmanager
def lttng_daemon(context: Context) -> Iterator[Lttng]:
    with tempfile.TemporaryDirectory(dir=context.scratch) as home:
        lttng = Lttng(Path(home), context.build / "benches/lttng")
        command = ["lttng-sessiond", "--no-kernel", "--quiet"]
        with subprocess.Popen(command, env=lttng.env, **lttng.account) as daemon:
            try:
                deadline = time.monotonic() + 60
                while lttng.control("list").returncode != 0:
                    if daemon.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError("lttng-sessiond did not start")
                    time.sleep(0.05)
                yield lttng
            finally:
                daemon.terminate()
