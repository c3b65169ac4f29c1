"""Readouts and representation, against scikit-learn, SciPy and literal loops."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import AgglomerativeClustering
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score

from spikingsorn import analysis
from spikingsorn.errors import InputError


def noisy_prototypes(units, steps=300, kinds=4, noise=0.05):
    rng = np.random.default_rng(units)
    labels = rng.integers(kinds, size=steps)
    return (rng.random((kinds, units)) < 0.4)[labels] ^ (rng.random((steps, units)) < noise), labels


@pytest.mark.parametrize(("steps", "units"), [(40, 3), (30, 60), (12_000, 200)])
@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("binary", [True, False])
def test_the_readout_is_ridge_regression(steps, units, bias, binary):
    rng = np.random.default_rng(steps)
    states, targets = rng.random((steps, units)), rng.normal(size=(steps, 2))
    states[:, 0] = 0
    states = states > 0.7 if binary else states
    expected = Ridge(0.5, fit_intercept=bias).fit(states.astype(float), targets).predict(states)
    np.testing.assert_allclose(
        analysis.fit_readout(states, targets, ridge=0.5, bias=bias)(states), expected, atol=1e-8
    )


def test_classify_returns_the_labels_it_was_given():
    states, codes = noisy_prototypes(60)
    labels = np.array(list("wxyz"))[codes]
    assert list(analysis.classify(states[:200], labels[:200], states[200:])) == list(labels[200:])


def test_balanced_keeps_the_latest():
    assert list(analysis.balanced("aabacabca")) == [2, 4, 5, 6, 7, 8]


@pytest.mark.parametrize("units", [12, 200, 450])
def test_principal_components_equal_scikit_learns(units):
    states, _ = noisy_prototypes(units)
    shares, scores = analysis.principal_components(states)
    expected = PCA(3, svd_solver="full").fit(states)
    np.testing.assert_allclose(shares[:3], expected.explained_variance_ratio_)
    np.testing.assert_allclose(scores, expected.transform(states), atol=1e-9)


@pytest.mark.parametrize("units", [64, 333])
def test_ward_clusters_recover_prototypes(units):
    states, labels = noisy_prototypes(units)
    clusters = analysis.cluster_states(states, 4)
    assert analysis.cluster_purity(clusters, labels) == 1
    merged = AgglomerativeClustering(2, linkage="ward").fit_predict(states)
    assert adjusted_rand_score(analysis.cluster_states(states, 2), merged) == 1


def test_equal_states_are_never_split():
    assert len(set(analysis.cluster_states(np.tile(np.eye(3), (10, 1)), 20))) == 3


def test_purity_by_hand():
    assert analysis.cluster_composition([5, 5, 5, 9], "abab").tolist() == [[2, 1], [0, 1]]
    assert analysis.cluster_purity([5, 5, 5, 9], "abab") == 0.75


@pytest.mark.parametrize("units", [5, 130])
def test_condition_distances_are_means_over_pairs(units):
    states, labels = noisy_prototypes(units)
    pairs = cdist(states, states, "cityblock")
    expected = [[pairs[labels == a][:, labels == b].mean() for b in range(4)] for a in range(4)]
    np.testing.assert_allclose(analysis.condition_distances(states, labels), expected)


@pytest.mark.parametrize("targets", [0, 1, 3])
def test_a_flip_reaches_every_unit_that_copies_it(targets):
    # Each unit copies one source, and a source has `targets` copies or none, so the mean spread is
    # 1 or 0.
    units = 30
    weights = np.zeros((units, units))
    if targets:
        weights[np.arange(units), np.arange(units) // targets] = 1
    states = np.random.default_rng(0).random((4000, units)) < 0.3
    spread = analysis.perturbation_spread(states, states @ weights.T - 0.5, weights)
    assert set(spread) <= {0, targets}
    assert spread.mean() == pytest.approx(min(targets, 1), abs=0.08)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: analysis.classify(np.eye(3), [0, 1], np.eye(3)), "2 labels for 3 steps"),
        (lambda: analysis.classify(np.eye(3), [0, 1, 2], np.eye(4)), "fitted to 3 units"),
        (lambda: analysis.classify(np.eye(2), [0, np.nan], np.eye(2)), "NaN"),
        (lambda: analysis.fit_readout([[np.nan]], [[1]]), "NaN"),
        (lambda: analysis.fit_readout(np.eye(3), np.eye(2)), "2 targets for 3 steps"),
        (lambda: analysis.fit_readout(np.eye(3), np.eye(3), ridge=0), "positive"),
        (lambda: analysis.balanced([]), "no labels"),
        (lambda: analysis.principal_components(np.ones((9, 4))), "all states are the same"),
        (lambda: analysis.cluster_states(np.zeros((10_001, 2)), 3), "2 to 10,000"),
        (lambda: analysis.cluster_purity([], []), "no states"),
        (lambda: analysis.perturbation_spread(np.eye(3), np.eye(3), np.eye(2)), "do not match"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
