"""Differences between networks and their controls, with confidence intervals over the networks."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.stats
from numpy.typing import ArrayLike

from spikingsorn.analysis.rasters import Seed
from spikingsorn.errors import InputError, whole_number

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Effect:
    """A difference from a control, with its 95% confidence interval (NaN for one network)."""

    value: float
    low: float
    high: float
    networks: int

    def __str__(self) -> str:
        interval = f" ({self.low:+.3g} to {self.high:+.3g})" if self.networks > 1 else ""
        return f"{self.value:+.3g}{interval}"


def paired_effect(treated: ArrayLike, control: ArrayLike = 0) -> Effect:
    """Return the mean of `treated` − `control`, with Student's interval.

    Each has one value per network. Two pandas series are paired by their index, and anything else
    by position. The control may be one number. A NaN is not left out: it makes the effect NaN.
    """
    if isinstance(treated, pd.Series) and isinstance(control, pd.Series):
        if not treated.index.is_unique or sorted(treated.index) != sorted(control.index):
            raise InputError(
                "the treated and the control values must be of the same networks, once each"
            )
        control = control.reindex(treated.index)
    treated, control = np.asarray(treated, dtype=float), np.asarray(control, dtype=float)
    if treated.ndim != 1 or not len(treated) or control.shape not in ((), treated.shape):
        raise InputError(
            "give one value per network and arm, "
            f"not the shapes {treated.shape} and {control.shape}"
        )
    differences, networks = treated - control, len(treated)
    mean, half_width = float(differences.mean()), np.nan
    if networks > 1:
        error = differences.std(ddof=1) / np.sqrt(networks)
        half_width = float(error * scipy.stats.t.ppf((1 + CONFIDENCE) / 2, networks - 1))
    return Effect(mean, mean - half_width, mean + half_width, networks)


def pooled_effect(
    difference: Callable[[np.ndarray], float], networks: int, resamples: int = 400, seed: Seed = 0
) -> Effect:
    """Return a difference that only the pool of all networks has.

    Its interval is a percentile bootstrap over the networks. `difference` is given how often each
    network counts in the pool, and should weigh both arms by that.
    """
    networks = whole_number(networks, "the number of networks", 1)
    resamples = whole_number(resamples, "the number of resamples", 40)
    value = float(difference(np.ones(networks, int)))
    if networks == 1:
        return Effect(value, np.nan, np.nan, 1)
    evenly = np.full(networks, 1 / networks)
    draws = np.random.default_rng(seed).multinomial(networks, evenly, resamples)
    tail = (1 - CONFIDENCE) / 2
    low, high = np.quantile([difference(weights) for weights in draws], [tail, 1 - tail])
    return Effect(value, float(low), float(high), networks)
