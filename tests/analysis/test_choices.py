from itertools import product

import numpy as np
import pytest
from scipy.stats import binom

from spikingsorn import analysis
from spikingsorn.errors import InputError
from spikingsorn.stimuli import cue_mixtures


def summed_over_all_sights(prior, mixture, a, b, n):
    seen = [
        np.convolve(binom.pmf(range(k + 1), k, a), binom.pmf(range(n - k + 1), n - k, b))
        for k in mixture
    ]
    shares = np.zeros(len(prior))
    for sight in product(range(n + 1), repeat=len(prior)):
        active = np.array(sight)
        own, other = a**active * (1 - a) ** (n - active), b**active * (1 - b) ** (n - active)
        posterior = prior * own / other
        shares += (
            np.prod([p[s] for p, s in zip(seen, sight, strict=True)]) * posterior / posterior.sum()
        )
    return shares


@pytest.mark.parametrize("seed", range(6))
def test_the_observer_is_bayes_rule_summed_over_all_that_it_could_see(seed):
    rng = np.random.default_rng(seed)
    words = 2 + seed % 3
    prior, mixture = rng.dirichlet(np.ones(words)), rng.integers(5, size=words)
    b, a = np.sort(rng.random(2))
    prior[0] *= seed != 5
    expected = summed_over_all_sights(prior, mixture, a, b, 4)
    [shares] = analysis.observer_shares(prior, [mixture], a, b, 4)
    assert shares == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("a", "b", "n"), [(0.3, 0.05, 10), (0.95, 0.05, 40), (0.5, 0.5, 10)])
def test_two_words_give_the_curve_of_the_two_word_observer(a, b, n):
    shares = analysis.observer_shares([3, 1], cue_mixtures(2, n), a, b, n)
    assert shares[:, 0] == pytest.approx(analysis.ideal_observer(0.75, a, b, n), abs=1e-9)


def test_the_fit_recovers_the_observer_from_its_sampled_choices():
    rng, prior, mixtures = np.random.default_rng(0), [0.6, 0.3, 0.1], cue_mixtures(3, 4)
    shown = np.repeat(mixtures, 2_000, axis=0)
    active = rng.binomial(shown, 0.6) + rng.binomial(4 - shown, 0.1)
    log_posterior = np.log(prior) + active * np.log(0.6 * 0.9 / (0.1 * 0.4))
    choices = (log_posterior + rng.gumbel(size=shown.shape)).argmax(axis=1)
    fit = analysis.fit_observer(
        prior, mixtures, analysis.choice_shares(mixtures, shown, choices), n=4
    )
    assert (fit.a, fit.b) == (0.6, 0.1)
    assert fit.rms < 0.015


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: analysis.choice_shares([[1, 0], [0, 1]], [[1, 0]], [0]),
            r"no trial has the mixture \[0, 1\]",
        ),
        (lambda: analysis.choice_shares([[1, 0]], [[1, 0]], [2]), "from 0 to 1"),
        (lambda: analysis.observer_shares([1, 1, 1], [[1, 0]], 0.5, 0.1), "2 frequencies"),
        (lambda: analysis.observer_shares([1, 1], [[11, 0]], 0.5, 0.1), "mixtures up to n"),
        (lambda: analysis.observer_shares([1, 1], [[0.5, 0.5]], 0.5, 0.1), "whole numbers"),
        (lambda: analysis.fit_observer([1, 1], [[1, 0]], [0.5, 0.5]), "shape"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
