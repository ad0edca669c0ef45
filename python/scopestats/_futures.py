"""Waits for futures in a way that Ctrl-C always ends."""

from __future__ import annotations

import queue
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def results_as_they_come(futures: Sequence[Future[T]]) -> Iterator[T]:
    """Unlike `as_completed`, it waits without any future's lock, and sees one that is cancelled."""
    finished: queue.SimpleQueue[Future[T]] = queue.SimpleQueue()
    for future in futures:
        future.add_done_callback(finished.put)
    for _ in futures:
        yield _next_of(finished).result()


def _next_of(finished: queue.SimpleQueue[T]) -> T:
    while True:
        try:
            # A wait is not woken by a signal that came just before it, or to another thread.
            return finished.get(timeout=0.1)
        except queue.Empty:
            pass
