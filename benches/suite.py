"""What a benchmark suite is given, and what it gives back."""

import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Row:
    """One line of the table. `met` is None where there is no target or no measurement."""

    name: str
    ours: str
    peer: str = ""
    theirs: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None


@dataclass(frozen=True)
class Context:
    """The command line's choices."""

    profile: str
    only: re.Pattern[str]
    rounds: int
    smoke: bool
    """Run at a tiny size, only to show that the suite works."""
    scratch: Path
    """An empty folder for traces, removed afterwards."""
    baseline: Path | None
    """Another scopestats to compare with, which has include/ and lib/."""
    cold: bool
    """Start the whole-process measurements with memory that has been idle."""
    soak_seconds: int

    @property
    def build(self) -> Path:
        """Where make puts bin/scopestats, lib/, examples/ and benches/."""
        return ROOT / "build" / self.profile

    def wants(self, case: str) -> bool:
        return self.only.search(case) is not None

    def make(self, *products: str, **variables: str) -> None:
        """Brings files up to date, named from the build folder, such as `bin/scopestats`."""
        folder = self.build.relative_to(ROOT)
        targets = [str(folder / product) for product in products]
        command = ["make", "--silent", f"PROFILE={self.profile}", f"BUILD={folder}", *targets]
        command += [f"{name}={value}" for name, value in variables.items()]
        subprocess.run(command, cwd=ROOT, stdout=sys.stderr, check=True)


@dataclass(frozen=True)
class Suite:
    """Every suite is built before any is timed, so that no compiler runs beside a measurement."""

    build: Callable[[Context], None]
    measure: Callable[[Context], Iterable[Row]]
    is_slow_to_build: bool = False
    """A smoke run leaves it out unless it is named."""


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
