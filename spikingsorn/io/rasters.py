"""Rasters of spike counts, and calcium traces, as activity."""

import re
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from spikingsorn.analysis.spike_data import SpikeData
from spikingsorn.errors import InputError
from spikingsorn.io.series import Series, rises
from spikingsorn.io.source import Choices

# For normal noise, the standard deviation is this many median absolute deviations.
_SD_PER_MAD = 1.4826
_THRESHOLD = re.compile(r"(?P<level>[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(?P<sd>sd)?")


def activity_of(path: Path, series: Series, choices: Choices) -> SpikeData:
    """Return the steps in which each unit is active, from counts or, with a threshold, traces."""
    if choices.transpose:
        if series.names or series.times is not None:
            raise InputError(
                f"{path} has named columns, so they are not steps; leave out --transpose"
            )
        series = Series(series.values.T)
    if not np.isfinite(series.values).all():
        raise InputError(f"{path} must hold finite numbers only")
    if choices.threshold is None:
        series = _without_margins(path, series)
        active = _active(path, series.values)
    else:
        active = _onsets(path, series.values, choices.threshold)
    try:
        return SpikeData.from_raster(active, series.names, series.times, series.seconds)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _without_margins(path: Path, series: Series) -> Series:
    """Take off the units' numbers above a raster and the time beside it.

    They are known by values that no spike counts could have.
    """
    values = series.values
    if values.dtype != bool and series.names is None and len(values) > 1:
        above = values[0]
        distinct = len(set(above)) == len(above) > 2 and not (above % 1).any()
        numbered = distinct and above.max() > values[1:].max()
        if numbered or rises(above):
            warnings.warn(f"{path}: the first row was taken for the units' numbers", stacklevel=2)
            # Numbers that merely count the columns name nothing.
            counting = above[0] in (0, 1) and (np.diff(above) == 1).all()
            series = Series(values[1:], None if counting else [str(number) for number in above])
    if series.times is None and series.values.shape[1] > 2 and rises(series.values[:, 0]):
        warnings.warn(
            f"{path}: the first column only rises, so it was taken for the time", stacklevel=2
        )
        names = series.names and series.names[1:]
        series = replace(
            series, values=series.values[:, 1:], names=names, times=series.values[:, 0]
        )
    return series


def _active(path: Path, counts: np.ndarray) -> np.ndarray:
    if counts.dtype == bool:
        return counts
    if counts.shape[1] <= 2 and counts.max() > 1:
        raise InputError(f"{path} looks like spike times (time, unit), which need a bin width")
    wrong = np.argwhere((counts < 0) | (counts % 1 != 0))
    if len(wrong):
        row, column = wrong[0]
        raise InputError(
            f"{path}: step {row + 1} of unit {column + 1} is {counts[row, column]:g}, not a spike "
            "count; calcium traces need a --threshold"
        )
    if counts.max() > 1:
        warnings.warn(
            f"{path}: counts up to {counts.max():g} were reduced to active or silent", stacklevel=2
        )
    return counts > 0


def _onsets(path: Path, traces: np.ndarray, threshold: float | str) -> np.ndarray:
    """Return the frames in which a trace rises above the threshold.

    Counting every frame of a transient's slow decay would make one event look like many independent
    ones.
    """
    given = _THRESHOLD.fullmatch(str(threshold).strip().lower())
    if not given:
        raise InputError(
            "the threshold must be a value such as 0.2, or deviations such as 3sd, "
            f"not {threshold!r}"
        )
    level = np.full(traces.shape[1], float(given["level"]))
    baseline = np.median(traces, axis=0)
    if given["sd"]:
        noise = _SD_PER_MAD * np.median(np.abs(traces - baseline), axis=0)
        # A deconvolved trace is mostly exactly 0.
        level = baseline + level * np.where(noise > 0, noise, traces.std(axis=0))
    # Noise makes a decaying trace cross the threshold again and again, so it must first fall half
    # way back.
    release = np.minimum(level, (level + baseline) / 2)
    onsets, raised = np.zeros(traces.shape, dtype=bool), np.zeros(traces.shape[1], dtype=bool)
    for onset, frame in zip(onsets, traces, strict=True):
        onset[:] = (frame > level) & ~raised
        raised = onset | (raised & (frame > release))
    if not onsets[1:].any():
        raise InputError(f"no trace of {path} rises through the threshold of {threshold}")
    return onsets
