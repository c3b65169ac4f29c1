"""Choices between A and B under ambiguous cues, and the ideal observer of cue and prior.

A cue of level k drives k of A's n input units and n − k of B's. A curve C(k) is the share of A
choices.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit
from scipy.stats import binom

from spikingsorn.analysis.rasters import UndefinedError, as_labels
from spikingsorn.errors import InputError


@dataclass(frozen=True)
class ObserverFit:
    """The best `a` and `b` of `ideal_observer`.

    `curves` (priors × levels) are its own, and `rms` is their root mean square error.
    """

    a: float
    b: float
    curves: np.ndarray
    rms: float


def psychometric_curve(levels: ArrayLike, chose_a: ArrayLike, n: int) -> np.ndarray:
    """Return C(k) for k = 0…n, from each trial's cue level and whether A was chosen."""
    levels = as_labels(levels, name="levels")
    chose_a = as_labels(chose_a, len(levels), "choices")
    if not (np.isin(levels, np.arange(n + 1)).all() and np.isin(chose_a, [0, 1]).all()):
        raise InputError(f"levels must be whole numbers from 0 to {n}, and choices true or false")
    trials = np.bincount(levels.astype(int), minlength=n + 1)
    if not trials.all():
        raise UndefinedError(f"no trial has the cue level {trials.argmin()}")
    return np.bincount(levels.astype(int), chose_a) / trials


def prior_slope(priors: ArrayLike, curves: ArrayLike) -> float:
    """Return the regression slope of mean_k C(k) on the prior P(A).

    `curves` is priors × levels. A slope of 0 ignores the prior.
    """
    priors, curves = _paired(priors, curves)
    if np.ptp(priors) == 0:
        raise UndefinedError("a slope needs at least two different priors")
    return float(np.polyfit(priors, curves.mean(axis=1), 1)[0])


def cue_range(curves: ArrayLike) -> float:
    """Return C(n) − C(0), averaged over the curves (priors × levels). 0 ignores the cue."""
    curves = _as_curves(curves)
    return float(np.mean(curves[:, -1] - curves[:, 0]))


def ideal_observer(prior: ArrayLike, a: float, b: float, n: int = 10) -> np.ndarray:
    """Return C(k), k = 0…n, of an observer that matches its posterior.

    It sees a driven unit as active with probability a, and an undriven one with probability b. So
    it counts n_A ~ Bin(k, a) + Bin(n − k, b) and n_B ~ Bin(n − k, a) + Bin(k, b), and chooses A
    with the probability

        logit P(A | n_A, n_B) = logit prior + (n_A − n_B) ln[a (1 − b) / (b (1 − a))].

    The result has an entry per level, or is priors × levels for several priors.
    """
    prior = np.asarray(prior, dtype=float)
    if not (0 < b <= a < 1 and ((prior >= 0) & (prior <= 1)).all() and n >= 1):
        raise InputError(
            "the observer needs 0 < b <= a < 1, a prior from 0 to 1 and n >= 1; "
            f"got a={a}, b={b}, n={n}"
        )
    counts, seen = np.arange(n + 1), seen_counts(a, b, n)
    evidence = np.subtract.outer(counts, counts) * (logit(a) - logit(b))
    posterior = expit(logit(prior)[..., None, None] + evidence)
    return np.einsum("ki,...ij,kj->...k", seen, posterior, seen[::-1]).clip(0, 1)


def seen_counts(a: float, b: float, n: int) -> np.ndarray:
    """Return P(s units of a pool of n are seen as active | k are driven): k × s."""
    counts = np.arange(n + 1)
    driven = binom.pmf(counts, counts[:, None], a)
    undriven = binom.pmf(counts, n - counts[:, None], b)
    return np.array([np.convolve(*pair)[: n + 1] for pair in zip(driven, undriven, strict=True)])


def fit_ideal_observer(
    priors: ArrayLike, curves: ArrayLike, levels: ArrayLike | None = None
) -> ObserverFit:
    """Fit one (a, b) to all curves (priors × levels) by least squares.

    The grid runs from 0.05 to 0.95 in steps of 0.05. (a, b) and (1 − b, 1 − a) give the same
    curves; the one with a + b ≤ 1 is returned. If only some `levels` k were tested, list them; the
    largest must be n.
    """
    priors, curves = _paired(priors, curves)
    columns = curves.shape[1]
    tested = np.arange(columns) if levels is None else as_labels(levels, columns, "levels")
    if tested.dtype.kind not in "iu" or tested.min() < 0:
        raise InputError("levels must be whole numbers from 0")
    n = int(tested.max())
    return best_observer(lambda a, b: ideal_observer(priors, a, b, n)[:, tested], curves)


def best_observer(predict: Callable[[float, float], np.ndarray], shares: np.ndarray) -> ObserverFit:
    """Return the (a, b) on the grid for which `predict(a, b)` comes nearest to `shares`."""
    grid = [(i / 20, j / 20) for i in range(1, 20) for j in range(1, i) if i + j <= 20]
    fits = []
    for a, b in grid:
        predicted = predict(a, b)
        rms = float(np.sqrt(np.mean((predicted - shares) ** 2)))
        fits.append(ObserverFit(a, b, predicted, rms))
    return min(fits, key=lambda fit: fit.rms)


def _as_curves(curves: ArrayLike) -> np.ndarray:
    curves = np.atleast_2d(np.asarray(curves, dtype=float))
    shaped = curves.ndim == 2 and len(curves) > 0 and curves.shape[1] >= 2
    if not (shaped and ((curves >= 0) & (curves <= 1)).all()):
        raise InputError(
            "curves must be priors × levels, with at least two levels, and hold shares from 0 to 1"
        )
    return curves


def _paired(priors: ArrayLike, curves: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    priors, curves = as_labels(priors, name="priors").astype(float), _as_curves(curves)
    if len(priors) != len(curves):
        raise InputError(f"there are {len(priors)} priors for {len(curves)} curves")
    return priors, curves
