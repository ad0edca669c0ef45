"""Whether memory and disk stay flat in flight mode, while threads come and go."""

import json
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from recorder import subjects
from suite import Context, Row, Suite

PROGRAM = "benches/soak"
CASES = {"no triggers": [], "triggers and a cap": ["round", "--scope-stats-max-size=32M"]}
SAMPLES, PARTS = 100, 5
MOST_GROWTH = 1.05


@dataclass
class Soak:
    process: subprocess.Popen[bytes]
    folder: Path
    memory: list[int] = field(default_factory=list)
    disk: list[int] = field(default_factory=list)

    def wait_for_start(self) -> None:
        # This file comes after the trace's first line.
        while not (self.folder / "scope_stats.totals").exists():
            if self.process.poll() is not None:
                raise RuntimeError("the soak did not start")
            time.sleep(0.01)

    def sample(self) -> None:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        self.memory.append(int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) * 1024)
        self.disk.append(0)
        for path in self.folder.rglob("*"):
            with suppress(FileNotFoundError):
                self.disk[-1] += path.stat().st_size

    def finish(self) -> str:
        """Says how much it did."""
        threads = int(self.process.communicate(timeout=subjects.TIMEOUT_S)[0])
        with (self.folder / "scope_stats.jsonl").open() as lines:
            meta = json.loads(lines.readline())
        if meta["dropped"] or not meta["complete"]:
            raise RuntimeError("the totals are not whole")
        return f"{threads:,} threads and {meta['total']:,} records"


def row(title: str, samples: list[int]) -> Row:
    """The first part is left to buffers that are being touched for the first time."""
    length = len(samples) // PARTS
    most = [max(samples[part * length :][:length]) for part in range(PARTS)]
    growth = max(most[2:]) / most[1]
    ours = ", ".join(f"{it / 2**20:.1f}" for it in most) + " MiB"
    texts = ours, "Its second fifth", f"{most[1] / 2**20:.1f} MiB", f"{growth:.2f}x"
    return Row(title, *texts, f"at most {MOST_GROWTH}x", growth <= MOST_GROWTH)


def build(context: Context) -> None:
    if context.wants("soak"):
        context.make(PROGRAM)


def measure(context: Context) -> Iterator[Row]:
    if not context.wants("soak"):
        return
    seconds = 1 if context.smoke else context.soak_seconds
    with ExitStack() as stack:
        soaks = {}
        for case, arguments in CASES.items():
            out = stack.enter_context(tempfile.TemporaryDirectory(dir=context.scratch))
            env = subjects.environment(SCOPESTATS="1", SCOPESTATS_OUT=out, SCOPESTATS_MODE="flight")
            command, pipe = [str(context.build / PROGRAM), *arguments], subprocess.PIPE
            process = subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe)
            soaks[case] = Soak(stack.enter_context(process), Path(out, "scope_stats"))
            soaks[case].wait_for_start()
        for _ in range(SAMPLES):
            time.sleep(seconds / SAMPLES)
            for soak in soaks.values():
                soak.sample()
        for case, soak in soaks.items():
            title = f"Soak of {seconds} s, {case}"
            yield row(f"{title}, {soak.finish()}: memory", soak.memory)
            yield row(f"{title}: disk", soak.disk)


SUITE = Suite(build, measure)
