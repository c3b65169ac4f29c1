"""A file and its journal: neither is mistaken, orphaned or deleted.

An open recording keeps its data.
"""

import copy
import pickle
import resource
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import specimens
from crashes import Killed, killed_at_rename, killed_before_packing

import spikingsorn as ss
from spikingsorn.cli import main
from spikingsorn.errors import InputError, SimulationError
from spikingsorn.storage.runfile import RunWriter
from spikingsorn.storage.stored import StoredRun

STIMULUS = specimens.stimulus("lazar", 900)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def expected(steps):
    return specimens.network("lazar").run(STIMULUS, steps=steps)


def finished_run(path="run.h5", steps=300):
    return specimens.network("lazar").run(STIMULUS, steps=steps, to=path)


def killed_run(path="run.h5", steps=300):
    with killed_before_packing():
        finished_run(path, steps)
    return ss.load_recording(path)


def killed_extension(path="run.h5"):
    finished_run(path, 100)
    with killed_before_packing():
        ss.resume(path, steps=300)


def replace_run():
    ss.Network(specimens.model("lazar"), seed=2).run("cab", steps=300, to="run.h5", force=True)


def names():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize("kill", [killed_run, killed_extension])
def test_a_file_without_its_journal_says_so(kill):
    kill()
    shutil.copy("run.h5", "copy.h5")
    for call in (ss.load_recording, ss.Network.load, ss.resume):
        with pytest.raises(InputError, match=r"copy\.h5 .* journal is missing"):
            call("copy.h5")
    with h5py.File("copy.h5") as file:
        assert file.attrs["journal"] and not file.attrs["complete"]
    assert names() == ["copy.h5", "run.h5", "run.h5.journal"]


@pytest.mark.parametrize("lost", ["checkpoint.bin", "recording-0.bin"])
def test_a_run_goes_on_without_its_journal_only_on_request(lost, capsys):
    killed_extension()
    assert main(["resume", "run.h5", "--without-journal"]) == 1
    assert "has lost no journal" in capsys.readouterr().err
    Path("run.h5.journal", lost).unlink()
    assert main(["resume", "run.h5"]) == 1
    remedy = "the 100 steps in the file with: spikingsorn resume run.h5 --without-journal"
    assert remedy in capsys.readouterr().err
    assert main(["resume", "run.h5", "--without-journal"]) == 0
    specimens.assert_same_recording(expected(300), ss.load_recording("run.h5"))


def test_a_renamed_file_finds_its_journal():
    killed_run()
    Path("run.h5").rename("keep.h5")
    specimens.assert_same_recording(expected(300), ss.load_recording("keep.h5"))
    specimens.assert_same_recording(expected(900), ss.resume("keep.h5", steps=900))
    assert names() == ["keep.h5"]


def test_only_force_deletes_the_journal_of_a_moved_file():
    killed_run()
    Path("run.h5").rename("keep.h5")
    net = specimens.network("lazar")
    message = r"run\.h5\.journal holds a stopped run, up to step 300.*--force"
    for call in (lambda: net.save("run.h5"), lambda: net.run("abc", to="run.h5")):
        with pytest.raises(InputError, match=message):
            call()
    assert len(ss.load_recording("keep.h5")) == 300
    net.save("run.h5", force=True)
    assert names() == ["keep.h5", "run.h5"]


@pytest.mark.parametrize("intruder", ["another run", "an earlier copy"])
def test_resuming_a_file_keeps_a_journal_that_is_not_its_own(intruder):
    finished_run("other.h5", 50)
    if intruder == "another run":
        killed_run()
    else:
        shutil.copy("other.h5", "run.h5")
        ss.resume("run.h5", steps=100)
        with killed_before_packing():
            ss.resume("run.h5", steps=300)
    Path("run.h5").rename("keep.h5")
    Path("other.h5").rename("run.h5")
    with pytest.raises(InputError, match="holds a stopped run"):
        ss.resume("run.h5", steps=60)
    Path("run.h5.journal").rename("keep.h5.journal")
    specimens.assert_same_recording(expected(300), ss.load_recording("keep.h5"))


