import numpy as np
import pytest

from spikingsorn import analysis
from spikingsorn.errors import InputError

PRIORS = [0.1, 0.25, 0.5, 0.75, 0.9]


def test_the_observer_gives_an_independent_implementations_values():
    curve = analysis.ideal_observer(0.75, 0.3, 0.05)
    assert curve[[0, 5, 10]] == pytest.approx([0.1376, 0.6136, 0.9541], abs=5e-5)


@pytest.mark.parametrize("n", [1, 4, 15])
def test_the_observer_equals_bayes_rule_on_sampled_units(n):
    rng, prior, a, b = np.random.default_rng(n), 0.3, 0.6, 0.25
    levels = np.arange(60_000) % (n + 1)
    driven = np.arange(n) < levels[:, None]
    seen = rng.random((len(levels), 2 * n)) < np.where(np.c_[driven, ~driven], a, b)
    given_a, given_b = (
        np.where(seen, p, 1 - p).prod(axis=1) for p in (np.repeat([a, b], n), np.repeat([b, a], n))
    )
    chose_a = rng.random(len(levels)) < prior * given_a / (prior * given_a + (1 - prior) * given_b)
    curve = analysis.psychometric_curve(levels, chose_a, n)
    np.testing.assert_allclose(analysis.ideal_observer(prior, a, b, n), curve, atol=0.025)


@pytest.mark.parametrize(("a", "b", "found"), [(0.4, 0.2, (0.4, 0.2)), (0.95, 0.7, (0.3, 0.05))])
def test_the_fit_recovers_the_observer_or_its_mirror_image(a, b, found):
    fit = analysis.fit_ideal_observer(PRIORS, analysis.ideal_observer(PRIORS, a, b))
    assert (fit.a, fit.b, fit.rms) == pytest.approx((*found, 0))


def test_a_blind_observer_follows_only_the_prior_and_a_sharp_one_only_the_cue():
    blind = analysis.ideal_observer(PRIORS, 0.3, 0.3)
    sharp = analysis.ideal_observer(PRIORS, 1 - 1e-9, 1e-9, n=9)
    assert (analysis.prior_slope(PRIORS, blind), analysis.cue_range(blind)) == pytest.approx((1, 0))
    assert analysis.prior_slope(PRIORS, sharp) == pytest.approx(0, abs=1e-6)
    assert analysis.cue_range(sharp) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: analysis.psychometric_curve([0, 2], [True, False], 2),
            "no trial has the cue level 1",
        ),
        (lambda: analysis.psychometric_curve([0, 3], [True, False], 2), "from 0 to 2"),
        (lambda: analysis.psychometric_curve([0, 1], [True], 1), "1 choices for 2"),
        (lambda: analysis.prior_slope([0.5], [[0, 1]]), "two different priors"),
        (lambda: analysis.prior_slope([0.5, 0.6], [[0, 1]]), "2 priors for 1 curves"),
        (lambda: analysis.cue_range([[0, np.nan]]), "shares from 0 to 1"),
        (lambda: analysis.ideal_observer(0.5, 0.1, 0.3), "b <= a"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
