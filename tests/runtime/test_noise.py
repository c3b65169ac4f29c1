"""The counter-based generator, as compiled code uses it, against SciPy's distributions."""

import numpy as np
import pytest
from scipy import stats

import spikingsorn as ss

UNITS = ss.Population(
    name="E",
    size=501,
    equations="uniform : 1\nnormal : 1\nother : 1\ncounts : 1",
    update="uniform = rand(); normal = randn(); other = randn(); counts = poisson(mean)",
    parameters={"mean": 0.3},
)


def draws(steps, backend="cpp", **parameters):
    net = ss.Network(ss.Model(populations=[UNITS], values=parameters), seed=1, backend=backend)
    return net.run(steps=steps, record=["E.uniform", "E.normal", "E.other", "E.counts"])


def test_distributions_and_tails():
    recording = draws(4000)
    normal = recording["E.normal"].ravel()
    assert stats.kstest(recording["E.uniform"].ravel(), "uniform").pvalue > 1e-3
    assert stats.kstest(normal, "norm").pvalue > 1e-3
    in_tails = int((abs(normal) > 4).sum())
    assert stats.binomtest(in_tails, normal.size, 2 * stats.norm.sf(4)).pvalue > 1e-3
    assert normal.var() == pytest.approx(1, abs=4 * np.sqrt(2 / normal.size))


def test_steps_units_and_sites_are_independent():
    recording = draws(2000)
    z, other = recording["E.normal"], recording["E.other"]
    for a, b in [
        (z[1:], z[:-1]),
        (z[:, 1:], z[:, :-1]),
        (z[1:, 1:], z[:-1, :-1]),
        (z, other),
        (z, recording["E.uniform"]),
    ]:
        for power in (1, 2):
            correlation = np.corrcoef(a.ravel() ** power, b.ravel() ** power)[0, 1]
            assert abs(correlation) < 4 / np.sqrt(a.size)


@pytest.mark.parametrize("mean", [0, 0.3, 12, 2000])
def test_poisson_counts_and_the_same_bits_in_numpy(mean):
    recording, reference = draws(400, mean=mean), draws(10, "numpy", mean=mean)
    counts = recording["E.counts"].ravel()
    points = np.unique(counts)
    observed = np.searchsorted(np.sort(counts), points, "right") / counts.size
    assert np.abs(observed - stats.poisson.cdf(points, mean)).max() < 0.005
    for name in reference.names:
        np.testing.assert_array_equal(recording[name][:10], reference[name])