def test_a_run_is_not_packed_into_a_file_that_took_its_name(monkeypatch):
    finished_run("other.h5", 50)
    finish = RunWriter.finish

    def swap_and_finish(writer, state):
        Path("run.h5").rename("keep.h5")
        shutil.copy("other.h5", "run.h5")
        finish(writer, state)

    monkeypatch.setattr(RunWriter, "finish", swap_and_finish)
    with pytest.raises(SimulationError, match="another file has taken its place"):
        finished_run()
    assert Path("run.h5").read_bytes() == Path("other.h5").read_bytes()
    Path("run.h5").unlink()
    specimens.assert_same_recording(expected(300), ss.load_recording("keep.h5"))


@pytest.mark.parametrize("start", ["finished", "killed", "renamed"])
def test_a_kill_at_any_rename_loses_nothing(start):
    for count in range(100):
        path = Path(f"{count}.h5")
        (finished_run if start == "finished" else killed_run)(path)
        path = path.rename(f"renamed {path}") if start == "renamed" else path
        try:
            with killed_at_rename(count):
                ss.resume(path, steps=600)
            break
        except Killed:
            steps = len(ss.load_recording(path))
            assert steps in (300, 600)
            specimens.assert_same_recording(expected(900), ss.resume(path, steps=900))
    assert 4 <= count < 99


def test_a_reader_that_meets_the_end_of_a_run_looks_again(monkeypatch):
    killed_run()
    read_journal = StoredRun._read_journal

    def packed_meanwhile(run):
        monkeypatch.setattr(StoredRun, "_read_journal", read_journal)
        ss.resume("run.h5")
        read_journal(run)

    monkeypatch.setattr(StoredRun, "_read_journal", packed_meanwhile)
    specimens.assert_same_recording(expected(300), ss.load_recording("run.h5"))


@pytest.mark.parametrize("make", [finished_run, killed_run])
@pytest.mark.parametrize(
    "change", [replace_run, lambda: ss.resume("run.h5", steps=900)], ids=["forced", "resumed"]
)
def test_a_recording_and_its_copies_keep_their_data_and_its_pickle_refuses(make, change):
    recording = make()
    early, pickled = [copy.copy(recording), copy.deepcopy(recording)], pickle.dumps(recording)
    change()
    for kept in (recording, *early, copy.deepcopy(recording)):
        specimens.assert_same_recording(expected(300), kept)
        np.testing.assert_array_equal(kept.final("E.T"), expected(300).final("E.T"))
    with pytest.raises(InputError, match="this recording was pickled"):
        pickle.loads(pickled)


def test_a_pickle_finds_its_file_from_another_folder(tmp_path, monkeypatch):
    recording = finished_run()
    monkeypatch.chdir(tmp_path.parent)
    specimens.assert_same_recording(expected(300), pickle.loads(pickle.dumps(recording)))
    unpickled = pickle.loads(pickle.dumps(recording["E.x"]))
    np.testing.assert_array_equal(unpickled, expected(300)["E.x"])


def test_a_recording_whose_files_are_written_over_raises():
    recording, killed = finished_run(), killed_run("killed.h5")
    ss.Network(specimens.model("lazar"), seed=2).run("cab", steps=300, to="other.h5")
    shutil.copyfile("other.h5", "run.h5")
    for read in (
        lambda: recording["E.x"][:],
        lambda: recording.final("E.T"),
        lambda: recording.weights("E_to_E"),
    ):
        with pytest.raises(InputError, match="written over"):
            read()
    Path("killed.h5.journal/recording-0.bin").write_bytes(b"")
    with pytest.raises(InputError, match="cut short"):
        killed["E.x"][-1]


@pytest.mark.parametrize("limit", [100, 3_000, 20_000, 60_000])
def test_a_failed_write_is_one_message_and_leaves_nothing(limit):
    ss.Network(specimens.model("lazar")).save("run.h5")
    options = ["--steps", "10", "--record", "E.T", "--out", "new.h5"]
    result = subprocess.run(
        [*specimens.COMMAND, "run", "run.h5", *options],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
    )
    [line] = result.stderr.splitlines()
    assert result.returncode == 1 and "too large" in line and "new.h5" in line
    assert names() == ["run.h5"]
