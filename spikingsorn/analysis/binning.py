"""Bin the known time of a recording, and nothing else."""

from dataclasses import dataclass

import numpy as np

from spikingsorn.analysis.epochs import runs
from spikingsorn.analysis.rasters import UndefinedError, require_binnable
from spikingsorn.analysis.spike_data import SpikeData
from spikingsorn.analysis.times import rounding_error
from spikingsorn.errors import require_memory

# The whole population's silence is a gap in the recording if it lasts this many bins, and this many
# times as long as 99 in 100 of its pauses. For steady random firing that is a chance of 1e-20.
SHORTEST_GAP = 100
GAP_OVER_PAUSE = 10


@dataclass(frozen=True)
class Binned:
    """The bins of some epochs, laid end to end.

    raster: steps × units.
    epoch: for each step, the number of its unbroken stretch of time.
    centres: the time at the middle of each step.
    positions, units: each spike's place on the axis of steps, with its fraction, and its column.
    silent_steps: how many steps were left out as a gap in the recording.
    """

    raster: np.ndarray
    epoch: np.ndarray
    centres: np.ndarray
    positions: np.ndarray
    units: np.ndarray
    silent_steps: int

    @property
    def epochs(self) -> np.ndarray:
        """The start and stop of each unbroken stretch, in steps."""
        return runs(self.epoch)


def bin_epochs(data: SpikeData, epochs: np.ndarray, width: float) -> Binned:
    """Bin each epoch from its own start.

    A last bin that is not whole, and any long silence, are left out.
    """
    starts, stops = epochs.T
    lengths = np.floor((stops - starts + rounding_error(stops, width)) / width)
    if not lengths.any():
        raise UndefinedError(f"no epoch is as long as one bin of {width:g}")
    if lengths.sum() > 2**52:
        require_binnable(int(lengths.sum()), len(data.names))
    offsets = np.r_[0, np.cumsum(lengths)].astype(np.int64)

    times = data.times + rounding_error(data.times, width)
    epoch = np.searchsorted(starts, times, side="right") - 1
    within = (times - starts[epoch]) / width
    inside = (epoch >= 0) & (within < lengths[epoch])
    if not inside.any():
        raise UndefinedError(
            f"no spike lies in the epochs from {starts[0]:.12g} to {stops[-1]:.12g}"
        )
    epoch, within, units = epoch[inside], within[inside], data.units[inside]
    bins = offsets[epoch] + within.astype(np.int64)

    stretches = _without_gaps(np.unique(bins), offsets[-1])
    length, size = int(np.diff(stretches).sum()), len(data.names)
    require_binnable(length, size)
    # The raster, its surrogates and their hub, and some numbers for each bin.
    require_memory(length * (4 * size + 100), f"a comparison of {length:,} bins", "Use wider bins.")
    kept = np.concatenate([np.arange(first, stop) for first, stop in stretches])
    steps = np.searchsorted(kept, bins)
    raster = np.zeros((len(kept), len(data.names)), dtype=bool)
    raster[steps, units] = True

    owner = np.searchsorted(offsets, kept, side="right") - 1
    broken = (np.diff(owner) != 0) | (np.diff(kept) > 1)
    # Rounded, so that equal times stay equal on any clock.
    fractions = np.minimum(np.round(within % 1, 4), 0.9999)
    return Binned(
        raster,
        epoch=np.r_[0, np.cumsum(broken)],
        centres=starts[owner] + (kept - offsets[owner] + 0.5) * width,
        positions=steps + fractions,
        units=units,
        silent_steps=int(offsets[-1] - len(kept)),
    )


def _without_gaps(occupied: np.ndarray, bins: int) -> np.ndarray:
    """Return the start and stop of the stretches of bins that lie between long silences."""
    pauses = np.diff(occupied)
    usual = np.quantile(pauses, 0.99, method="lower") if len(pauses) else bins
    bounds = np.r_[-1, occupied, bins]
    gaps = np.flatnonzero(np.diff(bounds) > max(SHORTEST_GAP, GAP_OVER_PAUSE * usual))
    return np.column_stack([np.r_[0, bounds[gaps + 1]], np.r_[bounds[gaps] + 1, bins]])
