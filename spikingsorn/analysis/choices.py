"""Choices among any number of words under mixed cues, and the ideal observer for them.

A mixture lists how many units of each word's cue are driven. For two words, `prior` has the same in
terms of one curve.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit

from spikingsorn.analysis.prior import ObserverFit, best_observer, seen_counts
from spikingsorn.analysis.rasters import UndefinedError, as_labels
from spikingsorn.errors import InputError, whole_number


def choice_shares(mixtures: ArrayLike, shown: ArrayLike, choices: ArrayLike) -> np.ndarray:
    """Return the psychometric table: how often each word was chosen on each of `mixtures`.

    The table is mixtures × words. `shown` is each trial's mixture (trials × words), and `choices`
    the number of the word chosen in it.
    """
    mixtures, shown = _as_mixtures(mixtures), _as_mixtures(shown)
    choices, words = as_labels(choices, len(shown), "choices"), mixtures.shape[1]
    if shown.shape[1] != words or not np.isin(choices, np.arange(words)).all():
        raise InputError(
            f"the trials must mix {words} cues, and choices be numbers from 0 to {words - 1}"
        )
    shares = []
    for mixture in mixtures:
        chosen = choices[(shown == mixture).all(axis=1)].astype(int)
        if not len(chosen):
            raise UndefinedError(f"no trial has the mixture {mixture.tolist()}")
        shares.append(np.bincount(chosen, minlength=words) / len(chosen))
    return np.array(shares)


def observer_shares(
    prior: ArrayLike, mixtures: ArrayLike, a: float, b: float, n: int = 10
) -> np.ndarray:
    """Return the `choice_shares` of an observer that matches its posterior, for pools of `n` units.

    It sees a driven unit as active with probability a, and an undriven one with probability b. If
    it sees s_w active units in the pool of word w, then

        P(w | s) ∝ prior_w · r^s_w,    r = a (1 − b) / (b (1 − a)).
    """
    mixtures, n = _as_mixtures(mixtures), whole_number(n, "the pool size n", 1)
    prior = as_prior(prior, mixtures.shape[1])
    if not 0 < b <= a < 1 or mixtures.max() > n:
        raise InputError(
            f"the observer needs 0 < b <= a < 1 and mixtures up to n; got a={a}, b={b}, n={n}"
        )
    counts = np.arange(n + 1)
    seen = seen_counts(a, b, n)

    # Drawing from the posterior is a race of exponential clocks with the rates prior_w · r^s_w. The
    # clocks are independent, so one integral over time replaces a sum over all (n + 1)^words
    # sights.
    possible = np.flatnonzero(prior)
    log_rates = np.log(prior[possible, None]) + counts * (logit(a) - logit(b))
    step = 0.25
    log_times = np.arange(-log_rates.max() - 30, -log_rates.min() + 4, step)
    hazard = np.exp(np.minimum(log_rates[..., None] + log_times, 50))  # words × sights × times
    waiting = seen @ np.exp(-hazard)  # words × driven units × times
    ringing = seen @ (hazard * np.exp(-hazard))

    shares, racers = np.zeros(mixtures.shape), np.arange(len(possible))
    for row, mixture in zip(shares, mixtures[:, possible], strict=True):
        silent = waiting[racers, mixture]
        for racer, word in enumerate(possible):
            others = silent[racers != racer].prod(axis=0)
            row[word] = step * ringing[racer, mixture[racer]] @ others
    return shares.clip(0, 1)


def fit_observer(
    prior: ArrayLike, mixtures: ArrayLike, shares: ArrayLike, n: int = 10
) -> ObserverFit:
    """Fit the (a, b) of `observer_shares` to a table of `choice_shares`.

    The grid is that of `fit_ideal_observer`.
    """
    mixtures, shares = _as_mixtures(mixtures), np.asarray(shares, dtype=float)
    if shares.shape != mixtures.shape or not ((shares >= 0) & (shares <= 1)).all():
        raise InputError(
            f"the shares must lie from 0 to 1 and have the mixtures' shape, {mixtures.shape}"
        )
    return best_observer(lambda a, b: observer_shares(prior, mixtures, a, b, n), shares)


def as_prior(prior: ArrayLike, words: int) -> np.ndarray:
    """Return relative frequencies as probabilities, one for each of `words` words."""
    odds = np.asarray(prior)
    numbers = odds.shape == (words,) and odds.dtype.kind in "iuf"
    if not (numbers and np.isfinite(odds).all() and odds.min() >= 0 and odds.any()):
        raise InputError(
            f"the prior must be {words} frequencies, not negative and not all 0; got {prior!r}"
        )
    return odds / odds.sum()


def _as_mixtures(mixtures: ArrayLike) -> np.ndarray:
    counts = np.asarray(mixtures)
    if counts.ndim != 2 or not len(counts) or counts.shape[1] < 2:
        raise InputError(
            f"mixtures must be rows with a column for each word, not of shape {counts.shape}"
        )
    numeric = counts.dtype.kind in "iuf"
    if not (numeric and (np.isfinite(counts) & (counts >= 0) & (counts == counts.round())).all()):
        raise InputError("mixtures count driven units, so they must be whole numbers from 0")
    return counts.astype(int)
