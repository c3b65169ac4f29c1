"""Surrogates keep what they promise, and are uniform over everything that does."""

from collections import Counter
from itertools import pairwise, permutations

import numpy as np
import pytest
from scipy.stats import chisquare

from spikingsorn import analysis
from spikingsorn.analysis.surrogates import against_null, surrogate_visits


@pytest.mark.parametrize("null", ["coupling", "marginals"])
@pytest.mark.parametrize("units", [2, 7, 40])
def test_margins_are_kept_in_each_epoch_and_unknown_steps_stay(null, units):
    rng = np.random.default_rng(units)
    raster = rng.random((3_500, units)) < rng.random(units) * rng.random((3_500, 1))
    counts = raster.sum(axis=1)
    first, second = analysis.surrogate_rasters(
        raster, 2, null=null, epochs=[[0, 700], [900, 3_500]]
    )
    assert (first != raster).any()
    assert (first != second).any()
    np.testing.assert_array_equal(first.sum(axis=1), counts)
    np.testing.assert_array_equal(first[700:900], raster[700:900])
    for steps in (
        np.r_[:700],
        np.r_[900:3_500],
        *([counts == count for count in range(4)] * (null == "coupling")),
    ):
        np.testing.assert_array_equal(first[steps].sum(axis=0), raster[steps].sum(axis=0))


def test_every_raster_with_the_margins_is_equally_likely():
    # There are 90 matrices of 4 × 4 with two ones in each row and column.
    raster = np.kron(np.eye(2), np.ones((2, 2)))
    found = Counter(
        next(analysis.surrogate_rasters(raster, 1, seed)).tobytes() for seed in range(1_500)
    )
    assert len(found) == 90
    assert chisquare(list(found.values())).pvalue > 0.001


def test_every_order_of_visits_in_which_none_merge_is_equally_likely():
    visits = np.array([0, 1, 2, 0, 1, 2])
    allowed = {
        order
        for order in permutations(visits)
        if all(one != other for one, other in pairwise(order))
    }
    found = Counter(map(tuple, surrogate_visits(visits, np.ones(5, dtype=bool), 450)))
    assert set(found) == allowed
    assert chisquare(list(found.values())).pvalue > 0.001


def test_a_p_value_counts_the_data_and_all_ties():
    null = np.arange(1.0, 20)
    assert [against_null(value, null).p for value in (20, 19, 0)] == [1 / 20, 2 / 20, 1]
    assert against_null(0, null, sign=-1).p == 1 / 20
    assert against_null(0.1 + 0.2, np.full(19, 0.3)).p == 1
