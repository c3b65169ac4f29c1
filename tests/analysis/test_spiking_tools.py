"""Assemblies, rank order, the mean-matched Fano factor and resemblance, against other code."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr, zscore

from spikingsorn import analysis
from spikingsorn.analysis.assemblies import mean_reactivation


def test_the_measures_equal_their_definitions():
    rng = np.random.default_rng(0)
    rest, evoked = rng.random((2, 300, 6)) < 0.4
    value = analysis.compare_activity(rest, evoked, ["a"] * 300, 1).value
    pairs = [np.corrcoef(raster.T)[np.triu_indices(6, 1)] for raster in (rest, evoked)]
    distances = cdist(rest[rest.any(axis=1)], evoked, "cityblock")
    assert value["distance"] == pytest.approx(distances.min(axis=1).mean())
    assert value["divergence"] == pytest.approx(analysis.pattern_divergence(evoked, rest))
    assert value["correlations"] == pytest.approx(np.corrcoef(*pairs)[0, 1])

    # The stimulus goes a → b → c → a, and three of the four changes at rest do so.
    states, shown = np.eye(3, dtype=bool), np.arange(30) % 3
    assert (
        analysis.compare_activity(states[[0, 0, 1, 2, 2, 0, 2]], states[shown], shown, 1).value[
            "transitions"
        ]
        == 0.75
    )


@pytest.mark.parametrize("seed", range(3))
def test_overlapping_assemblies_are_recovered_and_independent_units_have_none(seed):
    rng = np.random.default_rng(seed)
    members = [{0, 1, 2, 3, 4}, {4, 5, 6, 7, 8}, {20, 21, 22, 23}]
    raster = rng.random((8_000, 40)) < 0.05
    assert analysis.find_assemblies(raster).shape == (0, 40)
    for units in members:
        raster[np.ix_(rng.random(8_000) < 0.03, list(units))] = True
    weights = analysis.find_assemblies(raster)
    assert sorted(np.flatnonzero(row > 0.2).tolist() for row in weights) == sorted(
        map(sorted, members)
    )

    strengths, z = analysis.reactivation(weights, raster), zscore(raster.astype(float))
    projector = np.outer(weights[0], weights[0]) * (1 - np.eye(40))
    np.testing.assert_allclose(strengths[:, 0], np.sum(z @ projector * z, axis=1), atol=1e-9)
    np.testing.assert_allclose(
        mean_reactivation(weights, analysis.correlations(raster)), strengths.mean(axis=0)
    )


@pytest.mark.parametrize("seed", range(3))
def test_rank_order_is_spearmans_coefficient_with_ties_and_missing_units(seed):
    rng = np.random.default_rng(seed)
    times, units = rng.integers(300, size=400), rng.integers(14, size=400)
    events = np.c_[0:300:10, 8:300:10]
    templates = np.where(rng.random((2, 14)) < 0.8, rng.integers(9, size=(2, 14)), np.nan)
    expected = np.full((30, 2), np.nan)
    for event, (start, stop) in enumerate(events):
        inside = (times >= start) & (times < stop)
        medians = pd.Series(times[inside]).groupby(units[inside]).median()
        for column, template in enumerate(templates):
            both = medians[np.isfinite(template[medians.index])]
            if len(both) >= 5:
                expected[event, column] = spearmanr(both, template[both.index]).statistic
    np.testing.assert_allclose(
        analysis.rank_order_replay(times, units, events, templates, 1).correlations,
        expected,
        atol=1e-12,
    )


def test_templates_hold_only_timed_units_and_events_stay_in_their_epoch():
    onsets = np.arange(0.0, 40, 2)
    times = np.r_[onsets + 0.1, onsets + 0.5, onsets + np.linspace(0, 0.99, 20)]
    templates = analysis.latency_templates(
        times, np.arange(60) // 20, np.c_[onsets, onsets + 1], ["a"] * 20
    )
    np.testing.assert_allclose(templates.loc["a"], [0.1, 0.5, np.nan])
    raster = np.zeros((100, 5), dtype=bool)
    raster[48:52], raster[70, 0] = True, True
    assert analysis.population_events(raster, [[0, 50], [50, 100]]).tolist() == [[48, 50], [50, 52]]


def test_mean_matching_removes_a_fall_that_only_the_rate_makes():
    # Binomial counts of 10 have F = 1 − m / 10, whatever the window.
    rng = np.random.default_rng(0)
    counts = rng.binomial(
        10, [rng.uniform(0.05, 0.5, (1, 400)), rng.uniform(0.3, 0.9, (1, 400))], (2, 300, 400)
    )
    assert analysis.fano_factor(counts[0]) - analysis.fano_factor(counts[1]) > 0.25
    assert analysis.mean_matched_fano(counts) == pytest.approx([0.6, 0.6], abs=0.03)


def test_differences_between_stimuli_are_no_variability():
    rng = np.random.default_rng(0)
    labels = np.arange(400) % 2
    counts = rng.poisson(rng.uniform(1, 8, (2, 2, 50))[:, labels])
    assert analysis.mean_matched_fano(counts, labels) == pytest.approx([1, 1], abs=0.03)


def test_variability_that_a_stimulus_quenches_is_found():
    # A gain of variance 1/4 before the onset adds m / 4 to the Fano factor.
    rng = np.random.default_rng(0)
    gains = np.c_[rng.gamma(4, 1 / 4, 200), np.ones(200)].ravel()
    counts = rng.poisson(gains[:, None] * rng.uniform(3, 5, 30))
    second, units = np.divmod(np.arange(counts.size).repeat(counts.ravel()), 30)
    data = analysis.SpikeData.from_spikes(second + rng.random(len(second)), units)
    rest = np.c_[0:400:2, 1:401:2]
    trials = pd.DataFrame({"start": rest[:, 1], "stop": rest[:, 1] + 1, "label": "flash"})
    fano = analysis.compare_activity(data, data, trials, 19, rest_epochs=rest, bin_width=0.25).loc[
        "fano"
    ]
    assert (fano.value, fano.p) == (pytest.approx(-1, abs=0.25), 0.05)
