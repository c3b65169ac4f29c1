"""Compiling happens once, survives races and damage, and fails clearly."""

import os
import shutil
import subprocess
import sys

import pytest
import specimens

import spikingsorn as ss
from spikingsorn.errors import SimulationError

RUN = """
import spikingsorn as ss
print(ss.Network(ss.load_model("lazar2009", size=61), seed=1).run("abc" * 99)["E.x"].sum())
"""
WARM = """
import sys
def refuse(event, arguments):
    assert event not in ("subprocess.Popen", "os.posix_spawn", "os.fork"), arguments
import numpy as np, spikingsorn as ss
sys.addaudithook(refuse)
values = dict(eta_stdp=0.0123, target_rate=0.2, in_degree=4, ei_in_degree=3, T_i_max=1)
model = ss.load_model("lazar2009", size=61, **values)
net = ss.Network(model, seed=99, alphabet="xyz")
net.run("xyzzy", steps=77, freeze=["ip"], record=["E.T", "E_to_E.w"])
net.run(np.ones((3, 61)))
print(net.step_count, "brian2" in sys.modules)
"""


def test_a_warm_start_needs_neither_compiler_nor_brian2():
    specimens.network("lazar")
    assert specimens.python(WARM).split() == ["80", "False"]


@pytest.mark.slow
def test_eight_processes_share_an_empty_cache_and_mend_a_damaged_one(tmp_path):
    cache = tmp_path / "a cache, é"
    environment = os.environ | {"SPIKINGSORN_CACHE": str(cache)}
    command = [sys.executable, "-c", RUN]
    racers = [
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)
        for _ in range(8)
    ]
    outputs = {racer.communicate()[0] for racer in racers}
    assert [racer.returncode for racer in racers] == [0] * 8
    assert outputs == {specimens.python(RUN)}
    assert len(list(cache.glob("library-*/model.so"))) == 1
    for path in [*cache.glob("*/model.so"), *cache.glob("*/generated.json")]:
        path.write_bytes(path.read_bytes()[:1000])
    assert outputs == {specimens.python(RUN, env=environment)}


def test_without_a_compiler_the_numpy_backend_runs_after_one_notice():
    result = subprocess.run(
        [sys.executable, "-c", RUN + RUN],
        env=os.environ | {"PATH": "", "CXX": ""},
        capture_output=True,
        text=True,
    )
    assert result.stdout == 2 * specimens.python(RUN)
    assert result.stderr.count("no C++ compiler was found") == 1


def test_a_failed_compile_shows_the_compilers_words(monkeypatch):
    monkeypatch.setenv("CXX", f"{shutil.which('c++')} --no-such-option")
    with pytest.raises(SimulationError, match=r"(?s)compiler .* failed.*no-such-option"):
        specimens.network("lazar")


def test_a_cache_that_cannot_be_written_names_the_remedy(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SPIKINGSORN_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.raises(SimulationError, match="Set SPIKINGSORN_CACHE"):
        ss.Network("lazar2009")
