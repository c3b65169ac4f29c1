"""One session, saved as each tool saves it, is read as the same spikes, trials and rest."""

import sys
from datetime import UTC, datetime
from pathlib import Path

import h5py
import neo
import numpy as np
import pandas as pd
import pynwb
import pytest
import quantities as pq
from scipy.io import savemat
from scipy.signal import lfilter

import spikingsorn as ss
from spikingsorn.analysis.session import make_session
from spikingsorn.cli import main
from spikingsorn.errors import InputError
from spikingsorn.io import read_session, write_nwb

RNG = np.random.default_rng(0)
UNITS = [2, 3, 10, 11, 40, 107]
SPIKES = pd.DataFrame(
    {"time": np.sort(RNG.integers(0, 30_000, 1_500)) / 1000, "unit": RNG.choice(UNITS, 1_500)}
)
TRAINS = [SPIKES.time[SPIKES.unit == unit].to_numpy() for unit in UNITS]
TRIALS = pd.DataFrame(
    {"start": np.arange(10.0, 20), "stop": np.arange(10.5, 20), "odour": ["mint", "citral"] * 5}
)
REST = np.array([[0, 9.0], [21, 30]])


def histogram(epochs):
    """The expected raster in bins of 20 ms, from whole milliseconds."""
    bins = np.concatenate(
        [np.arange(round(50 * start), round(50 * stop)) for start, stop in epochs]
    )
    return np.column_stack([np.isin(bins, np.round(1000 * train) // 20) for train in TRAINS])


def assert_the_session(data, width=0.02, labels=None, rest=None):
    session = make_session(data, data, labels, rest, width)
    np.testing.assert_array_equal(session.rest.raster, histogram(REST))
    np.testing.assert_array_equal(
        session.evoked.raster, histogram(TRIALS[["start", "stop"]].to_numpy())
    )
    assert np.array(session.alphabet)[session.codes].tolist() == TRIALS.odour.repeat(25).tolist()


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SPIKES.to_csv("spikes.csv", index=False)
    TRIALS.to_csv("trials.csv", index=False)
    pd.DataFrame(REST, columns=["start", "stop"]).to_csv("rest.csv", index=False)


def read(path, **options):
    return read_session(path, **{"labels": "trials.csv", "rest": "rest.csv"} | options)


SPIKE_TABLES = {
    "no header": SPIKES.to_csv(index=False, header=False),
    "pandas after sorting": SPIKES.sort_values("unit").to_csv(),
    "R": "time unit\n" + SPIKES.set_axis(range(1, 1_501)).to_csv(sep=" ", header=False),
    "more columns": SPIKES.assign(channel=1, amplitude=0.5).iloc[:, ::-1].to_csv(index=False),
    "own names": SPIKES.iloc[:, ::-1].to_csv(index=False, header=["SortedUnit", "when"]),
    "text units": SPIKES.assign(unit="cell " + SPIKES.unit.astype(str)).to_csv(index=False),
    "large units": SPIKES.assign(unit=SPIKES.unit + 2**62).to_csv(index=False),
    "units with a point": SPIKES.astype(float).to_csv(index=False),
    "decimal commas": SPIKES.to_csv(index=False, sep=";", decimal=","),
    "details above": "Mouse,7\nRows,1500\n\nunit,time\n-,s\n"
    + SPIKES.iloc[:, ::-1].to_csv(index=False, header=False),
    "SONATA": SPIKES.assign(area="v1").to_csv(
        index=False, sep=" ", header=["timestamps", "node_ids", "population"]
    ),
}


@pytest.mark.parametrize("form", SPIKE_TABLES)
def test_spike_tables(form):
    Path("own.csv").write_text(SPIKE_TABLES[form])
    assert_the_session(read("own.csv"))


@pytest.mark.parametrize(
    ("name", "header"), [("nest.dat", "# NEST version: 3.6\nsender\ttime_ms\n"), ("nest.gdf", "")]
)
def test_nest_counts_milliseconds_and_other_units_are_converted(name, header):
    Path(name).write_text(
        header
        + "".join(f"{unit}\t{1000 * time:.3f}\t\n" for time, unit in SPIKES.itertuples(False))
    )
    TRIALS.to_csv("trials.csv", index=False, header=["start (s)", "stop (s)", "odour"])
    assert_the_session(read(name, rest="0:9000,21000:30000"), "20 ms")


def test_columns_are_chosen_by_option():
    SPIKES.assign(a=1).to_csv("own.csv", index=False, header=["when", "who", "a"])
    trials = pd.DataFrame(
        {"correct": 1, "odour": TRIALS.odour, "onset": TRIALS.start, "duration": 0.5}
    )
    trials.to_csv("trials.csv", index=False, sep="\t")
    assert_the_session(read("own.csv", time_column="when", unit_column="who", label_column="odour"))
    with pytest.raises(InputError, match="--time-column"):
        read("own.csv")


def test_unix_time():
    epoch = 1_700_000_000
    SPIKES.assign(time=SPIKES.time + epoch).to_csv("own.csv", index=False)
    TRIALS.assign(start=TRIALS.start + epoch, stop=TRIALS.stop + epoch).to_csv(
        "trials.csv", index=False
    )
    assert_the_session(read("own.csv", rest=REST + epoch))


def test_a_sonata_report_keeps_its_populations_apart():
    with h5py.File("out.h5", "w") as file:
        for population in ("v1", "lgn"):
            file[f"spikes/{population}/timestamps"] = np.round(1000 * SPIKES.time)
            file[f"spikes/{population}/timestamps"].attrs["units"] = "ms"
            file[f"spikes/{population}/node_ids"] = SPIKES.unit.astype(np.uint64)
    TRIALS.to_csv("trials.csv", index=False, header=["start_s", "stop_s", "odour"])
    assert_the_session(read("out.h5", rest=REST * pq.s, population="v1"), 20)
    assert len(read("out.h5").names) == 12


def test_a_phy_folder_is_read_as_neo_reads_it_but_without_noise():
    folder = Path("sorted")
    folder.mkdir()
    np.save(
        folder / "spike_times.npy",
        np.r_[np.round(30_000 * SPIKES.time), 900_000].astype(np.uint64)[:, None],
    )
    np.save(folder / "spike_templates.npy", np.zeros(1_501, np.uint32))
    np.save(folder / "spike_clusters.npy", np.r_[SPIKES.unit, 500].astype(np.int32))
    (folder / "params.py").write_text("dat_path = 'a.bin'\nsample_rate = 30000.\n")
    groups = pd.DataFrame(
        {"cluster_id": [*UNITS, 500], "group": ["good"] * 2 + ["mua"] * 4 + ["noise"]}
    )
    groups.to_csv(folder / "cluster_group.tsv", sep="\t", index=False)
    with pytest.warns(UserWarning, match="1 clusters marked as noise"):
        data = read(folder)
    assert_the_session(data)
    # Neo cannot read a column.
    np.save(folder / "spike_times.npy", np.load(folder / "spike_times.npy").ravel())
    for unit, train in enumerate(neo.io.PhyIO(str(folder)).read_segment().spiketrains[:6]):
        np.testing.assert_allclose(data.times[data.units == unit], train.rescale("s").magnitude)
    assert read(folder, population="good").names == ("2", "3")


@pytest.mark.parametrize(
    "activity",
    [
        {"spike_times": SPIKES.time.to_numpy(), "spike_clusters": SPIKES.unit.to_numpy(float)},
        {
            "sp": {
                "st": SPIKES.time.to_numpy(np.float32)[:, None],
                "clu": SPIKES.unit.to_numpy()[:, None],
            }
        },
        {"spikes": {"times": np.array(TRAINS, dtype=object), "UID": UNITS}},
        {"spikes": SPIKES.to_numpy()},
    ],
    ids=["vectors", "struct in single precision", "cells", "matrix"],
)
def test_matlab(activity):
    trials = {
        "start": TRIALS.start.to_numpy(),
        "stop": TRIALS.stop.to_numpy(),
        "odour": TRIALS.odour.to_numpy(object),
    }
    savemat("own.mat", activity | {"trials": trials, "sleep": REST})
    assert_the_session(read_session("own.mat", rest="sleep"))


def save_nwb(fill=lambda nwb: None, **unit):
    nwb = pynwb.NWBFile("a test", "test", datetime.now(UTC))
    for number, train in zip(UNITS, TRAINS, strict=True):
        nwb.add_unit(id=number, spike_times=train, **unit)
    nwb.add_trial_column("odour", "")
    for start, stop, odour in TRIALS.itertuples(index=False):
        nwb.add_trial(start, stop, odour=odour)
    for span, tags in zip(
        [*REST, (10.0, 20.0)], [["rest", "before"], ["rest"], ["task"]], strict=True
    ):
        nwb.add_epoch(*span, tags=tags)
    fill(nwb)
    with pynwb.NWBHDF5IO("own.nwb", "w") as file:
        file.write(nwb)


def test_nwb_and_csv_give_equal_numbers_in_one_command():
    save_nwb()
    assert_the_session(read_session("own.nwb", rest="rest"))
    for words in (
        "--session own.nwb --rest rest --bin-width 20ms --out nwb.html",
        "--session spikes.csv --rest rest.csv --labels trials.csv --bin-width 0.02 --out csv.html",
    ):
        assert main(["compare", "--surrogates", "19", *words.split()]) == 0
    assert Path("nwb.measures.csv").read_text() == Path("csv.measures.csv").read_text()


def test_time_that_nwb_calls_unobserved_or_invalid_is_left_out():
    save_nwb(
        lambda nwb: nwb.add_invalid_time_interval(9.0, 9.5),
        obs_intervals=[[0.0, 19.5], [21.0, 30.0]],
    )
    assert_the_session(read_session("own.nwb", rest="0:9.5,20:40"))


def test_neo_objects_keep_their_units():
    segment = neo.Segment()
    for place, train in enumerate(TRAINS):
        own = neo.SpikeTrain(train * pq.s, t_stop=30 * pq.s)
        segment.spiketrains.append(own if place % 2 else own.rescale("ms"))
    trials = neo.Epoch(
        TRIALS.start.to_numpy() * pq.s, np.full(10, 500) * pq.ms, TRIALS.odour.to_numpy(str)
    )
    for source in (segment, list(segment.spiketrains)):
        assert_the_session(source, 0.02 * pq.s, trials, REST * pq.s)


@pytest.mark.slow
def test_pynapple_objects():
    import pynapple as nap

    trains = {
        unit: nap.Ts(1000 * train, time_units="ms")
        for unit, train in zip(UNITS, TRAINS, strict=True)
    }
    group = nap.TsGroup(trains, time_support=nap.IntervalSet(0, 30))
    trials = nap.IntervalSet(
        TRIALS.start.to_numpy(), TRIALS.stop.to_numpy(), metadata={"odour": list(TRIALS.odour)}
    )
    assert_the_session(group, "20 ms", trials, nap.IntervalSet(REST))


def calcium():
    """Return events at least 20 frames apart, and their noisy, slowly decaying traces."""
    rng = np.random.default_rng(1)
    events = (rng.random((900, 6)) < 0.4) & (np.arange(900) % 20 == 5)[:, None]
    return events, 2 + lfilter([1], [1, -0.7], events, axis=0) + rng.normal(0, 0.01, events.shape)


@pytest.mark.parametrize("threshold", [2.5, "10sd"])
def test_a_calcium_transient_is_one_event_at_its_frames_time(threshold):
    events, traces = calcium()
    table = pd.DataFrame(traces).add_prefix("roi ").assign(time=np.round(np.arange(900) / 30, 3))
    table.to_csv("traces.csv", index=False)
    data = read("traces.csv", threshold=threshold)
    np.testing.assert_array_equal(
        make_session(data, data).rest.raster, events[np.r_[:270, 630:900]]
    )
    np.save("F.npy", traces.T)
    turned = read_session("F.npy", threshold=threshold, transpose=True)
    np.testing.assert_array_equal([turned.times, turned.units], np.nonzero(events))
    with pytest.raises(InputError, match="need a --threshold"):
        read("traces.csv", raster=True)


def test_traces_in_nwb():
    from pynwb.testing.mock.ophys import mock_RoiResponseSeries

    events, traces = calcium()
    save_nwb(lambda nwb: mock_RoiResponseSeries(data=traces, rate=30.0, nwbfile=nwb))
    data = read_session("own.nwb", rest="rest", threshold=2.5)
    np.testing.assert_array_equal(
        make_session(data, data).rest.raster, events[np.r_[:270, 630:900]]
    )


def test_a_recording_goes_in_directly_from_its_file_or_as_valid_nwb():
    net = ss.Network(ss.load_model("lazar2009"), seed=1, alphabet="abc")
    evoked = net.run(ss.stimuli.words(["abc"], steps=300), record=["E.x", "I.x"], to="evoked.h5")
    rest = net.run(steps=300, record=["E.x", "I.x"], to="rest.h5")
    expected = ss.analysis.compare_activity(rest["E.x"], evoked["E.x"], evoked.symbols, 3)
    pd.testing.assert_frame_equal(
        ss.analysis.compare_activity(rest, evoked, surrogates=3), expected
    )

    for name, recording in (("evoked", evoked), ("rest", rest)):
        write_nwb(recording, f"{name}.nwb")
        assert not pynwb.validate(path=f"{name}.nwb")
    nwb = ["--rest", "no_symbol", "--population", "E", "--bin-width", str(net.dt)]
    for suffix, more in (("h5", []), ("nwb", nwb)):
        files = ["--spontaneous", f"rest.{suffix}", "--evoked", f"evoked.{suffix}"]
        assert main(["compare", *files, "--surrogates", "3", *more]) == 0
        numbers = pd.read_csv("comparison.measures.csv", index_col="measure")
        np.testing.assert_allclose(numbers.loc[expected.index, expected.columns], expected)
    with pytest.raises(InputError, match="overwrite=True"):
        write_nwb(rest, "rest.nwb")


@pytest.mark.parametrize(("name", "module"), [("own.nwb", "pynwb"), ("own.mat", "pymatreader")])
def test_a_damaged_file_and_a_missing_package_are_named(monkeypatch, name, module):
    Path(name).write_text("not what its name says")
    with pytest.raises(InputError, match="cannot be read as"):
        read(name)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=r"pip install '\.\[recordings\]'"):
        read(name)
