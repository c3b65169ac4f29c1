"""What every release wrote opens whole, and goes on as if it had never stopped.

make_fixtures.py makes the files.
"""

import dataclasses
import shutil
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import specimens
from crashes import Killed, killed_at_rename, killed_before_packing

import spikingsorn as ss
from spikingsorn.errors import InputError
from spikingsorn.storage.hdf5 import FORMAT_VERSION
from spikingsorn.storage.runfile import RunWriter, forget_journal
from spikingsorn.storage.stored import StoredRun

FIXTURES = Path(__file__).with_name("fixtures")
each_version = pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
each_model = pytest.mark.parametrize("name", ["lazar", "zheng", "spiking"])


def unpacked(version, name, folder):
    with tarfile.open(FIXTURES / f"format-{version}-{name}.tar.xz") as archive:
        archive.extractall(folder)
    return folder


def assert_raster(recording, steps, expected):
    """`expected` is the file of a whole run's raster, as packed bits."""
    raster = recording[recording.names[0]][:]
    assert len(raster) == steps and raster.any()
    np.testing.assert_array_equal(raster.ravel(), np.unpackbits(np.load(expected))[: raster.size])
    assert len(recording["E_to_E.w"]) == steps // 300


@each_version
@each_model
@pytest.mark.parametrize("file", ["finished.h5", "run.h5"], ids=["finished", "killed"])
def test_a_run_opens_and_resumes(version, name, file, tmp_path):
    path = unpacked(version, name, tmp_path) / file
    assert_raster(ss.load_recording(path), 600, tmp_path / "finished.npy")
    assert_raster(ss.resume(path, steps=1200), 1200, tmp_path / "finished.npy")
    with h5py.File(path) as stored:
        assert stored.attrs["format_version"] == FORMAT_VERSION and not stored.attrs["journal"]
    assert not Path(f"{path}.journal").exists()


@each_version
@each_model
def test_an_exported_folder_opens(version, name, tmp_path):
    project = unpacked(version, name, tmp_path) / "project"
    assert_raster(ss.load_recording(project), 600, tmp_path / "finished.npy")
    specimens.assert_same_state(ss.Network.load(tmp_path / "finished.h5"), ss.Network.load(project))


@each_version
def test_a_killed_run_is_not_read_without_its_journal(version, tmp_path):
    copy = shutil.copy(unpacked(version, "lazar", tmp_path) / "run.h5", tmp_path / "copy.h5")
    with pytest.raises(InputError, match="journal is missing"):
        ss.Network.load(copy)


@pytest.mark.parametrize("file", ["finished.h5", "run.h5"], ids=["finished", "killed"])
def test_a_kill_at_any_moment_of_an_upgrade_loses_nothing(file, tmp_path):
    for count in range(100):
        folder = unpacked(1, "lazar", tmp_path / f"{count}")
        try:
            with killed_at_rename(count):
                ss.resume(folder / file, steps=900)
            break
        except Killed:
            assert len(ss.load_recording(folder / file)) in (600, 900)
            assert_raster(ss.resume(folder / file, steps=1200), 1200, folder / "finished.npy")
    assert 6 <= count < 99


def test_a_state_with_other_arrays_replaces_the_stored_one(tmp_path):
    path = tmp_path / "run.h5"
    with killed_before_packing():
        specimens.network("lazar").run("abc", steps=300, to=path)
    run = StoredRun(path)
    rows, state = ss.load_recording(path).packed("E.x"), run.read_state()
    state["E.threshold"] = state.pop("E.T")
    model = run.plan.model.with_parameters(eta_ip=0.5)
    run.plan = dataclasses.replace(run.plan, model=model, steps=400)
    with RunWriter(path) as writer:
        writer.reopen(run, state)
        assert StoredRun(path).read_state().keys() == state.keys()
        # An array may also change its length.
        writer.commit(state | {"E.threshold": np.arange(99.0)})
    recording = ss.load_recording(path)
    assert (len(recording), recording.steps_planned) == (300, 400)
    assert recording.model.parameters["eta_ip"] == 0.5
    np.testing.assert_array_equal(recording.packed("E.x"), rows)
    np.testing.assert_array_equal(recording.final("E.threshold"), np.arange(99))


def test_an_old_file_gets_its_units_by_being_resumed(tmp_path):
    path = unpacked(1, "spiking", tmp_path) / "finished.h5"
    with pytest.warns(UserWarning, match="has no units.*resume"):
        ss.load_recording(path).to_neo()
    assert ss.resume(path).to_neo().segments[0].analogsignals[0].dimensionality.string == "V"


@each_version
def test_a_damaged_journal_is_set_aside_on_request(version, tmp_path):
    path = unpacked(version, "lazar", tmp_path) / "run.h5"
    (tmp_path / "run.h5.journal/recording-0.bin").write_bytes(b"")
    with pytest.raises(InputError, match=r"cut short.*--without-journal"):
        ss.load_recording(path)
    forget_journal(path)
    assert_raster(ss.resume(path), 600, tmp_path / "finished.npy")
    assert len(list(tmp_path.glob("run.h5.*.journal/checkpoint.bin"))) == 1


@each_version
def test_a_renamed_file_finds_its_journal(version, tmp_path):
    path = (unpacked(version, "lazar", tmp_path) / "run.h5").rename(tmp_path / "keep.h5")
    assert_raster(ss.resume(path, steps=1200), 1200, tmp_path / "finished.npy")
    assert not list(tmp_path.glob("*.journal"))
