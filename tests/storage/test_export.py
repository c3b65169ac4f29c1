"""The exported program does what Python does."""

import shutil
import subprocess

import numpy as np
import pytest
import specimens

import spikingsorn as ss
from spikingsorn.errors import InputError

SANITIZED = "CXXFLAGS=-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all"


def built_and_run(folder, *make):
    subprocess.run(["make", *make], cwd=folder, check=True, capture_output=True)
    result = subprocess.run(["./sorn"], cwd=folder, env={}, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return ss.load_recording(folder)


def test_every_kind_of_input(tmp_path):
    rng, program = np.random.default_rng(0), None
    net = ss.Network(specimens.model("lazar"), seed=1, alphabet='<="$\\')
    net.run(steps=77)
    inputs = [
        '<="$\\$',
        rng.normal(0, 0.3, (130, 61)),
        ss.stimuli.series(rng.random((90, 2)), "$<").hold(3),
        None,
    ]
    for k, stimulus in enumerate(inputs):
        arguments = {
            "steps": 5000,
            "record": ["E.x", ss.Record("E_to_E.w", 1000, [5, 1])],
            "freeze": ["ip"],
        }
        folder = net.export(tmp_path / f"{k}", stimulus, **arguments)
        if program:  # the code is the same for all
            shutil.copy(program, folder)
        exported, program = built_and_run(folder, "CXXFLAGS=-O0"), folder / "sorn"
        specimens.assert_same_recording(net.run(stimulus, **arguments), exported)
        specimens.assert_same_state(net, ss.Network.load(folder))
    (folder / "data/start.bin").write_bytes(b"SORNARC1")
    damaged = subprocess.run([folder / "sorn"], capture_output=True, text=True)
    assert damaged.returncode == 1 and "start.bin is cut short" in damaged.stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lazar", "zheng", "spiking"])
@pytest.mark.parametrize(
    "make",
    [[SANITIZED], [SANITIZED, "ARCH="], ["CXX=clang++"]],
    ids=["native", "portable", "clang"],
)
def test_sanitizers_and_both_compilers(name, make, tmp_path):
    if "CXX=clang++" in make and not shutil.which("clang++"):
        pytest.skip("Clang is not installed")
    net, stimulus = specimens.network(name), specimens.stimulus(name, 9000)
    net.run(stimulus[:333])
    exported = built_and_run(net.export(tmp_path / "project", stimulus), *make)
    specimens.assert_same_recording(net.run(stimulus), exported)
    specimens.assert_same_state(net, ss.Network.load(tmp_path / "project"))


def test_an_export_replaces_only_an_export_and_only_by_force(tmp_path):
    net = specimens.network("lazar")
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not an exported project"):
        net.export(tmp_path, "abc", force=True)
    folder = net.export(tmp_path / "project", "abc")
    (folder / "job.sh").write_text("mine")
    with pytest.raises(InputError, match="--force"):
        net.export(folder, "abc")
    net.export(folder, "abcabc", force=True)
    assert ss.load_recording(folder).steps_planned == 6
    assert (folder / "job.sh").read_text() == "mine"
