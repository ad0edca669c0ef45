"""`python -m scopestats` says where the wheel's files are, or else is the `scopestats` command."""

import sys

import _scopestats_command

from ._paths import PREFIX

FOLDERS = {"--prefix": PREFIX, "--include-dir": PREFIX / "include", "--lib-dir": PREFIX / "lib"}

if len(sys.argv) == 2 and sys.argv[1] in FOLDERS:
    print(FOLDERS[sys.argv[1]])
else:
    _scopestats_command.main()
