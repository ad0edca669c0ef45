"""Shows how far a long call has come, in a terminal or in a notebook."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Optional, Union

# Takes the step, such as "reading", and the share of it that is done, if that is known.
Report = Callable[[str, Optional[float]], object]
Progress = Union[bool, Report]

# A shorter call shows nothing.
DELAY_S = 0.4


class _Terminal:
    def show(self, step: str, share: float | None) -> None:
        done = round(20 * (share or 0))
        bar = "..." if share is None else f"[{'#' * done:-<20}] {share:.0%}"
        print(f"\r{step} {bar}\x1b[K", end="", file=sys.stderr, flush=True)

    def erase(self) -> None:
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)


class _Notebook:
    def __init__(self) -> None:
        self._display = sys.modules["IPython.display"].display
        self._handle: Any = None

    def show(self, step: str, share: float | None) -> None:
        value, percent = ("", "") if share is None else (f' value="{share}"', f" {share:.0%}")
        html = f"{step} <progress{value}></progress>{percent}"
        forms = {"text/html": html, "text/plain": step + percent}
        if self._handle:
            self._handle.update(forms, raw=True)
        else:
            self._handle = self._display(forms, raw=True, display_id=True)

    def erase(self) -> None:
        self._handle.update({"text/plain": ""}, raw=True)


def _screen() -> _Terminal | _Notebook | None:
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return _Notebook()
    return _Terminal() if sys.stderr and sys.stderr.isatty() else None


@contextmanager
def showing(progress: Progress) -> Iterator[Report]:
    """Gives the function to report to, and erases what that has shown at the end."""
    if callable(progress):
        yield progress
        return
    screen = _screen() if progress else None
    start, is_shown = time.monotonic(), False

    def report(step: str, share: float | None) -> None:
        nonlocal is_shown
        if screen and time.monotonic() - start >= DELAY_S:
            screen.show(step, share)
            is_shown = True

    try:
        yield report
    finally:
        if screen and is_shown:
            screen.erase()
