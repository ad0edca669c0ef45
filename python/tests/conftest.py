"""Each test gets an empty folder to work in, and none of the caller's settings."""

import os
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _clean_surroundings(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("SCOPESTATS")]:
        monkeypatch.delenv(name)
