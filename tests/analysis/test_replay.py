"""Matching, words, transitions and divergence."""

from collections import Counter

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from spikingsorn import analysis
from spikingsorn.errors import InputError


@pytest.mark.parametrize("units", [1, 9, 64, 257])
def test_nearest_states_equal_a_full_search(units):
    rng = np.random.default_rng(units)
    states, references = rng.random((2, 400, units)) < 0.3
    pairs = cdist(states, references, "cityblock")
    nearest, distances = analysis.nearest_states(states, references)
    np.testing.assert_array_equal(nearest, pairs.argmin(axis=1))
    np.testing.assert_array_equal(distances, pairs.min(axis=1))


@pytest.mark.parametrize("units", [40, 300])
def test_exact_replay_is_read_back_and_noise_resembles_nothing(units):
    rng = np.random.default_rng(units)
    patterns = np.r_[rng.random((4, units)) < 0.3, np.zeros((1, units), bool)]
    evoked, labels = patterns[np.arange(80) % 4], "ABCD" * 20
    match = analysis.match_states(patterns[[3, 4, 0, 1, 4, 2]], evoked, labels)
    assert ("".join(match.labels), list(match.steps), match.distance_ratio) == (
        "DABC",
        [0, 2, 3, 5],
        0,
    )
    noise = rng.random((2000, units)) < 0.3
    assert analysis.match_states(noise, evoked, labels).distance_ratio == pytest.approx(1, abs=0.02)


def test_a_frequent_label_is_not_favoured():
    evoked, spontaneous = np.random.default_rng(0).random((2, 4000, 50)) < 0.3
    match = analysis.match_states(spontaneous, evoked, "AAAB" * 1000)
    assert np.mean(match.labels == "A") == pytest.approx(0.5, abs=0.1)


def test_words_and_transitions_by_hand():
    labels = "ABCABACC"
    assert [analysis.count_word(labels, word) for word in ["AB", "ABC", "CBA", labels + "A"]] == [
        2,
        1,
        0,
        0,
    ]
    assert analysis.count_word([1, 1, 1], [1, 1]) == 2
    assert analysis.transition_counts(labels, "CABZ").tolist() == [
        [1, 1, 0, 0],
        [1, 0, 2, 0],
        [1, 1, 0, 0],
        [0] * 4,
    ]
    assert analysis.transition_probability(labels, ["ABC"]) == 3 / 5
    assert analysis.transition_probability(labels, ["CBA"]) == 1 / 4


@pytest.mark.parametrize("units", [1, 8, 17, 24])
def test_pattern_counts_equal_a_counter(units):
    raster = np.random.default_rng(units).random((300, units)) < 0.8
    counts = analysis.pattern_counts(raster)
    expected = Counter(sum(2**unit for unit in np.flatnonzero(row)) for row in raster)
    assert {index: counts[index] for index in np.flatnonzero(counts)} == expected


@pytest.mark.parametrize("units", [1, 6])
def test_divergence_of_independent_units_is_the_sum_of_theirs(units):
    rng = np.random.default_rng(0)
    evoked, spontaneous = rng.random((200_000, units)) < 0.2, rng.random((200_000, units)) < 0.5
    expected = units * (0.2 * np.log2(0.2 / 0.5) + 0.8 * np.log2(0.8 / 0.5))
    assert analysis.pattern_divergence(evoked, spontaneous) == pytest.approx(expected, rel=0.02)
    assert analysis.pattern_divergence(evoked, evoked) == 0


def test_the_pseudocount_goes_into_every_bin():
    assert analysis.kl_divergence([2, 0], [0, 2]) == pytest.approx(0.5 * np.log2(3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: analysis.match_states(np.zeros((3, 2)), np.eye(2), "ab"), "silent"),
        (lambda: analysis.match_states(np.eye(3), np.eye(2), "ab"), "3 units and the other 2"),
        (lambda: analysis.match_states(np.eye(2), np.eye(2), "abc"), "3 labels for 2 steps"),
        (lambda: analysis.match_states(np.eye(2), np.eye(2), "ab").distance_ratio, "too few units"),
        (lambda: analysis.count_word([0, 1], "AB"), "both be text"),
        (lambda: analysis.transition_counts("ABX", "AB"), "unknown label 'X'"),
        (lambda: analysis.transition_probability("DDD", ["ABCD"]), "no label"),
        (lambda: analysis.pattern_counts(np.eye(25)), "at most 24"),
        (lambda: analysis.pattern_divergence(np.eye(3), np.eye(2)), "3 units and the other 2"),
        (lambda: analysis.kl_divergence([0, 0], [1, 1]), "empty"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
