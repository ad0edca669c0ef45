"""What the tests of recording share."""

from __future__ import annotations

import json
import subprocess
import sys
import textwrap
from typing import Any

import scopestats
from scopestats import Profile, Recording
from scopestats._settings import Setting

TIMEOUT_S = 120


def record(**settings: Setting) -> Recording:
    return scopestats.profile(Profile.Advanced(), **settings)


def lines_of(run: Recording) -> list[dict[str, Any]]:
    assert run.path is not None
    return [json.loads(line) for line in run.path.read_bytes().splitlines()]


def outline(records: list[dict[str, Any]]) -> str:
    """The scopes' names in order: + for a begin, - for an end and ! for an unwound end."""
    marks = {"begin": "+", "end": "-"}
    return " ".join(
        ("!" if it.get("unwound") else marks[it["phase"]]) + it["name"]
        for it in records
        if it.get("phase") in marks
    )


def this_line() -> int:
    return sys._getframe(1).f_lineno


def python(code: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    """Runs code that must succeed in a new interpreter."""
    command = [sys.executable, "-c", textwrap.dedent(code), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S, check=False)
    assert done.returncode == 0, done.stderr
    return done
