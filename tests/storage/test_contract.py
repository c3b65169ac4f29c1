"""One contract for the two run loops and their journals: Python's, and the exported program's."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import specimens
from crashes import killed_before_packing

import spikingsorn as ss
from spikingsorn.errors import InputError
from spikingsorn.locks import locked
from spikingsorn.storage.journal import _read_archive

STEPS, FAULTY_STEP = 3000, 2000
# The weights fill the buffers, so that both loops cut the run into chunks before the fault.
RECORD = ["E.x", ss.Record("E.T", every=7, units=[5, 2]), "E_to_E.w"]
SPOILER = ss.Rule(
    name="spoiler",
    on="E",
    # Silent units are spoilt too, so that the fault shows at whichever step a chunk ends.
    each_step="T += 1 - 1 / divisor\nx = factor * x + (1 - factor) / 2",
    signals={"divisor": 1, "factor": 1},
)
LIMITED_FILE_SYSTEM = Path(__file__).with_name("limited_file_system.cpp")
each_loop = pytest.mark.parametrize("how", ["python", "export"])


def network():
    return ss.Network(specimens.model("lazar").with_rules(SPOILER), seed=1, alphabet="abc")


def stimulus(**faults):
    """Return words, and signals that take these values from the faulty step on."""
    sound = np.arange(STEPS) < FAULTY_STEP
    signals = {name: np.where(sound, 1, value) for name, value in faults.items()}
    return specimens.stimulus("lazar", STEPS).with_signals(**signals)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = network().export(tmp_path_factory.mktemp("built"), stimulus())
    subprocess.run(["make", "CXXFLAGS=-O0"], cwd=folder, check=True, capture_output=True)
    return folder / "sorn"


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    """Return a function that gives the environment in which flock, and fsync on a folder, fail."""
    if sys.platform != "linux":
        pytest.skip("the stand-in is loaded through LD_PRELOAD")
    library = tmp_path_factory.mktemp("limited") / "limited.so"
    subprocess.run(["c++", "-shared", "-fPIC", LIMITED_FILE_SYSTEM, "-o", library], check=True)
    return lambda error: os.environ | {"LD_PRELOAD": str(library), "FLOCK_FAILS_WITH": error}


class Run:
    """A run that is ready to be started in one of the two ways."""

    def __init__(self, how, shown, folder, program):
        if how == "python":
            self.path, self.journal = folder / "run.h5", folder / "run.h5.journal"
            network().run(shown, steps=0, record=RECORD, to=self.path)
            self.command = [*specimens.COMMAND, "resume", self.path, "--steps", str(STEPS)]
        else:
            self.path, self.journal = folder / "project", folder / "project/results"
            network().export(self.path, shown, record=RECORD)
            self.command = [shutil.copy(program, self.path)]

    def start(self, environment=None):
        return subprocess.run(self.command, capture_output=True, text=True, env=environment)

    def assert_equals_a_run_in_memory(self, steps):
        net = network()
        expected = net.run(stimulus(), steps=steps, record=RECORD)
        specimens.assert_same_recording(expected, ss.load_recording(self.path))
        specimens.assert_same_state(net, ss.Network.load(self.path))


def test_both_write_the_same_journal(program, tmp_path):
    exported = Run("export", stimulus(), tmp_path, program)
    assert exported.start().returncode == 0
    with killed_before_packing():
        network().run(stimulus(), record=RECORD, to=tmp_path / "run.h5")
    journals = [exported.journal, tmp_path / "run.h5.journal"]
    theirs, ours = (
        {path.name: path.read_bytes() for path in folder.glob("recording-*")} for folder in journals
    )
    assert theirs == ours and len(ours) == 4
    theirs, ours = (_read_archive(folder / "checkpoint.bin") for folder in journals)
    for checkpoint in (theirs, ours):
        del checkpoint["@run"][:8]  # each run draws its own number
    assert theirs == ours


@each_loop
@pytest.mark.parametrize(
    ("fault", "message"),
    [({"divisor": 0}, "E.T is not finite"), ({"factor": 0.5}, "E.x is neither 0 nor 1")],
)
def test_a_fault_is_named_and_the_last_good_state_is_saved(how, fault, message, program, tmp_path):
    run = Run(how, stimulus(**fault), tmp_path, program)
    result = run.start()
    assert result.returncode == 1 and f"{message} after step" in result.stderr
    saved = len(ss.load_recording(run.path))
    assert 0 < saved <= FAULTY_STEP and f"at step {saved}" in result.stderr.replace(",", "")
    run.assert_equals_a_run_in_memory(saved)


@each_loop
def test_a_second_writer_is_refused(how, program, tmp_path):
    run = Run(how, stimulus(), tmp_path, program)
    run.journal.mkdir()
    with locked(run.journal / "lock"):
        result = run.start()
    assert result.returncode == 1 and "another process is writing" in result.stderr


@each_loop
@pytest.mark.parametrize("error", ["ENOSYS", "ENOLCK"])
def test_a_file_system_without_locks_or_folder_sync(how, error, limited, program, tmp_path):
    run = Run(how, stimulus(), tmp_path, program)
    result = run.start(limited(error))
    assert result.returncode == 0, result.stderr
    run.assert_equals_a_run_in_memory(STEPS)
    assert not (run.journal / "lock.owner").exists()


@each_loop
@pytest.mark.parametrize("where", ["here", "elsewhere"])
def test_without_locks_a_living_writer_is_respected_and_a_dead_one_is_not(
    how, where, limited, program, tmp_path
):
    run = Run(how, stimulus(), tmp_path, program)
    run.journal.mkdir()
    claim = run.journal / "lock.owner"
    with subprocess.Popen(["sleep", "600"]) as writer:
        host = socket.gethostname() if where == "here" else "another-node"
        claim.write_text(f"{host} {writer.pid}\n")
        refused = run.start(limited("ENOLCK"))
        writer.kill()
    assert refused.returncode == 1
    assert "another process is writing" in refused.stderr and "lock.owner" in refused.stderr
    if where == "elsewhere":
        os.utime(claim, (time.time() - 130,) * 2)
    assert run.start(limited("ENOLCK")).returncode == 0


def test_the_results_of_another_run_are_refused(program, tmp_path):
    first, second = (Run("export", stimulus(), tmp_path / name, program) for name in "ab")
    first.start()
    first.journal.rename(second.journal)
    assert "the results of another run" in second.start().stderr
    with pytest.raises(InputError, match="the results of another run"):
        ss.load_recording(second.path)
