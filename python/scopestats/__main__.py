"""`python -m scopestats` says where the wheel's files are, or else is the `scopestats` command."""

import os
import signal
import sys
from typing import NoReturn

from ._paths import COMMAND, PREFIX

FOLDERS = {"--prefix": PREFIX, "--include-dir": PREFIX / "include", "--lib-dir": PREFIX / "lib"}


def run_command() -> NoReturn:
    # Python ignores these, which the command and the programs that it runs would inherit.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(COMMAND, [str(COMMAND), *sys.argv[1:]])


if __name__ == "__main__":
    if len(sys.argv) == 2 and sys.argv[1] in FOLDERS:
        print(FOLDERS[sys.argv[1]])
    else:
        run_command()
