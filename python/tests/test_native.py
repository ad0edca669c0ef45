"""Python's scopes and those of a C++ extension."""

from __future__ import annotations

import json
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
from recorded import outline, python

import scopestats

LIB = scopestats.prefix() / "lib"
PROGRAM = """
    import {imports}
    def callback():
        with scopestats.scope("inner"):
            scopestats.count("calls")
    with scopestats.profile(scopestats.Profile.Basic()) as run, scopestats.scope("outer"):
        native.run(callback)
    print(run.summary().counters["calls"])
    print(len({{it.split()[-1] for it in open("/proc/self/maps") if "libscopestats" in it}}))
"""


@pytest.fixture(scope="module")
def compiled(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("native") / "native.o"
    folders = [sysconfig.get_path("include"), LIB.parent / "include"]
    source = Path(__file__).with_name("native.cpp")
    includes = [f"-I{it}" for it in folders]
    subprocess.run(["c++", "-std=c++17", "-fPIC", *includes, "-c", source, "-o", path], check=True)
    return path


def run(compiled: Path, libraries: list[str], imports: str) -> tuple[str, str]:
    subprocess.run(["c++", "-shared", compiled, *libraries, "-o", "native.so"], check=True)
    printed = python(PROGRAM.format(imports=imports)).stdout
    lines = Path("scope_stats/scope_stats.jsonl").read_bytes().splitlines()
    return printed, outline([json.loads(line) for line in lines])


@pytest.mark.parametrize("imports", ["scopestats, native", "native, scopestats"])
@pytest.mark.parametrize("has_own_copy", [False, True])
def test_both_nest_in_one_trace(compiled: Path, imports: str, has_own_copy: bool) -> None:
    if has_own_copy:
        shutil.copy(LIB / "libscopestats.so.0", ".")
    libraries = [f"-L{LIB}", "-lscopestats", f"-Wl,-rpath,{'$ORIGIN' if has_own_copy else LIB}"]
    nested = "+outer +native +inner -inner -native -outer"
    assert run(compiled, libraries, imports) == ("2\n1\n", nested)


@pytest.mark.skipif(not (LIB / "libscopestats.a").exists(), reason="it needs the wheel")
def test_a_static_copy_is_a_profiler_of_its_own(compiled: Path) -> None:
    found = run(compiled, [str(LIB / "libscopestats.a")], "native, scopestats")
    assert found == ("1\n1\n", "+outer +inner -inner -outer")
