"""Power-law fits and avalanches, on known answers."""

from itertools import groupby

import numpy as np
import pytest
import scipy.stats

from spikingsorn import analysis
from spikingsorn.errors import InputError


@pytest.mark.parametrize("exponent", [-0.5, 0.25, 1, 1.5, 3])
def test_exact_frequencies_give_their_exponent_whatever_lies_outside(exponent):
    values = np.arange(1, 3_000)
    counts = np.where((values >= 10) & (values <= 1_500), 1e6 * values ** -float(exponent), 7)
    fit = analysis.fit_power_law(values, 10, 1_500, counts)
    assert fit.exponent == pytest.approx(exponent, abs=1e-6)
    assert fit.ks < 1e-6 < fit.llr
    np.testing.assert_allclose(
        fit.probability(values[9:1_500]), counts[9:1_500] / counts[9:1_500].sum(), rtol=1e-4
    )


def test_the_fit_agrees_with_scipys_distributions():
    values = np.random.default_rng(0).zipf(1.6, 5_000)
    fit, kept = analysis.fit_power_law(values, 1, 50), values[values <= 50]
    power_law = [
        scipy.stats.zipfian.logpmf(kept, fit.exponent + nudge, 50).mean()
        for nudge in (0, -1e-3, 1e-3)
    ]
    exponential = (
        scipy.stats.boltzmann.logpmf(kept[:, None] - 1, np.linspace(0.1, 0.5, 400), 50)
        .mean(axis=0)
        .max()
    )
    gaps = scipy.stats.ecdf(kept).cdf.evaluate(range(51)) - scipy.stats.zipfian.cdf(
        range(51), fit.exponent, 50
    )
    assert np.argmax(power_law) == 0
    expected = (power_law[0] - exponential, max(abs(gaps)), len(kept))
    assert (fit.llr, fit.ks, fit.samples) == pytest.approx(expected, 1e-4)


def test_an_exponential_is_told_from_a_power_law():
    assert (
        analysis.fit_power_law(np.random.default_rng(0).geometric(0.02, 5_000), 10, 1_500).llr
        < -0.1
    )


@pytest.mark.parametrize("seed", range(5))
def test_avalanches_are_the_complete_runs_above_the_threshold(seed):
    activity = np.random.default_rng(seed).poisson(4, 300).astype(np.uint8)
    stretches = groupby(activity, lambda a: a > 3)
    runs = [(above, [int(a) - 3 for a in run]) for above, run in stretches][1:-1]
    durations, sizes = analysis.find_avalanches(activity, 3)
    assert list(zip(durations, sizes, strict=True)) == [
        (len(run), sum(run)) for above, run in runs if above
    ]


@pytest.mark.parametrize("activity", [[], [0, 0], [5, 5], [5, 0, 5]])
def test_there_may_be_no_avalanche(activity):
    assert [len(found) for found in analysis.find_avalanches(activity, 3)] == [0, 0]


def test_gamma_is_the_slope_of_the_mean_size():
    durations = np.repeat(np.arange(1, 100), 2)
    sizes = durations.clip(6, 60) ** 1.3 + np.tile([-3, 9], 99)
    counts = np.tile([3, 1], 99)
    assert analysis.size_exponent(durations, sizes, 6, 60, counts=counts) == pytest.approx(1.3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: analysis.fit_power_law([1.5, 2], 1, 9), "whole numbers"),
        (lambda: analysis.fit_power_law([1, 2], 0, 9), "lower end"),
        (lambda: analysis.fit_power_law([1, 2], 1, 10**9), "upper end"),
        (lambda: analysis.fit_power_law([1, 2], 1, 9, counts=[1]), "one count"),
        (lambda: analysis.fit_power_law([3, 3, 20], 1, 9), "two different values"),
        (lambda: analysis.find_avalanches([[1, 0]], 0), "flat array"),
        (lambda: analysis.size_exponent([1, 2], [1, 0], 1, 9), "positive size"),
        (lambda: analysis.size_exponent([2, 2], [1, 3], 1, 9), "two different durations"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
