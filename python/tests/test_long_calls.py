"""Progress, Ctrl-C and kills."""

from __future__ import annotations

import io
import os
import random
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy
import pytest
from analysis_support import CAFE, ENDLESS, SMALL, commands_with, wait_until

import scopestats
from scopestats import _progress


class Endless:
    """A sweep whose commands can be told from all others by their seed."""

    def __init__(self) -> None:
        seed = random.SystemRandom().getrandbits(64)
        self.options: dict[str, Any] = {"runs": ENDLESS, "threads": 1, "seed": seed}
        self.options["backend"] = "cpu"

    def commands(self) -> list[int]:
        return commands_with(f"--seed={self.options['seed']}")


@contextmanager
def ctrl_c_once(condition: Callable[[], object]) -> Iterator[None]:
    """Another thread sends it, which it can only do if the call has released the GIL."""

    def send() -> None:
        try:
            wait_until(condition)
        finally:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    # A test run in the background starts with SIGINT ignored.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    with ThreadPoolExecutor(1) as sender:
        with pytest.raises(KeyboardInterrupt):
            sent = sender.submit(send)
            yield
        sent.result()
    signal.signal(signal.SIGINT, earlier)


def test_ctrl_c_ends_a_sweep_and_its_process() -> None:
    endless = Endless()
    steps: list[str] = []
    with ctrl_c_once(lambda: steps and endless.commands()):
        scopestats.sweep(CAFE, **endless.options, progress=lambda step, _: steps.append(step))
    assert steps[0] == "simulating" and not endless.commands()


def is_running(function: str) -> bool:
    return any(it.f_code.co_name == function for it in sys._current_frames().values())


def test_ctrl_c_ends_the_shards_on_threads() -> None:
    endless = Endless()
    interrupt = ctrl_c_once(lambda: is_running("_next_of") and endless.commands())
    with ThreadPoolExecutor(2) as pool, interrupt:
        scopestats.sweep(CAFE, **endless.options, executor=pool)
    assert not endless.commands()


def test_ctrl_c_ends_the_binning_of_an_array() -> None:
    # One sample at a time takes long. Pages of zeros take no memory.
    zeros = numpy.zeros(1 << 27, "uint64")
    with ctrl_c_once(lambda: is_running("_next_of") and is_running("work")):
        scopestats.histogram(zeros, tile=1)
    assert not is_running("work")


def test_a_caller_that_is_killed_leaves_no_process() -> None:
    endless = Endless()
    call = f"sweep({str(CAFE)!r}, **{endless.options}, progress=print)"
    line = [sys.executable, "-uc", f"from scopestats import sweep; {call}"]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as caller:
        try:
            assert caller.stdout and caller.stdout.readline() and endless.commands()
        finally:
            caller.kill()
    wait_until(lambda: not endless.commands())


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_command_that_is_ended_gives_no_partial_result(number: signal.Signals) -> None:
    endless, is_sent = Endless(), threading.Event()

    def end(step: str, share: float | None) -> None:
        if not is_sent.is_set():
            is_sent.set()
            os.kill(endless.commands()[0], number)

    with pytest.raises(scopestats.SystemCallError, match=f"signal {number.value}"):
        scopestats.sweep(CAFE, **endless.options, progress=end)


def test_a_callback_sees_progress_rise_and_may_raise() -> None:
    endless = Endless()
    # It takes many seconds, and yet its first ten-thousandths soon pass.
    endless.options["runs"] = "5M"
    shares: list[float] = []

    def follow(step: str, share: float | None) -> None:
        assert share is not None
        shares.append(share)
        if len(set(shares)) == 3:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        scopestats.sweep(CAFE, **endless.options, progress=follow)
    assert shares == sorted(shares) and shares[-1] < 1 and not endless.commands()


@pytest.mark.parametrize(
    ("is_terminal", "progress", "is_shown"),
    [(True, True, True), (True, False, False), (False, True, False)],
)
def test_a_bar_is_drawn_only_on_a_terminal_and_is_erased(
    is_terminal: bool, progress: bool, is_shown: bool, monkeypatch: pytest.MonkeyPatch
) -> None:
    stderr = io.StringIO()
    monkeypatch.setattr(stderr, "isatty", lambda: is_terminal)
    monkeypatch.setattr(sys, "stderr", stderr)
    monkeypatch.setattr(_progress, "DELAY_S", 0)
    scopestats.load(SMALL, progress=progress)
    drawn = stderr.getvalue()
    assert drawn.startswith("\rreading [") and drawn.endswith("\r\x1b[K") if is_shown else not drawn


def test_a_notebook_gets_a_bar_that_is_then_emptied(monkeypatch: pytest.MonkeyPatch) -> None:
    shown: list[dict[str, str]] = []

    def display(forms: dict[str, str], **_: object) -> SimpleNamespace:
        shown.append(forms)
        return SimpleNamespace(update=display)

    ipython = SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=None))
    monkeypatch.setitem(sys.modules, "IPython", ipython)
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    monkeypatch.setattr(_progress, "DELAY_S", 0)
    scopestats.load(SMALL)
    assert "<progress value=" in shown[0]["text/html"] and shown[-1] == {"text/plain": ""}
