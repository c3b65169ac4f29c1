"""`spikingsorn compare`, on recordings whose rest replays the evoked patterns exactly."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import spikingsorn as ss
from spikingsorn.analysis.session import make_session
from spikingsorn.cli import main
from spikingsorn.io import read_session

PATTERNS = np.kron(np.eye(3), np.ones(8)) > 0
EVOKED, SPONTANEOUS = PATTERNS[np.arange(60) // 2 % 3], PATTERNS[np.arange(45) % 3]
LABELS = np.array(["<b>", "$\\x$", "café, noir"])[np.arange(60) // 2 % 3]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, raster in [("rest", SPONTANEOUS), ("seen", EVOKED)]:
        np.save(f"{name}.npy", raster)
        pd.DataFrame(raster * 1).to_csv(f"{name}.csv", index=False, sep=";")
        steps, units = np.nonzero(raster)
        spikes = pd.DataFrame({"cluster": 7 * units + 100, "time": 3600 + 0.1 * steps + 0.02})
        spikes.to_csv(f"{name}-spikes.csv", index=False)
    pd.Series(LABELS, name="stimulus").to_csv("labels.csv", index=False)
    np.save("labels.npy", LABELS)
    np.save("turned.npy", EVOKED.T)
    shown = pd.DataFrame(
        {"start": np.arange(0, 60, 2), "stop": np.arange(2, 62, 2), "label": LABELS[::2]}
    )
    shown.to_csv("steps.csv", index=False, header=False)
    shown.assign(start=3600 + shown.start / 10, stop=3600 + shown.stop / 10).to_csv(
        "times.csv", sep=";", decimal=",", index=False
    )


def compare(spontaneous, evoked, labels, *more):
    files = ["--spontaneous", spontaneous, "--evoked", evoked, "--labels", labels]
    return main(["compare", *files, "--surrogates", "19", *more])


def read_recordings(spontaneous, evoked, labels, width=None):
    """Return the two rasters, and the evoked steps' labels."""
    resting = read_session(spontaneous, raster=width is None)
    session = make_session(
        resting, read_session(evoked, labels=labels, raster=width is None), bin_width=width
    )
    return session.rest.raster, session.evoked.raster, np.array(session.alphabet)[session.codes]


