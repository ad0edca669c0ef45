"""Builds a wheel for this machine when pip is given the source. Unlike `make wheel`, it installs
no system package, and does not tag the wheel for other machines."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = "import sys; from setuptools import build_meta; build_meta.build_wheel(sys.argv[1])"


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None
) -> str:
    missing = [it for it in ("cargo", "make", "flock") if not shutil.which(it)]
    if missing:
        sys.exit(
            f"scopestats: building from source needs {', '.join(missing)}. Cargo comes with "
            "Rust 1.89 or later, from https://rustup.rs. A ready-made wheel needs none of these."
        )
    with tempfile.TemporaryDirectory() as work:
        run("tools/stage-wheel.sh", work)
        run(sys.executable, "-c", BUILD, "dist", folder=work)
        [wheel] = Path(work, "dist").glob("*.whl")
        shutil.copy(wheel, wheel_directory)
        return wheel.name


def run(*command: str, folder: str = ".") -> None:
    """The command has said why it failed, and a traceback would bury that."""
    status = subprocess.run(command, cwd=folder, check=False).returncode
    if status != 0:
        sys.exit(status)
