import numpy as np
import pandas as pd
import pytest
import scipy.stats

from spikingsorn.analysis import paired_effect, pooled_effect
from spikingsorn.errors import InputError


@pytest.mark.parametrize("networks", [2, 5, 30])
def test_the_interval_is_that_of_a_paired_t_test(networks):
    treated, control = np.random.default_rng(networks).normal(size=(2, networks))
    effect = paired_effect(pd.Series(treated), pd.Series(control)[::-1])
    interval = scipy.stats.ttest_rel(treated, control).confidence_interval()
    assert (effect.low, effect.high) == pytest.approx(interval)
    assert effect.value == pytest.approx(np.mean(treated - control))


def test_the_bootstrap_of_a_mean_has_its_standard_error():
    values = np.random.default_rng(0).normal(3, 2, size=200)
    effect = pooled_effect(
        lambda weights: np.average(values, weights=weights), 200, resamples=4_000
    )
    expected = values.mean() + np.array([-1.96, 1.96]) * values.std() / np.sqrt(200)
    assert (effect.low, effect.high) == pytest.approx(expected, abs=0.02)


def test_one_network_has_no_interval_and_a_nan_is_not_dropped():
    assert str(paired_effect([3], 1)) == "+2"
    assert np.isnan(paired_effect([1, 2, np.nan]).value)


@pytest.mark.parametrize(
    "arms", [([], 0), ([1, 2], [1]), (pd.Series([1, 2]), pd.Series([1, 2], index=[1, 2]))]
)
def test_unpaired_values_are_refused(arms):
    with pytest.raises(InputError, match="network"):
        paired_effect(*arms)
