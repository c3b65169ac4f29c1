"""Statistics of wiring, weights and lifetimes, on known answers."""

from dataclasses import astuple
from itertools import groupby

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import norm

from spikingsorn import analysis
from spikingsorn.errors import InputError


@pytest.mark.parametrize("form", [np.array, csr_array])
def test_a_small_graph(form):
    weights = form(np.array([[9, 1, 0, 0], [2, 0, 0, 0], [4, 0, 0, 0], [0, 0, 0, 0.0]]))
    assert analysis.connection_fraction(weights) == 3 / 12
    assert analysis.bidirectional_ratio(weights) == pytest.approx((2 / 12) / (3 / 12) ** 2)
    np.testing.assert_allclose(
        analysis.group_weights(weights, [[1, 0, 0, 0], [0, 1, 1, 0]]), [[9, 0.5], [3, 0]]
    )
    np.testing.assert_allclose(
        analysis.group_weights(weights, {"a": [0], "b": range(1, 3)}), [[9, 0.5], [3, 0]]
    )


def test_a_stored_zero_is_a_synapse():
    assert analysis.connection_fraction(csr_array(([0.0], ([0], [1])), (2, 2))) == 0.5


def test_independent_wiring_has_a_bidirectional_ratio_of_one():
    independent = np.random.default_rng(0).random((800, 800)) < 0.1
    assert analysis.bidirectional_ratio(independent) == pytest.approx(1, abs=0.06)


def test_log_normal_weights():
    weights = np.exp(norm.ppf((np.arange(20_000) + 0.5) / 20_000, -2.5, 0.8))
    found = analysis.log_weights([*weights, 0, 1e-9], floor=1e-6)
    assert astuple(found) == pytest.approx((-2.5, 0.8, 0, 0), abs=1e-3)
    share = norm.cdf(0.8 - norm.ppf(0.8))
    assert analysis.strongest_share(weights, 0.2) == pytest.approx(share, abs=1e-3)


def test_uniform_weights_have_the_logarithms_of_an_exponential():
    found = analysis.log_weights((np.arange(200_000) + 0.5) / 200_000, floor=0)
    assert astuple(found) == pytest.approx((-1, 1, -2, norm.cdf(-1)), abs=0.01)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("packed", [False, True])
def test_lifetimes_are_the_complete_runs_however_the_table_is_cut(seed, packed):
    rng = np.random.default_rng(seed)
    alive, expected = np.cumsum(rng.random((90, 21)) < 0.2, axis=0) % 2 == 1, []
    for column in alive.T:
        runs = [list(rows) for _, rows in groupby(range(len(column)), column.__getitem__)]
        expected += [(rows[0], len(rows)) for rows in runs[1:-1] if column[rows[0]]]
    table = np.packbits(alive, axis=1, bitorder="little") if packed else alive
    found = analysis.synapse_lifetimes(
        np.split(table, np.unique(rng.integers(1, 90, 3 * seed))), packed
    )
    assert sorted(zip(*found, strict=True)) == sorted(expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: analysis.connection_fraction(np.ones((2, 3))), "square"),
        (lambda: analysis.bidirectional_ratio(np.eye(3)), "no synapses"),
        (lambda: analysis.group_weights(np.eye(3), [[1, 0]]), "2 units"),
        (lambda: analysis.group_weights(np.eye(3), {"a": [3]}), "group 'a' must list"),
        (lambda: analysis.group_weights(np.eye(2), [[1, 0], [0, 0]]), "group 1 has no units"),
        (lambda: analysis.log_weights([1, 1, 1], 0), "not all equal"),
        (lambda: analysis.log_weights([1, -1, 2], 0), "not negative"),
        (lambda: analysis.strongest_share([0, 0]), "no weight"),
        (lambda: analysis.synapse_lifetimes([np.ones((2, 8)), np.ones((2, 30))]), "same pairs"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("density", [0.2, 0.6])
def test_the_triad_census_is_that_of_networkx(density):
    networkx = pytest.importorskip("networkx")
    wired = np.random.default_rng(0).random((25, 25)) < density
    np.fill_diagonal(wired, False)
    assert analysis.triad_census(wired) == networkx.triadic_census(networkx.DiGraph(wired.T))


def test_rewiring_keeps_the_fall_over_distance_and_loses_the_rest():
    rng = np.random.default_rng(0)
    positions = rng.random((300, 2))
    distance = np.linalg.norm(positions[:, None] - positions, axis=2)
    chance = 0.5 * np.exp(-(distance**2) / 0.08) * (distance > 0)
    one_way = np.triu(rng.random((300, 300)) < 2 * chance)
    rewired = analysis.rewire_by_distance(one_way, positions)
    assert (rewired.sum(), rewired.diagonal().any()) == (one_way.sum(), False)
    assert distance[rewired].mean() == pytest.approx(distance[one_way].mean(), rel=0.01)
    assert (rewired & rewired.T).sum() == pytest.approx((chance**2).sum(), rel=0.1)
    anywhere = analysis.rewire_by_distance(one_way, positions, 1)
    assert analysis.bidirectional_ratio(anywhere) == pytest.approx(1, abs=0.15)
