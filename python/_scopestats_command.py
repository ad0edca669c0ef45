"""Starts the `scopestats` command. This is outside the package, which is slow to import."""

import os
import signal
import sys


def main() -> None:
    command = os.path.join(os.path.dirname(__file__), "scopestats", "bin", "scopestats")
    # Python ignores these, which the command and the programs that it runs would inherit.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(command, [command, *sys.argv[1:]])
