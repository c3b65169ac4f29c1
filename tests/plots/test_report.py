import tracemalloc

import matplotlib as mpl
import numpy as np
import pytest

import spikingsorn as ss
from spikingsorn.cli import main
from spikingsorn.plots import report


@pytest.fixture
def sections(monkeypatch):
    """The sections of the next report, by title, which is then not rendered."""
    found = {}
    monkeypatch.setattr(
        report, "write_page", lambda path, title, parts: found.update({p.title: p for p in parts})
    )
    return found


def network():
    return ss.Network(ss.load_model("lazar2009"), seed=1)


def test_the_command_writes_a_page_in_which_symbols_stay_text(tmp_path):
    before = mpl.rcParams["font.size"]
    network().run(
        ss.stimuli.random_symbols(["<b>", "$"], steps=300, seed=1), to=tmp_path / "é run.h5"
    )
    assert main(["report", str(tmp_path / "é run.h5")]) == 0
    page = (tmp_path / "é run.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert mpl.rcParams["font.size"] == before


def test_the_figures_show_the_recorded_values(sections):
    net = network()
    net.run("abc", steps=1_000)
    records = [
        ss.Record("E.x", units=range(50, 90)),
        ss.Record("E.T", every=100),
        ss.Record("E_to_E.w", every=500),
    ]
    run = net.run("abc", steps=2_000, record=records)
    report.write_report("unused.html", run)

    _, end, rate, _ = sections["Activity of E"].figures[0].axes
    steps, units = np.nonzero(run["E.x"][-200:])
    np.testing.assert_array_equal(
        end.collections[0].get_offsets(), np.c_[steps + 2_800, units + 50]
    )
    np.testing.assert_allclose(rate.lines[0].get_ydata(), run["E.x"].reshape(200, -1).mean(axis=1))
    threshold = sections["Recorded variables"].figures[0].axes[0].lines[0]
    np.testing.assert_array_equal(threshold.get_xydata(), np.c_[run.steps("E.T"), run["E.T"][:, 0]])


@pytest.mark.parametrize(
    ("steps", "record", "drawn"),
    [
        (50, [], False),
        (0, ["E.x"], False),
        (1, ["E.x", "E.T"], True),
        (9, [ss.Record("E.x", every=10)], False),
    ],
)
def test_short_silent_and_empty_runs_show_their_final_state(
    sections, tmp_path, steps, record, drawn
):
    report.write_report(
        "unused.html", network().run(steps=steps, record=record, to=tmp_path / "run.h5")
    )
    assert {"Final thresholds", "Final weights"} <= sections.keys()
    assert ("Activity of E" in sections) == drawn


@pytest.mark.slow
def test_a_spiking_run_is_shown_in_hertz(sections, tmp_path):
    run = ss.Network(ss.load_model("miner2016"), seed=1).run(steps=10_000, to=tmp_path / "run.h5")
    report.write_report("unused.html", run)
    expected = len(run.spike_times("E")[0]) / run["E.spikes"].shape[1] / (len(run) * run.dt)
    assert sections["Activity of E"].table.iloc[0].tolist() == ["Rate (Hz)", f"{expected:.3g}"]


@pytest.mark.slow
def test_a_long_run_is_never_read_whole(sections, tmp_path):
    run = network().run("abc", steps=3_000_000, to=tmp_path / "run.h5")
    tracemalloc.start()
    report.write_report("unused.html", run)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < run["E.x"].size / 8