@pytest.mark.filterwarnings("ignore:.*taken for")
@pytest.mark.parametrize(
    ("suffix", "labels", "width"),
    [
        (".npy", "labels.npy", None),
        (".csv", "labels.csv", None),
        (".npy", "steps.csv", None),
        ("-spikes.csv", "times.csv", 0.1),
    ],
)
def test_every_form_gives_the_same_recordings(suffix, labels, width):
    read = read_recordings(f"rest{suffix}", f"seen{suffix}", labels, width)
    for found, expected in zip(read, (SPONTANEOUS, EVOKED, LABELS), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_steps_between_presentations_are_left_out():
    Path("few.csv").write_text("4,5,b\n1,3,a\n")
    _, evoked, labels = read_recordings("rest.npy", "seen.npy", "few.csv")
    assert list(labels) == ["a", "a", "b"]
    np.testing.assert_array_equal(evoked, EVOKED[[1, 2, 4]])


@pytest.mark.parametrize(
    "table",
    [
        pd.Series(LABELS),
        pd.DataFrame(
            {"start": range(60), "stop": range(1, 61), "label": LABELS}, index=range(1, 61)
        ),
    ],
)
def test_labels_may_have_the_index_of_pandas_or_r(table):
    table.to_csv("own.csv")
    np.testing.assert_array_equal(read_recordings("rest.npy", "seen.npy", "own.csv")[2], LABELS)


@pytest.mark.parametrize("name", ["stimulus", "odour"])
def test_labels_by_step_may_stand_beside_the_steps_numbers(name):
    pd.DataFrame({"step": range(60), name: LABELS}).to_csv("own.csv", index=False)
    np.testing.assert_array_equal(read_recordings("rest.npy", "seen.npy", "own.csv")[2], LABELS)


def test_a_time_column_may_mention_its_unit():
    Path("own.csv").write_text("time (unit: ms),cell\n0,7\n2,9\n")
    Path("few.csv").write_text("0,3,a\n")
    assert read_recordings("own.csv", "own.csv", "few.csv", 1)[0].tolist() == [
        [1, 0],
        [0, 0],
        [0, 1],
    ]


def test_exact_replay_scores_zero_and_the_page_says_so_first(capsys):
    assert compare("rest.npy", "seen.npy", "labels.csv", "--out", "é/a page.html") == 0
    verdict = "Activity at rest resembles the evoked activity"
    assert capsys.readouterr().out.startswith(verdict)
    page = Path("é/a page.html").read_text(encoding="utf-8")
    assert page.index(verdict) < page.index("data:image/png")
    numbers = pd.read_csv("é/a page.measures.csv", index_col="measure")
    assert numbers.value["distance"] == 0
    assert min(numbers.low["distance"], numbers.time_shuffle["distance"]) > 4
    expected = ss.analysis.compare_activity(SPONTANEOUS, EVOKED, LABELS, 19)
    np.testing.assert_allclose(numbers.loc[expected.index, expected.columns], expected)


def test_names_of_units_stay_text_on_the_page_and_in_the_numbers():
    names = [f"=<i>{unit}" for unit in range(24)]
    tables = (pd.DataFrame(raster, columns=names) for raster in (SPONTANEOUS, EVOKED))
    ss.plots.write_comparison("page.html", *tables, LABELS, surrogates=19)
    page = Path("page.html").read_text(encoding="utf-8")
    assert "=&lt;i&gt;" in page
    assert "<i>" not in page
    members = pd.read_csv("page.measures.csv").units.dropna()
    assert len(members) == 2
    assert members.str.startswith("'=").all()


@pytest.mark.filterwarnings("error")
def test_labels_that_the_figures_font_lacks_are_numbered_and_listed():
    ss.plots.write_comparison("page.html", np.eye(2), np.eye(2), ["沸城", "b"], surrogates=1)
    assert "<td>1</td><td>沸城</td>" in Path("page.html").read_text(encoding="utf-8")


def test_the_pages_intervals_do_not_span_the_gaps_between_trials():
    steps = np.arange(4000)
    clocks = (steps[:, None] + np.arange(8)) % 10 == 0
    labels = np.where(steps % 100 < 25, np.array(["A", "B"])[steps // 100 % 2], "")
    ss.plots.write_comparison("page.html", clocks, clocks, labels, surrogates=3)
    numbers = pd.read_csv("page.measures.csv", index_col="measure")
    assert numbers.value.filter(like="CV of the intervals").tolist() == [0, 0]
    assert "too few surrogates" in Path("page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--session seen-spikes.csv --labels times.csv --bin-width 0.1", "needs --rest"),
        ("--session seen-spikes.csv --evoked seen.npy", "either --session"),
        ("--session seen-spikes.csv --rest 0:9 --bin-width 0.1", "give --labels"),
        (
            "--session seen-spikes.csv --rest 3500:3601 --labels times.csv --bin-width 0.1",
            "both in a rest epoch and",
        ),
        (
            "--session seen-spikes.csv --rest 0:9 --labels times.csv --bin-width 0.1",
            "same unit of time",
        ),
        (
            "--session seen-spikes.csv --rest 0:9 --labels times.csv --bin-width 20ms",
            "none on the spike times",
        ),
        (
            "--session seen-spikes.csv --rest sleep --labels times.csv --bin-width 0.1",
            "there is no file sleep",
        ),
        (
            "--session seen-spikes.csv --rest 0:9 --labels times.csv --bin-width 1 --transpose",
            "does not apply",
        ),
    ],
)
def test_mistakes_with_a_session_are_named(capsys, words, message):
    assert main(["compare", *words.split()]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "labels", "message"),
    [
        (["seen.npy", "rest.npy", "labels.csv"], "", "61 labels for 45 evoked steps"),
        (["rest-spikes.csv", "seen-spikes.csv", "times.csv"], "", "need a bin width"),
        (["rest.npy", "seen.npy", "times.csv", "--bin-width", "1"], "", "spike times need two"),
        (
            ["rest-spikes.csv", "seen-spikes.csv", "steps.csv", "--bin-width", "0.1"],
            "",
            "same unit of time",
        ),
        (
            ["rest-spikes.csv", "seen-spikes.csv", "labels.csv", "--bin-width", "0.1"],
            "",
            "three columns",
        ),
        (["rest.npy", "seen.npy", "own.csv"], "0,5,a\n4,8,b\n", "overlaps"),
        (["rest.npy", "seen.npy", "own.csv"], "0,5,a\n8,x,b\n", "line 2, column 2: 'x'"),
        (["rest.npy", "seen.npy", "own.csv"], "", "no labels"),
        (["rest.npy", "turned.npy", "labels.csv"], "", "seems transposed"),
        (["turned.npy", "turned.npy", "steps.csv"], "", "seems transposed"),
        (["turned.npy", "seen.npy", "steps.csv"], "", "one row per step"),
        (
            ["rest.npy", "seen.npy", "own.csv"],
            "start,stop,correct,angle\n0,5,1,45\n",
            "'correct', 'angle'; choose",
        ),
        (["rest.npy", "seen.npy", "own.csv"], "0,5,mint\n5,9,Mint.\n", "differ only in spelling"),
        (
            ["rest.npy", "seen.npy", "labels.csv", "--label-column", "odour"],
            "",
            "unknown column 'odour'",
        ),
        (["rest.npy", "seen.npy", "labels.csv", "--surrogates", "0"], "", "number of surrogates"),
        (["rest.npy", "missing.npy", "labels.csv"], "", "missing.npy"),
        (["rest.npy", "seen.npy", "labels.csv", "--out", "seen.npy"], "", "must end in .html"),
    ],
)
def test_mistakes_are_named(tmp_path, capsys, arguments, labels, message):
    (tmp_path / "own.csv").write_text(labels)
    assert compare(*arguments) == 1
    assert message in capsys.readouterr().err
