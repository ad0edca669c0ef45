"""The names under which Python's threads are recorded."""

from __future__ import annotations

import threading

# The library's limit.
_MOST_BYTES = 64


def name_of(ident: int) -> bytes | None:
    """None for the main thread and for one that native code started, which may have named it."""
    # current_thread() would make up an object for a native thread, and enumerate() takes a lock.
    thread = threading._active.get(ident)  # type: ignore[attr-defined]
    is_native = isinstance(thread, (type(None), threading._DummyThread))
    if is_native or thread is threading.main_thread():
        return None
    name: bytes = thread.name.encode(errors="backslashreplace")[:_MOST_BYTES]
    return name.decode(errors="ignore").encode()
