"""Rates, correlations, intervals and variability. A raster in a file is read block by block."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr

from spikingsorn.analysis.epochs import as_epochs, epoch_of, epoch_of_steps
from spikingsorn.analysis.rasters import (
    UndefinedError,
    as_labels,
    as_matrix,
    as_raster,
    as_spikes,
    blocks,
)
from spikingsorn.analysis.times import in_unit, split_unit
from spikingsorn.errors import InputError


def firing_rates(raster: Any) -> np.ndarray:
    """Return each unit's share of active steps, r_i: steps × units → units."""
    spikes = sum(block.sum(axis=0) for block in blocks(raster))
    return np.divide(spikes, len(raster))


def population_activity(raster: Any) -> np.ndarray:
    """Return each step's share of active units: steps × units → steps."""
    return np.concatenate([block.mean(axis=1) for block in blocks(raster)])


def burst_share(raster: Any, threshold: float = 0.5) -> float:
    """Return the share of steps in which more than `threshold` of the units are active."""
    return float(np.mean(population_activity(raster) > threshold))


def spike_source_entropy(raster: Any) -> float:
    """Return −Σ p_i ln p_i / ln N, with p_i = r_i / Σ r.

    It is 1 if all N units fire equally often, and 0 if only one fires.
    """
    rates = firing_rates(raster)
    if len(rates) < 2 or not rates.any():
        raise UndefinedError("the spike-source entropy needs two units and at least one spike")
    return float(entr(rates / rates.sum()).sum() / np.log(len(rates)))


def correlations(raster: Any) -> np.ndarray:
    """Return Pearson's coefficient for every pair of units: steps × units → units × units.

    A unit that is always silent or always active has 0 in its whole row and column.
    """
    units = as_matrix(raster, "the raster").shape[1]
    together = np.zeros((units, units))
    for block in blocks(raster):
        spikes = block.astype(np.float32)
        together += spikes.T @ spikes
    rates = together.diagonal() / len(raster)
    scale = inverse_deviation(rates)
    covariance = together / len(raster) - np.outer(rates, rates)
    return np.clip(covariance * np.outer(scale, scale), -1, 1)


def mean_correlation(raster: Any) -> float:
    """Return the mean of Pearson's coefficient over all pairs of the n units that are not constant.

    With z_i the standardized units, it is (Var Σ z_i − n) / (n (n − 1)), which needs no matrix of
    pairs.
    """
    rates = firing_rates(raster)
    scale = inverse_deviation(rates)
    n = np.count_nonzero(scale)
    if n < 2:
        raise UndefinedError(
            "a correlation needs two units that are neither always silent nor always active"
        )
    squares = sum(np.square(block @ scale - rates @ scale).sum() for block in blocks(raster))
    return float((squares / len(raster) - n) / (n * (n - 1)))


def inverse_deviation(rates: np.ndarray) -> np.ndarray:
    """Return 1 / SD for units of 0 and 1 with these rates, and 0 for constant ones."""
    deviation = np.sqrt(rates * (1 - rates))
    return np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 0)


def standardized(raster: Any) -> Iterator[np.ndarray]:
    """Yield a raster block by block, with each unit at mean 0 and variance 1."""
    rates = firing_rates(raster)
    scale = inverse_deviation(rates)
    return ((block - rates) * scale for block in blocks(raster))


