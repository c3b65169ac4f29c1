"""Checking, making and shuffling rasters."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spikingsorn.analysis.times import as_width, in_unit, rounding_error, split_unit
from spikingsorn.errors import InputError

Seed = int | np.random.Generator | None

# A block of this many cells stays in the cache, and its counts are exact in single precision.
BLOCK_CELLS = 2**21
MAX_BINNED_CELLS = 2**31


class UndefinedError(InputError):
    """The data are well formed, but the quantity has no value for them."""


def or_nan(function: Callable[..., float], *arguments: Any, **keywords: Any) -> float:
    """Return `function(*arguments, **keywords)`, or NaN where it is undefined.

    That is a cell that a table leaves empty.
    """
    try:
        return function(*arguments, **keywords)
    except UndefinedError:
        return np.nan


def as_matrix(values: Any, name: str) -> Any:
    """Check that `values` is steps × units. An array that lives in a file stays there."""
    is_array = hasattr(values, "shape") and not hasattr(values, "iloc")
    if not is_array:
        values = np.asarray(values)
    if len(values.shape) != 2:
        raise InputError(f"{name} must be steps × units, but its shape is {values.shape}")
    if 0 in values.shape:
        raise InputError(f"{name} is empty: its shape is {values.shape}")
    return values


def as_raster(raster: Any, name: str = "the raster") -> np.ndarray:
    """Return `raster` (steps × units, all 0 or 1) as a boolean array."""
    values = np.asarray(as_matrix(raster, name))
    if values.dtype == bool:
        return values
    active = values == 1
    wrong = ~active & (values != 0)
    if wrong.any():
        raise InputError(
            f"{name} must hold only 0 and 1, not {values[wrong][0]}; "
            "for spike counts pass `counts > 0`"
        )
    return active


def as_labels(labels: ArrayLike, steps: int | None = None, name: str = "labels") -> np.ndarray:
    """Return `labels` as an array with one entry for each of `steps` steps.

    A str is a sequence of letters.
    """
    values = np.asarray(list(labels) if isinstance(labels, str) else labels)
    if values.ndim != 1:
        raise InputError(f"{name} must be one-dimensional, but their shape is {values.shape}")
    if steps is not None and len(values) != steps:
        raise InputError(f"there are {len(values)} {name} for {steps} steps")
    if (values != values).any():
        raise InputError(f"{name} contain NaN")
    return values


def row_blocks(steps: int, width: int) -> Iterator[slice]:
    """Cut `steps` rows of `width` cells into slices of bounded size."""
    rows = max(BLOCK_CELLS // width, 64)
    return (slice(start, min(start + rows, steps)) for start in range(0, steps, rows))


def blocks(raster: Any) -> Iterator[np.ndarray]:
    """Yield a raster as boolean blocks of steps, reading only one at a time from a file."""
    raster = as_matrix(raster, "the raster")
    return (as_raster(raster[rows]) for rows in row_blocks(*raster.shape))


def as_times(times: Any) -> tuple[np.ndarray, float | None]:
    """Check that there is a finite time for each spike.

    Return them with the seconds in their unit, if any.
    """
    times, seconds = split_unit(times, "the spike times")
    if times.ndim != 1:
        raise InputError(f"times must have one entry per spike, not the shape {times.shape}")
    if not np.isfinite(times).all():
        raise InputError("spike times must be finite")
    return times, seconds


def as_spikes(times: Any, units: ArrayLike) -> tuple[np.ndarray, np.ndarray, float | None]:
    """Check that each spike has a time and a unit.

    Return them with the seconds in the times' unit, if any.
    """
    times, seconds = as_times(times)
    units = as_labels(units, name="units")
    if times.shape != units.shape:
        raise InputError(
            "times and units must have one entry per spike, "
            f"not shapes {times.shape} and {units.shape}"
        )
    return times, units, seconds


def as_columns(units: np.ndarray) -> np.ndarray:
    """Check that units are numbered as the columns of a raster are."""
    numeric = units.dtype.kind in "iuf"
    if not (numeric and ((units >= 0) & (units == np.floor(units)) & np.isfinite(units)).all()):
        raise InputError(
            "units must be whole numbers from 0; `SpikeData.from_spikes` numbers any others"
        )
    return units.astype(np.intp)


def require_binnable(steps: int, size: int) -> None:
    """Refuse a raster past the limit before it is made."""
    if steps * size > MAX_BINNED_CELLS:
        raise InputError(
            f"{steps:,} bins of {size:,} units exceed the limit of {MAX_BINNED_CELLS:,} cells; "
            "is the bin width in the unit of the spike times?"
        )


def bin_spikes(
    times: ArrayLike,
    units: ArrayLike,
    width: float,
    *,
    size: int | None = None,
    start: float = 0.0,
    stop: float | None = None,
    counts: bool = False,
) -> np.ndarray:
    """Turn spikes (a time and a unit each) into a bins × `size` raster.

    With `counts` it holds spike counts. Bin k covers start + k·width ≤ t < start + (k+1)·width. The
    bins run to `stop`, or just past the last spike; spikes outside are left out. Give `size` to
    keep silent units after the last active one. Times may carry a unit of Neo or Brian2; a plain
    number beside them is in their unit.
    """
    times, units, seconds = as_spikes(times, units)
    units, width = as_columns(units), as_width(width, seconds)
    start = float(in_unit(start, seconds, "the start"))
    stop = None if stop is None else float(in_unit(stop, seconds, "the stop"))
    if not len(times) and (size is None or stop is None):
        raise InputError("there are no spikes, so give size and stop")
    size = int(units.max()) + 1 if size is None else size
    if (units >= size).any():
        raise InputError(f"unit {units.max()} does not exist among {size} units")
    times = times + rounding_error(times, width)
    bins = np.floor((times - start) / width)
    if stop is None:
        steps = int(bins.max() + 1)
    else:
        steps = int(np.ceil((stop - start - rounding_error(np.array(stop), width)) / width))
    if steps < 1:
        raise InputError(f"no bin lies between the start, {start:g}, and the end")
    require_binnable(steps, size)
    inside = (bins >= 0) & (bins < steps) & (times < (np.inf if stop is None else stop))
    raster = np.zeros((steps, size), dtype=np.int32 if counts else bool)
    np.add.at(raster, (bins[inside].astype(np.intp), units[inside]), raster.dtype.type(1))
    return raster


def shuffle_in_time(raster: Any, seed: Seed = 0) -> np.ndarray:
    """Shuffle each unit's spikes in time (steps × units). Only the units' rates survive."""
    by_unit = np.ascontiguousarray(as_raster(raster).T)  # so that one unit's steps fit in the cache
    return np.ascontiguousarray(np.random.default_rng(seed).permuted(by_unit, axis=1).T)


def shuffle_units(raster: Any, seed: Seed = 0) -> np.ndarray:
    """Shuffle the units within each step (steps × units).

    Only the number of active units per step survives.
    """
    return np.random.default_rng(seed).permuted(as_raster(raster), axis=1)
