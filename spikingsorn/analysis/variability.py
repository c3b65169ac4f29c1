"""The variability of spike counts over trials, and its fall at a stimulus's onset.

Mean matching tells that fall from the rise in rate (Churchland et al. 2010).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from spikingsorn.analysis.epochs import epoch_of, epoch_of_steps
from spikingsorn.analysis.rasters import UndefinedError, as_labels, as_raster, or_nan
from spikingsorn.analysis.spike_data import SpikeData
from spikingsorn.analysis.times import rounding_error
from spikingsorn.errors import InputError

FEWEST_TRIALS = 5
MEAN_CLASSES = 20


@dataclass(frozen=True)
class OnsetCounts:
    """Spike counts in a `window` before and after each onset, and the trials' labels.

    `counts` is 2 × trials × units.
    """

    counts: np.ndarray
    labels: np.ndarray
    window: float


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


def mean_matched_fano(counts: ArrayLike, labels: ArrayLike | None = None) -> np.ndarray:
    """Return a Fano factor for each window, at equal mean counts.

    `counts` is windows × trials × units. Each unit under each of the trials' `labels` gives a mean
    m and a variance s per window. The windows are cut to their greatest common histogram of means.
    The published method drops points at random and averages over repeats; here each point is
    weighted by its chance k of staying, so F = Σ k (s / m) / Σ k.
    """
    counts = np.asarray(counts, dtype=float)
    if counts.ndim != 3 or not (np.isfinite(counts) & (counts >= 0)).all():
        raise InputError(
            "counts must be a windows × trials × units array of finite numbers "
            "that are not negative"
        )
    labels = np.zeros(counts.shape[1]) if labels is None else as_labels(labels, counts.shape[1])
    by_label = (counts[:, labels == label] for label in np.unique(labels))
    groups = [group for group in by_label if group.shape[1] > 1]
    if not groups or not any(group.any() for group in groups):
        raise UndefinedError("a Fano factor needs two trials of one label, and at least one spike")
    means = np.hstack([group.mean(axis=1) for group in groups])
    variances = np.hstack([group.var(axis=1, ddof=1) for group in groups])

    active = means > 0
    edges = np.unique(np.quantile(means[active], np.linspace(0, 1, MEAN_CLASSES + 1)[1:-1]))
    classes = np.searchsorted(edges, means)
    histograms = np.array(
        [np.bincount(row, used, len(edges) + 1) for row, used in zip(classes, active, strict=True)]
    )
    common = histograms.min(axis=0)
    if not common.any():
        raise UndefinedError("the windows have no mean count in common")
    staying = active * np.take_along_axis(common / np.maximum(histograms, 1), classes, axis=1)
    ratios = np.divide(variances, means, out=np.zeros_like(means), where=active)
    return np.sum(staying * ratios, axis=1) / staying.sum(axis=1)


def count_around_onsets(
    data: SpikeData, trials: pd.DataFrame, known: np.ndarray, width: float
) -> OnsetCounts | None:
    """Count spikes around the onsets that follow recorded time without a stimulus.

    Return None if there are too few of them.
    """
    starts, stops = trials.start.to_numpy(), trials.stop.to_numpy()
    epoch = epoch_of(starts + width / 2, known)
    known_from, known_until = known[epoch].T
    free_since = np.maximum(known_from, np.r_[-np.inf, stops[:-1]])
    room = np.minimum(starts - free_since, np.minimum(stops, known_until) - starts)
    bins = np.where(epoch >= 0, np.floor((room + rounding_error(stops, width)) / width), 0)
    if np.sum(bins >= 1) < FEWEST_TRIALS:
        return None
    length = np.quantile(bins[bins >= 1], 0.25, method="lower")
    onsets, window = starts[bins >= length], length * width

    times, size = data.times + rounding_error(data.times, width), len(data.names)
    counts = []
    for first in (onsets - window, onsets):
        trial = epoch_of(times, np.column_stack([first, first + window]))
        cells = (trial * size + data.units)[trial >= 0]
        counts.append(np.bincount(cells, minlength=len(onsets) * size).reshape(-1, size))
    labels = trials.label.to_numpy()[bins >= length].astype(str)
    return OnsetCounts(np.array(counts), labels, window)


def fano_change(
    onsets: OnsetCounts, surrogates: int, rng: np.random.Generator
) -> tuple[float, np.ndarray]:
    """Return the change of the mean-matched Fano factor at onset, and its null distribution.

    The null is the change in bootstrap samples of each label's trials, centred on zero. Whole
    trials are drawn, because units that share a gain err together.
    """

    def change(trials: np.ndarray) -> float:
        before, after = mean_matched_fano(onsets.counts[:, trials], onsets.labels[trials])
        return float(after - before)

    value = change(np.arange(len(onsets.labels)))
    groups = [np.flatnonzero(onsets.labels == label) for label in np.unique(onsets.labels)]
    samples = (
        np.concatenate([rng.choice(group, len(group)) for group in groups])
        for _ in range(surrogates)
    )
    changes = pd.Series([or_nan(change, trials) for trials in samples])
    # A sample of n trials has (n − 1) / n of their variance, which shrinks both Fano factors.
    shrinkage = np.mean([1 - 1 / len(group) for group in groups if len(group) > 1])
    return value, (changes - changes.mean()).to_numpy() / shrinkage
