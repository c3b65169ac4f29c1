"""The intervals between a unit's spikes, and how irregular they are."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spikingsorn.analysis.epochs import as_epochs, epoch_of
from spikingsorn.analysis.rasters import (
    UndefinedError,
    as_raster,
    as_spikes,
)
from spikingsorn.analysis.times import in_unit, split_unit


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