def spike_intervals(
    times: ArrayLike, units: ArrayLike, epochs: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return every interval between successive spikes of one unit, and that unit.

    The intervals are in the unit of the times. `times` and `units` have one entry per spike, in any
    order. For a raster, pass `*np.nonzero(raster)`. With `epochs`, rows of start and stop, only
    intervals within one epoch count.
    """
    times, units, seconds = as_spikes(times, units)
    order = np.lexsort((times, units))
    times, units = times[order].astype(float), units[order]
    same = units[1:] == units[:-1]
    if epochs is not None:
        epoch = epoch_of(times, as_epochs(epochs, seconds))
        same &= (epoch[1:] == epoch[:-1]) & (epoch[1:] >= 0)
    return np.diff(times)[same], units[1:][same]


def spike_time_cv(
    times: ArrayLike,
    units: ArrayLike,
    *,
    dead_time: float = 0,
    below: float = np.inf,
    min_intervals: int = 11,
    epochs: Any = None,
) -> float:
    """Return the coefficient of variation of inter-spike intervals, SD / mean, averaged over units.

    `dead_time` is taken off each interval, and only those still shorter than `below` count. Units
    with fewer than `min_intervals` of them, or whose intervals are all zero, are left out. No
    interval leaves one of the `epochs`.
    """
    intervals, owners = spike_intervals(times, units, epochs)
    _, seconds = split_unit(times)
    intervals -= in_unit(dead_time, seconds, "the dead time")
    short = intervals < in_unit(below, seconds, "the longest interval")
    intervals = intervals[short]
    _, owners = np.unique(owners[short], return_inverse=True)
    number = np.bincount(owners)
    mean = np.bincount(owners, intervals) / np.maximum(number, 1)
    usable = (number >= min_intervals) & (mean > 0)
    if not usable.any():
        raise UndefinedError(
            f"no unit has the {min_intervals} intervals that a coefficient of variation needs"
        )
    variance = np.bincount(owners, (intervals - mean[owners]) ** 2)[usable] / number[usable]
    return float(np.mean(np.sqrt(variance) / mean[usable]))


def interval_cv(raster: Any, **selection: Any) -> float:
    """Return `spike_time_cv` of a steps × units raster, with the same keywords, in steps.

    Independent firing at rate r gives √(1 − r). With `dead_time=1` an interval is the run of silent
    steps.
    """
    steps, units = np.nonzero(as_raster(raster))
    return spike_time_cv(steps, units, **selection)


def trial_counts(
    raster: Any, onsets: ArrayLike, start: int, stop: int, epochs: Any = None
) -> np.ndarray:
    """Count each unit's spikes in a window around each onset: trials × units.

    The window runs from the step onset + start up to, not including, onset + stop. With `epochs`,
    rows of start and stop in steps, every window must lie in one of them.
    """
    raster, onsets = as_raster(raster), as_labels(onsets, name="onsets")
    if not len(onsets) or onsets.dtype.kind not in "iu" or stop <= start:
        raise InputError(
            "counting needs at least one onset, given as a whole step, "
            "and a window with start < stop"
        )
    onsets = onsets.astype(np.intp)
    if onsets.min() + start < 0 or onsets.max() + stop > len(raster):
        raise InputError(
            f"the window from {start} to {stop} around an onset leaves the "
            f"raster's {len(raster)} steps"
        )
    epoch = epoch_of_steps(len(raster), epochs)
    outside = (epoch[onsets + start] < 0) | (epoch[onsets + start] != epoch[onsets + stop - 1])
    if outside.any():
        raise InputError(
            f"the window around the onset at step {onsets[outside][0]} leaves its epoch"
        )
    return raster[onsets[:, None] + np.arange(start, stop)].sum(axis=1)


def fano_factor(counts: ArrayLike) -> float:
    """Return the population's Fano factor from spike counts (trials × units) in one condition.

    It is the slope of the units' variances s_i on their means m_i, F = Σ w_i m_i s_i / Σ w_i m_i²,
    weighted by w_i = (m_i + 0.001)⁻². Poisson counts give 1, and silent units have no effect.
    """
    counts = np.asarray(counts, dtype=float)
    if counts.ndim != 2 or not (np.isfinite(counts) & (counts >= 0)).all():
        raise InputError(
            "counts must be a trials × units array of finite numbers that are not negative"
        )
    if len(counts) < 2 or not counts.any():
        raise UndefinedError("a Fano factor needs two trials and at least one spike")
    mean, variance = counts.mean(axis=0), counts.var(axis=0, ddof=1)
    weight = (mean + 0.001) ** -2
    return float(np.sum(weight * mean * variance) / np.sum(weight * mean**2))
