"""Recordings in memory and on disk."""

import copy
import json
import operator
import pickle
import shutil
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import pytest
import specimens

import spikingsorn as ss
from spikingsorn.errors import InputError
from spikingsorn.storage.hdf5 import FORMAT_VERSION

RECORD = ["E.x", ss.Record("E.T", every=10, units=[7, 2]), ss.Record("E_to_E.w", every=20_000)]


class Runs(NamedTuple):
    memory: ss.Recording
    stored: ss.Recording


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The same run in memory and in a file, long enough for several chunks."""
    path = tmp_path_factory.mktemp("a folder, é") / "run.h5"
    stimulus = specimens.stimulus("lazar", 70_001)
    return Runs(
        memory=specimens.network("lazar").run(stimulus, record=RECORD),
        stored=specimens.network("lazar").run(stimulus, record=RECORD, to=path),
    )


def test_a_file_holds_what_memory_does(runs):
    memory, stored = runs
    specimens.assert_same_recording(memory, stored)
    specimens.assert_same_recording(memory, pickle.loads(pickle.dumps(stored)))
    assert stored.complete and stored.model == memory.model and stored.versions["brian2"]
    assert stored["E.x"].mean() == memory["E.x"].mean() == (stored["E.x"] * 1.0).mean()


@pytest.mark.parametrize(
    "key",
    [
        5,
        -1,
        np.s_[32_000:33_000],
        np.s_[::-977, 3],
        np.s_[69_000:99_000, [4, 1]],
        np.s_[[9, 40_000, -2, 9]],
        np.s_[[1, 2], [3, 4]],
        np.s_[..., 2],
        np.s_[5:5],
        np.s_[7, 2:9],
        np.arange(70_001) % 1000 == 0,
    ],
)
def test_lazy_indexing_is_numpys(runs, key):
    memory, stored = runs
    np.testing.assert_array_equal(stored["E.x"][key], memory["E.x"][key], strict=True)


@pytest.mark.parametrize(
    "write",
    [
        lambda x: operator.ior(x, True),
        lambda x: operator.setitem(x, 0, True),
        lambda x: np.logical_not(x, out=x),
        lambda x: np.logical_or.at(x, 0, True),
        lambda x: x.fill(True),
        lambda x: x.sort(),
    ],
)
def test_a_stored_recording_is_read_only(runs, write):
    with pytest.raises(ValueError, match="read-only"):
        write(runs.stored["E.x"])


def test_a_stored_recording_serves_as_an_array(runs):
    memory, stored = (recording["E.x"] for recording in runs)
    assert np.add.reduce(stored, axis=None, where=stored) == memory.sum()
    assert stored.nbytes == memory.nbytes and True in stored and 2 not in stored
    with pytest.raises(ValueError, match="ambiguous"):
        bool(stored)
    for own in (copy.copy(stored), copy.deepcopy(stored), stored.copy()):
        own &= ~stored
        assert not own.any()


def test_h5py_alone_reads_a_file(runs):
    memory, stored = runs
    with h5py.File(stored.path) as file:
        x = np.unpackbits(file["recordings/E.x"][:], axis=1, count=61, bitorder="little")
        np.testing.assert_array_equal(x, memory["E.x"])
        shown = specimens.stimulus("lazar", 70_001).symbols
        np.testing.assert_array_equal(file["recordings/symbol"][:, 0], shown)
        assert file.attrs["complete"] and json.loads(file.attrs["parameters"])["size"] == 61
        assert file["recordings/E.x"].id.get_storage_size() < 0.9 * memory.packed("E.x").nbytes


def test_strides_subsets_and_snapshots_are_the_state_at_those_steps(runs):
    recording, net = runs.memory, specimens.network("lazar")
    net.run(specimens.stimulus("lazar", 40_000), record=[])
    assert recording.steps("E.T")[3999] == recording.steps("E_to_E.w")[1] == 39_999
    np.testing.assert_array_equal(recording["E.T"][3999], net["E.T", [7, 2]])
    snapshot = recording.weights("E_to_E", 1)
    np.testing.assert_array_equal(snapshot.toarray(), net.weights("E_to_E").toarray())


@pytest.mark.parametrize("name", ["lazar", "spiking"])
def test_spike_times_are_the_raster(name, tmp_path):
    net = specimens.network(name)
    net.run(steps=123)
    variable = "E.x" if name == "lazar" else "E.spikes"
    recording = net.run(
        specimens.stimulus(name, 3000),
        record=ss.Record(variable, units=[30, 4, 9]),
        to=tmp_path / "r.h5",
    )
    steps, columns = np.nonzero(recording[variable][:])
    times, units = recording.spike_times()
    assert len(times) > 3
    from_times = zip(np.round(times / net.dt), units, strict=True)
    from_raster = zip(steps + 123, np.array([30, 4, 9])[columns], strict=True)
    assert sorted(from_times) == sorted(from_raster)


def test_more_spikes_than_one_buffer_holds():
    net = specimens.network("spiking")
    net["bias"], net["refractory_period"] = "9 V", "0.1 ms"
    times, _ = net.run(steps=20_000, freeze=net.model.rule_names).spike_times()
    assert len(times) == 45 * 20_000


def test_opening_evaluates_nothing(runs):
    code = (
        "import sys, spikingsorn as ss; ss.load_recording(sys.argv[1])['E.x'][:]; "
        "print(sorted(sys.modules))"
    )
    modules = specimens.python(code, runs.stored.path)
    assert "'brian2'" not in modules and "spikingsorn.compiler" not in modules


def test_an_existing_file_is_kept(runs):
    before, net = runs.stored.path.read_bytes(), specimens.network("lazar")
    for call in (lambda: net.save(runs.stored.path), lambda: net.run("abc", to=runs.stored.path)):
        with pytest.raises(InputError, match=r"exists.*--force"):
            call()
    with pytest.raises(InputError, match="unknown symbol"):
        net.run("xyz", to=runs.stored.path, force=True)
    assert runs.stored.path.read_bytes() == before and net.step_count == 0
    assert [path.name for path in runs.stored.path.parent.iterdir()] == ["run.h5"]


def _edit(path, change):
    with h5py.File(path, "r+") as file:
        change(file)


def _from_a_later_release(file):
    file.attrs.modify("format_version", FORMAT_VERSION + 1)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:50_000]), "truncated"),
        (lambda path: path.write_text("a,b\n1,2\n"), "not an HDF5 file"),
        (lambda path: path.write_bytes(b""), "not an HDF5 file"),
        (lambda path: h5py.File(path, "w").close(), "not a spikingsorn run"),
        (lambda path: _edit(path, _from_a_later_release), "upgrade"),
        (lambda path: _edit(path, lambda f: f.pop("model")), "damaged"),
        (lambda path: _edit(path, lambda f: f.pop("checkpoint/E.T")), "damaged.*E.T"),
        (
            lambda path: _edit(path, lambda f: f["checkpoint/E_to_E.j"].__setitem__(0, 61)),
            "units that do not exist",
        ),
        (lambda path: path.unlink(), "no file"),
    ],
)
def test_bad_files_get_a_clear_error(runs, tmp_path, spoil, message):
    path = Path(shutil.copy(runs.stored.path, tmp_path / "bad.h5"))
    spoil(path)
    for call in (ss.Network.load, ss.resume):
        with pytest.raises(InputError, match=rf"(?=.*bad\.h5)(?=.*{message})"):
            call(path)


@pytest.mark.parametrize("name", ["lazar", "spiking"])
def test_the_first_files_of_version_1_open_and_resume(name, tmp_path):
    """Each fixture holds 600 steps. The array beside it is the raster of 1,200 without a stop."""
    fixture = Path(__file__).with_name("fixtures") / f"format-1-{name}.h5"
    recording = ss.resume(shutil.copy(fixture, tmp_path), steps=1200)
    expected = np.load(fixture.with_suffix(".npy"))
    np.testing.assert_array_equal(np.packbits(recording[recording.names[0]][:]), expected)
    assert expected.any() and ss.load_recording(fixture)["E_to_E.w"].shape[0] == 2


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lazar", "spiking"])
def test_binning_the_neo_export_with_elephant_returns_the_raster(name):
    import quantities
    from elephant.conversion import BinnedSpikeTrain

    net = specimens.network(name)
    net.run(steps=777)
    net["E.T" if name == "lazar" else "E.V_T", 0] = 1000
    recording = net.run(specimens.stimulus(name, 4000))
    segment = recording.to_neo().segments[0]
    binned = BinnedSpikeTrain(list(segment.spiketrains), bin_size=net.dt * 1e3 * quantities.ms)
    assert len(segment.spiketrains[0]) == 0
    np.testing.assert_array_equal(binned.to_bool_array().T, recording[recording.names[0]])


def test_neo_keeps_silent_units_labels_and_signals():
    net = specimens.network("lazar")
    net["E.T", 0] = 1000
    recording = net.run("abca" * 50, record=["E.x", ss.Record("E.T", every=50)])
    segment = recording.to_neo().segments[0]
    assert [len(train) for train in segment.spiketrains] == recording["E.x"].sum(axis=0).tolist()
    assert "".join(segment.events[0].labels) == "abca" * 50
    times = segment.analogsignals[0].times.rescale("ms")
    np.testing.assert_allclose(times.magnitude, [49, 99, 149, 199])


def test_neo_has_the_units_and_the_frozen_rules(tmp_path):
    for to in (None, tmp_path / "run.h5"):
        net = specimens.network("spiking")
        recording = net.run(steps=10, record=["E.V", "E.X"], freeze=["stdp"], to=to)
        block = recording.to_neo()
        voltage, position = block.segments[0].analogsignals
        np.testing.assert_allclose(voltage.rescale("mV").magnitude, 1e3 * recording["E.V"])
        np.testing.assert_allclose(position.rescale("um").magnitude, 1e6 * recording["E.X"])
        assert block.annotations["frozen"] == block.segments[0].annotations["frozen"] == ["stdp"]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("volt2", "V**2"),
        ("volt / second", "V/s"),
        ("mmolar", "mol/m**3"),
        ("amp / (metre ** 2)", "A/m**2"),
    ],
)
def test_neo_reads_brian2s_spelling_of_units(ours, theirs, monkeypatch):
    monkeypatch.setattr(ss.Recording, "si_unit", lambda *_: ours)
    recording = specimens.network("lazar").run(steps=3, record="E.T")
    signal = recording.to_neo().segments[0].analogsignals[0]
    np.testing.assert_allclose(signal.rescale(theirs).magnitude, recording["E.T"])
