"""Power laws on a bounded range of whole numbers, and the avalanches to which they are fitted."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from spikingsorn.analysis.epochs import epoch_of_steps
from spikingsorn.analysis.rasters import UndefinedError
from spikingsorn.errors import InputError, whole_number

MAX_RANGE = 10_000_000


@dataclass(frozen=True)
class PowerLaw:
    """A fit of p(k) = k⁻ᵃ / Σ m⁻ᵃ, with k and m from `low` to `high`.

    exponent: a.
    llr: the mean log-likelihood per sample, minus that of an exponential fitted to the same range.
        It is positive if the power law fits better.
    ks: the largest gap between the empirical and the fitted cumulative distribution.
    samples: how many values lay in the range.
    """

    exponent: float
    llr: float
    ks: float
    samples: int
    low: int
    high: int

    def probability(self, values: ArrayLike) -> np.ndarray:
        """Return p(k) for each of `values`."""
        total = np.sum(np.arange(self.low, self.high + 1.0) ** -self.exponent)
        return np.asarray(values, dtype=float) ** -self.exponent / total


def fit_power_law(
    values: ArrayLike, low: int, high: int, counts: ArrayLike | None = None
) -> PowerLaw:
    """Fit a discrete power law to the whole numbers among `values` from `low` to `high`.

    The fit is by maximum likelihood. `counts` says how often each value occurred, if not once.
    Since the range is bounded, the exponent may be below 1.
    """
    low = whole_number(low, "the lower end of the fit", 1)
    high = whole_number(high, "the upper end of the fit", low + 1, low + MAX_RANGE)
    values, counts = _counted(values, counts, "values")
    inside = (values >= low) & (values <= high)
    histogram = np.bincount((values[inside] - low).astype(np.intp), counts[inside], high - low + 1)
    if np.count_nonzero(histogram) < 2:
        raise UndefinedError(f"a power law needs two different values from {low} to {high}")
    shares, support = histogram / histogram.sum(), np.arange(low, high + 1)
    exponent, power_law = _most_likely(np.log(support), shares)
    _, exponential = _most_likely(support / high, shares)
    ks = np.abs(np.cumsum(shares - np.exp(power_law))).max()
    llr = shares @ (power_law - exponential)
    return PowerLaw(exponent, float(llr), float(ks), round(histogram.sum()), low, high)


def _most_likely(statistic: np.ndarray, shares: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the a for which p ∝ exp(−a · statistic) fits `shares` best, and ln p.

    The problem is convex.
    """
    best = minimize_scalar(lambda a: -shares @ log_softmax(-a * statistic)).x
    return float(best), log_softmax(-best * statistic)


def find_avalanches(
    activity: ArrayLike, threshold: int, epochs: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the duration and size of each avalanche.

    `activity` is the number of active units at each step. An avalanche is a maximal run of steps
    with a > θ, and its size is Σ (a − θ). One that touches either end of the recording, or of one
    of the `epochs` (rows of start and stop), is left out, since its length is unknown.
    """
    active, _ = _counted(activity, None, "activity")
    excess = active.astype(np.int64) - whole_number(threshold, "the threshold")
    epoch = epoch_of_steps(len(excess), epochs)
    quiet = np.flatnonzero((excess <= 0) & (epoch >= 0))
    durations, sizes = np.diff(quiet) - 1, np.diff(np.cumsum(excess.clip(0))[quiet])
    whole = (durations > 0) & (np.diff(epoch[quiet]) == 0)
    return durations[whole], sizes[whole]


def size_exponent(
    durations: ArrayLike, sizes: ArrayLike, low: int, high: int, counts: ArrayLike | None = None
) -> float:
    """Return γ, the log-log slope of mean avalanche size against duration.

    It is taken over durations from `low` to `high`. With `counts`, each entry stands for that many
    avalanches of that duration and mean size.
    """
    durations, counts = _counted(durations, counts, "durations")
    sizes = np.asarray(sizes, dtype=float)
    if sizes.shape != durations.shape or not (np.isfinite(sizes) & (sizes > 0)).all():
        raise InputError("there must be one positive size for each duration")
    inside = (durations >= max(low, 1)) & (durations <= high) & (counts > 0)
    present, group = np.unique(durations[inside], return_inverse=True)
    if len(present) < 2:
        raise UndefinedError(f"a slope needs two different durations from {low} to {high}")
    mean = np.bincount(group, (counts * sizes)[inside]) / np.bincount(group, counts[inside])
    return float(np.polyfit(np.log(present), np.log(mean), 1)[0])


def _counted(
    values: ArrayLike, counts: ArrayLike | None, name: str
) -> tuple[np.ndarray, np.ndarray]:
    values = np.asarray(values, dtype=float)
    if values.ndim != 1 or not (np.isfinite(values) & (values == np.floor(values))).all():
        raise InputError(f"the {name} must be a flat array of whole numbers")
    counts = np.ones(len(values)) if counts is None else np.asarray(counts, dtype=float)
    if counts.shape != values.shape or not (np.isfinite(counts) & (counts >= 0)).all():
        raise InputError(f"each of the {name} needs one count, which must not be negative")
    return values, counts
