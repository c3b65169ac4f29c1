"""`compare_activity` finds what was planted, and errs one time in twenty where there is nothing."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import binom

import spikingsorn as ss
from spikingsorn import analysis
from spikingsorn.analysis.persistence import correlation_time
from spikingsorn.analysis.surrogates import against_null
from spikingsorn.analysis.variability import OnsetCounts, fano_change

RASTER_MEASURES = ["distance", "divergence", "correlations", "transitions", "reactivation"]


def gain(rng, steps, memory):
    """A log-normal gain of mean 1 that forgets in `memory` steps."""
    kept = np.exp(-1 / memory)
    noise = lfilter([np.sqrt(1 - kept**2)], [1, -kept], rng.normal(size=steps + 2_000))[2_000:]
    return np.exp(0.7 * noise - 0.25)[:, None]


def unstructured(seed, memory, steps=1_000, units=20):
    """Independent units of unequal rates under one gain, with random labels.

    The fastest units saturate.
    """
    rng = np.random.default_rng(seed)
    rates = 0.08 * np.exp(0.8 * rng.normal(size=units))
    rest, evoked = (rng.random((steps, units)) < rates * gain(rng, steps, memory) for _ in range(2))
    return rest, evoked, rng.integers(4, size=steps // 10).repeat(10)


def p_values(make, seeds, **options):
    """With 19 surrogates, p ≤ 0.05 has a chance of exactly one in twenty."""
    return pd.DataFrame(
        [analysis.compare_activity(*make(seed), 19, seed, **options).p for seed in seeds]
    )


def assert_one_in_twenty(p):
    """Each count must lie in the central 99.9% of its binomial, and p must average about a half."""
    found, tried = (p <= 0.05).sum(), p.notna().sum()
    assert (found <= binom.ppf(0.9995, tried, 0.05)).all(), found / tried
    fewest = binom.ppf(0.0005, tried[RASTER_MEASURES], 0.05)
    assert (found[RASTER_MEASURES] >= fewest).all(), found / tried
    assert p[RASTER_MEASURES].mean().between(0.35, 0.7).all(), p.mean()


@pytest.mark.parametrize("memory", [0.1, 50], ids=["fast", "slow"])
@pytest.mark.parametrize("sets", [25, pytest.param(200, marks=pytest.mark.slow)])
def test_shared_gain_is_no_resemblance(memory, sets):
    assert_one_in_twenty(p_values(lambda seed: unstructured(seed, memory), range(sets)))


def test_the_time_shuffle_takes_shared_gain_for_resemblance():
    p = p_values(lambda seed: unstructured(seed, 0.1), range(4), null="shuffle")
    assert (p[["divergence", "correlations"]] <= 0.05).all(axis=None)


def test_plain_marginals_take_saturation_for_resemblance_and_the_default_does_not():
    data = unstructured(0, 0.1, steps=15_000, units=40)
    plain, default = (
        analysis.compare_activity(*data, 19, null=null) for null in ("marginals", "coupling")
    )
    excess = [(table.value - table.null) / (table.high - table.low) for table in (plain, default)]
    assert excess[0].correlations > 1.5
    assert abs(excess[1].correlations) < 1


def test_units_that_drift_apart_are_no_resemblance():
    def drifting(seed):
        rng = np.random.default_rng(seed)
        early, late = 0.1 * np.exp(0.6 * rng.normal(size=(2, 20)))
        rates = np.repeat([early, late], 600, axis=0)
        return *(rng.random((2, 1_200, 20)) < rates), np.repeat(["a", "b"], 600)

    p = p_values(drifting, range(15), rest_epochs=[[0, 600], [600, 1_200]])
    assert ((p <= 0.05).sum() <= binom.ppf(0.9995, 15, 0.05)).all()


def bursty(seed, length, replayed=0.0, steps=1_000, units=20):
    """Independent units that keep their state for `length` steps on average.

    Each label evokes four of them, which also fire together in the share `replayed` of the rest.
    """
    rng = np.random.default_rng(seed)
    rates = 0.08 * np.exp(0.6 * rng.normal(size=units))
    members = np.arange(units) // 4 == np.arange(4)[:, None]

    def activity(codes, share):
        drawn = rng.random((steps, units)) < rates
        redrawn = rng.random((steps, units)) < 1 / length
        latest = np.maximum.accumulate(redrawn * np.arange(steps)[:, None])
        driven = members[codes] & (rng.random((steps, 1)) < share)
        return np.take_along_axis(drawn, latest, 0) | (driven & (rng.random(drawn.shape) < 0.6))

    labels = rng.integers(4, size=steps // 10).repeat(10)
    return activity(rng.integers(4, size=steps), replayed), activity(labels, 1), labels


@pytest.mark.parametrize("sets", [40, pytest.param(200, marks=pytest.mark.slow)])
def test_bursts_of_independent_units_are_no_resemblance(sets):
    """Without the widening, distance and reactivation err one time in four."""
    p = p_values(lambda seed: bursty(seed, length=10), range(sets))[RASTER_MEASURES]
    found = (p <= 0.05).sum()
    assert (found <= binom.ppf(0.9995, p.count(), 0.05)).all(), found / p.count()


def test_assemblies_are_found_among_bursts():
    p = p_values(lambda seed: bursty(seed, length=4, replayed=0.3), range(3))
    assert (p[["distance", "correlations", "reactivation"]] <= 0.05).all(axis=None)


@pytest.mark.parametrize("kept", [0, 0.5, 0.9])
def test_the_correlation_time_of_an_autoregression(kept):
    series = lfilter([1], [1, -kept], np.random.default_rng(0).normal(size=200_000))
    assert correlation_time(series) == pytest.approx((1 + kept) / (1 - kept), rel=0.1)


@pytest.mark.parametrize("series", [[], [3], [3, 3, 3], [1, -1] * 50])
def test_a_series_without_persistence_narrows_no_null(series):
    assert correlation_time(np.array(series, dtype=float)) == 1


def with_assemblies(rng, members, codes):
    """Shared gain, and in each step with a code from 0 most members of that assembly."""
    background = rng.random((len(codes), members.shape[1])) < 0.05 * gain(rng, len(codes), 20)
    driven = members[codes] & (codes >= 0)[:, None]
    return background | (driven & (rng.random(background.shape) < 0.7))


@pytest.mark.parametrize("seed", range(3))
def test_planted_assemblies_are_found_and_other_ones_are_not(seed):
    rng = np.random.default_rng(seed)
    members = np.arange(48) // 6 == np.arange(4)[:, None]
    labels = rng.integers(4, size=300).repeat(5)
    evoked = with_assemblies(rng, members, labels)
    rare = np.where(rng.random(3_000) < 0.1, rng.integers(4, size=3_000), -1)
    table = analysis.compare_activity(with_assemblies(rng, members, rare), evoked, labels, 19)
    assert analysis.resembles(table)
    assert table.p["reactivation"] == 0.05
    others = np.arange(48) % 6 == np.arange(4)[:, None]
    table = analysis.compare_activity(with_assemblies(rng, others, rare), evoked, labels, 19)
    assert not analysis.resembles(table)


@pytest.mark.parametrize("states", [3, 5])
def test_a_planted_order_of_states_is_found_but_dwelling_and_the_reverse_order_are_not(states):
    rng = np.random.default_rng(states)
    members, cycle = np.arange(40) // 8 == np.arange(states)[:, None], np.arange(300) % states
    evoked, dwell = with_assemblies(rng, members, cycle.repeat(4)), rng.integers(1, 9, 300)

    def p(order):
        rest = with_assemblies(rng, members, order.repeat(dwell))
        return analysis.compare_activity(rest, evoked, cycle.repeat(4), 39).p["transitions"]

    assert p(cycle) == 1 / 40
    assert p(cycle[::-1]) > 0.9
    assert np.median([p(rng.integers(states, size=300)) for _ in range(3)]) > 0.05


def sequences(seed, order_at_rest, background=4_000):
    """Twelve of 30 units fire in turn, in trials of 0.5 s and bursts of 24 ms in 100 s of rest."""
    rng = np.random.default_rng(seed)
    onsets, bursts = 101.0 + np.arange(40), np.arange(1.0, 100)
    timed = [
        onsets[:, None] + np.arange(12) / 25 + 0.02,
        bursts[:, None] + 0.002 * order_at_rest(rng),
    ]
    times = np.concatenate([*map(np.ravel, timed), rng.uniform(0, 141, background)])
    units = np.r_[np.tile(np.arange(12), 139), rng.integers(30, size=background)]
    data = analysis.SpikeData.from_spikes(times, units)
    trials = pd.DataFrame({"start": onsets, "stop": onsets + 0.5, "label": "run"})
    return analysis.compare_activity(
        data, data, trials, 19, seed, rest_epochs=[0, 100], bin_width=0.05
    )


def test_replay_compressed_into_one_bin_is_found_with_its_direction():
    forward = sequences(0, lambda rng: np.arange(12))
    reverse = sequences(0, lambda rng: np.arange(12)[::-1])
    assert (forward.p["forward"], reverse.p["reverse"]) == (0.05, 0.05)
    assert max(forward.value["reverse"], reverse.value["forward"]) < 0.05
    # A stray spike moves its unit's median, and spoils some events. With few of them, nearly all
    # are found.
    assert sequences(0, lambda rng: np.arange(12), background=400).value["forward"] > 0.9


@pytest.mark.parametrize("sets", [10, pytest.param(100, marks=pytest.mark.slow)])
def test_bursts_with_a_fixed_order_of_their_own_are_no_replay(sets):
    p = pd.DataFrame([sequences(seed, lambda rng: rng.permutation(12)).p for seed in range(sets)])
    found = (p[["forward", "reverse", "fano"]] <= 0.05).sum()
    assert (found <= binom.ppf(0.9995, sets, 0.05)).all()


@pytest.mark.slow
@pytest.mark.parametrize("frozen", [[], ["stdp", "scaling"]], ids=["SORN", "no STDP"])
def test_the_readmes_network_resembles_its_input_only_with_stdp(frozen):
    net = ss.Network(ss.load_model("hartmann2015"), seed=1, alphabet="ABCDEFGH")
    words = ss.stimuli.words({"ABCD": 0.67, "EFGH": 0.33}, steps=50_000, seed=2)
    net.run(words, record=[], freeze=frozen)
    evoked = net.run(words[:2_500], freeze=["stdp", "scaling"])
    rest = net.run(steps=20_000, freeze=["stdp", "scaling"])
    table = analysis.compare_activity(rest, evoked, surrogates=39)
    assert analysis.resembles(table) == (not frozen)


def fano_p(seed, evoked_gain):
    """Sixty trials of 20 units that share a gain, whose rates a stimulus scales unit by unit."""
    rng = np.random.default_rng(seed)
    rates = rng.lognormal(1, 0.6, (2, 1, 20))
    gains = rng.gamma(10, 0.1, (2, 60, 1)) ** np.array([1, evoked_gain])[:, None, None]
    onsets = OnsetCounts(rng.poisson(rates * gains), np.arange(60) % 2, 1.0)
    return against_null(*fano_change(onsets, 19, rng), sign=-1).p


def test_chance_differences_in_shared_gain_are_no_quenching():
    by_chance = sum(fano_p(seed, evoked_gain=1) <= 0.05 for seed in range(100))
    assert by_chance <= binom.ppf(0.9995, 100, 0.05)
    assert sum(fano_p(seed, evoked_gain=0) <= 0.05 for seed in range(200)) >= 0.75 * 200
