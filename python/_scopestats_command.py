"""Starts the `scopestats` command. This is outside the package, which is slow to import."""

import os
import signal
import sys


def main() -> None:
    command = os.path.join(os.path.dirname(__file__), "scopestats", "bin", "scopestats")
    # Python ignores these, which the command and the programs that it runs would inherit.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execve(command, [command, *sys.argv[1:]], _given_environment())


def _given_environment() -> dict[bytes, bytes]:
    """In the C locale Python adds LC_CTYPE, which would change how those programs read text."""
    try:
        with open("/proc/self/environ", "rb") as file:
            entries = [it.partition(b"=") for it in file.read().split(b"\0")]
    except OSError:
        return dict(os.environb)
    return {key: value for key, equals, value in entries if key and equals}
