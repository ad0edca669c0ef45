"""A machine's pace drifts, so programs that are compared take short turns."""

import itertools
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Turns:
    """A lock that threads get in the order in which they ask for it."""

    def __init__(self) -> None:
        self._tickets, self._current = itertools.count(), 0
        self._changed = threading.Condition()

    @contextmanager
    def take(self) -> Iterator[None]:
        with self._changed:
            ticket = next(self._tickets)
            self._changed.wait_for(lambda: self._current == ticket)
        try:
            yield
        finally:
            with self._changed:
                self._current += 1
                self._changed.notify_all()
