"""Epochs: rows of start and stop, outside which activity is unknown. The stop is not included."""

from typing import Any

import numpy as np

from spikingsorn.analysis.times import in_unit
from spikingsorn.errors import InputError


def as_epochs(epochs: Any, seconds: float | None = None, name: str = "the epochs") -> np.ndarray:
    """Return epochs × 2 in order of time, with those that overlap joined.

    Those that only touch stay apart. `epochs` is rows of start and stop, a table with these
    columns, a Neo `Epoch` or a pynapple `IntervalSet`. `seconds` is what 1 stands for in the
    result, if the times have a unit.
    """
    rows = as_intervals(epochs, seconds, name)
    order = np.argsort(rows[:, 0], kind="stable")
    starts, stops = rows[order].T
    reach = np.maximum.accumulate(stops)
    return _joined(starts, reach, apart=starts[1:] >= reach[:-1] - tolerance(starts[1:]))


def as_intervals(intervals: Any, seconds: float | None, name: str) -> np.ndarray:
    """Return what `as_epochs` takes as checked rows of start and stop, in the order given."""
    if hasattr(intervals, "durations"):  # Neo
        starts = in_unit(intervals.times, seconds, name)
        rows = np.column_stack([starts, starts + in_unit(intervals.durations, seconds, name)])
    elif hasattr(intervals, "tot_length"):  # pynapple, which counts in seconds
        rows = np.column_stack([intervals.start, intervals.end]) / (seconds or 1)
    elif hasattr(intervals, "columns"):
        if not {"start", "stop"} <= set(intervals.columns):
            raise InputError(f"a table of {name} needs the columns start and stop")
        rows = in_unit(intervals[["start", "stop"]].to_numpy(), seconds, name)
    else:
        rows = np.atleast_2d(in_unit(intervals, seconds, name))
    if rows.ndim != 2 or rows.shape[1] != 2 or not len(rows):
        raise InputError(f"{name} must be rows of start and stop, but their shape is {rows.shape}")
    wrong = ~(np.isfinite(rows).all(axis=1) & (rows[:, 0] < rows[:, 1]))
    if wrong.any():
        start, stop = rows[wrong][0]
        raise InputError(f"in {name}, {start:.12g} to {stop:.12g} is not a start and a later stop")
    return rows


def tolerance(times: np.ndarray) -> np.ndarray:
    """Return the difference below which two computed times are one."""
    return 8 * np.abs(np.spacing(times))


def epoch_of(times: np.ndarray, epochs: np.ndarray) -> np.ndarray:
    """Return the row of `epochs` in which each time lies, or -1."""
    latest = np.searchsorted(epochs[:, 0], times, side="right") - 1
    return np.where(times < epochs[latest, 1], latest, -1)


def epoch_of_steps(steps: int, epochs: Any) -> np.ndarray:
    """Return the epoch of each step of a raster, or -1.

    Without `epochs`, all steps are one epoch.
    """
    if epochs is None:
        return np.zeros(steps, dtype=np.intp)
    epochs = as_epochs(epochs)
    if epochs[0, 0] < 0 or epochs[-1, 1] > steps or (epochs % 1).any():
        raise InputError(f"the epochs of a raster must be whole steps from 0 to {steps:,}")
    return epoch_of(np.arange(steps), epochs)


def runs(values: np.ndarray) -> np.ndarray:
    """Return the start and stop of each run of equal values."""
    changes = np.flatnonzero(values[1:] != values[:-1]) + 1
    edges = np.r_[0, changes, len(values)]
    return np.column_stack([edges[:-1], edges[1:]])


def join_touching(epochs: np.ndarray) -> np.ndarray:
    """Join epochs, which must be in order, wherever one starts as the one before stops."""
    starts, stops = epochs.T
    return _joined(starts, stops, apart=starts[1:] > stops[:-1] + tolerance(stops[:-1]))


def _joined(starts: np.ndarray, stops: np.ndarray, apart: np.ndarray) -> np.ndarray:
    """Return epochs, each joined to the next unless the two are `apart`."""
    opens, closes = np.append(True, apart), np.append(apart, True)
    return np.column_stack([starts[opens], stops[closes]])


def intersect(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the time that lies in both sets of epochs. It may have no rows."""
    if not len(first) or not len(second):
        return np.empty((0, 2))
    edges = np.union1d(first, second)
    pieces = np.column_stack([edges[:-1], edges[1:]])
    middles = pieces.mean(axis=1)
    wide = pieces[:, 1] - pieces[:, 0] > tolerance(middles)
    return pieces[wide & (epoch_of(middles, first) >= 0) & (epoch_of(middles, second) >= 0)]
