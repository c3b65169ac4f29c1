"""Time outside the epochs is unknown, and times mean the same in every unit and precision."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import quantities as pq

from spikingsorn import analysis
from spikingsorn.analysis.epochs import as_epochs, intersect
from spikingsorn.analysis.session import make_session
from spikingsorn.errors import InputError

PATTERNS = np.repeat(np.eye(2, dtype=bool), 4, axis=1)


@pytest.mark.parametrize("seed", range(5))
def test_epochs_behave_as_sets_of_steps(seed):
    def steps(epochs):
        return [
            step for start, stop in np.asarray(epochs, dtype=int) for step in range(start, stop)
        ]

    rng = np.random.default_rng(seed)
    starts = rng.integers(100, size=(2, 8, 1))
    first, second = np.concatenate([starts, starts + rng.integers(1, 15, starts.shape)], axis=2)
    assert steps(as_epochs(first)) == sorted(set(steps(first)))
    assert steps(intersect(as_epochs(first), as_epochs(second))) == sorted(
        set(steps(first)) & set(steps(second))
    )


@pytest.mark.parametrize(
    ("dtype", "start"), [(np.float32, 0), (np.float32, 500), (float, 1_700_000_000)]
)
@pytest.mark.parametrize("width", [0.001, 0.02])
def test_a_time_on_an_edge_opens_its_bin(dtype, start, width):
    times = (start + np.arange(2_000) * width).astype(dtype)
    counts = analysis.bin_spikes(
        times, np.zeros(2_000), width, start=start, stop=start + 2_000 * width, counts=True
    )
    assert counts.tolist() == [[1]] * 2_000


def test_times_too_coarse_for_the_bins_are_refused():
    with pytest.raises(InputError, match="too coarsely"):
        analysis.bin_spikes(np.float32([1.7e9]), [0], 0.02, start=1.7e9)


def test_units_of_time_are_converted_or_refused():
    import brian2

    seconds, units = np.cumsum(np.random.default_rng(0).uniform(0.003, 0.01, 50)), ["a cell"] * 50
    intervals = np.diff(seconds) - 0.002
    for times, dead in (
        (1e3 * seconds * pq.ms, 0.002 * pq.s),
        (seconds * brian2.second, 2 * brian2.ms),
    ):
        cv = intervals.std() / intervals.mean()
        assert analysis.spike_time_cv(times, units, dead_time=dead) == pytest.approx(cv)
        binned = analysis.bin_spikes(times, np.zeros(50), "20 ms")
        np.testing.assert_array_equal(binned, analysis.bin_spikes(seconds, np.zeros(50), 0.02))
    with pytest.raises(InputError, match="none on the spike times"):
        analysis.spike_time_cv(seconds, units, dead_time=2 * pq.ms)
    with pytest.raises(InputError, match="unit of time"):
        analysis.spike_time_cv(seconds * pq.mV, units)


def test_no_interval_window_or_avalanche_spans_a_gap():
    epochs = [[0, 4], [6, 10]]
    assert analysis.spike_intervals([0, 3, 5, 7, 9], [2**60] * 5, epochs)[0].tolist() == [3, 2]
    assert analysis.find_avalanches([0, 2, 0, 1, 0, 0, 1, 0, 3, 0], 0, epochs)[1].tolist() == [2, 3]
    with pytest.raises(InputError, match="leaves its epoch"):
        analysis.trial_counts(np.eye(10), [3], 0, 4, epochs)


@pytest.mark.parametrize(
    ("silence", "options", "words"),
    [(5, {}, 3), (6, {}, 0), (6, {"max_silence": 6}, 3), (0, {"epochs": [[0, 1], [1, 4]]}, 1)],
)
def test_no_word_or_transition_spans_a_gap_or_a_long_silence(silence, options, words):
    rest = np.zeros((6 * (silence + 1), 8), dtype=bool)
    rest[:: silence + 1] = PATTERNS[np.arange(6) % 2]
    labels = analysis.match_states(rest, PATTERNS, "AB", **options).labels
    for form in (
        labels,
        labels[:],
        labels.copy(),
        copy.deepcopy(labels),
        pickle.loads(pickle.dumps(labels)),
    ):
        assert (
            analysis.count_word(form, "AB") == analysis.transition_counts(form, "AB")[0, 1] == words
        )
    assert isinstance((labels == "A").mean(), float)
    if words:
        assert analysis.transition_probability(labels, ["AB"]) == 1


def test_a_gap_between_two_rests_changes_nothing_whether_it_is_declared_or_not():
    rng = np.random.default_rng(0)
    before, after, evoked = rng.random((3, 600, 12)) < 0.3
    labels = rng.integers(3, size=600)
    rest = np.r_[before, np.zeros((5_000, 12), dtype=bool), after]
    expected = analysis.compare_activity(
        np.r_[before, after], evoked, labels, 5, rest_epochs=[[0, 600], [600, 1_200]]
    )
    for epochs in ([[0, 600], [5_600, 6_200]], None):
        pd.testing.assert_frame_equal(
            analysis.compare_activity(rest, evoked, labels, 5, rest_epochs=epochs), expected
        )


def test_the_start_of_a_long_rest_counts():
    rest = np.r_[np.tile(PATTERNS, (2_500, 1)), np.ones((20_000, 8), dtype=bool)]
    table = analysis.compare_activity(rest, PATTERNS, "AB", 1)
    assert table.value["distance"] == pytest.approx(4 * 20_000 / 25_000)


def test_named_units_are_matched_by_name():
    table = pd.DataFrame(np.random.default_rng(0).random((50, 4)) < 0.4, columns=list("wxyz"))
    session = make_session(table.iloc[:, ::-1], table, ["a"] * 50)
    np.testing.assert_array_equal(session.rest.raster, session.evoked.raster)
    with pytest.raises(InputError, match="'v' is in only one"):
        make_session(table.rename(columns={"w": "v"}), table, ["a"] * 50)
