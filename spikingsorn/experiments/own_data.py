"""Read a user's own recordings, for the comparison of spontaneous with evoked activity."""

import re
import unicodedata
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from spikingsorn import analysis
from spikingsorn.errors import InputError
from spikingsorn.stimuli.tables import is_index, parse_number, read_array, read_named_table, read_rows

_NO_STIMULUS = "-"


def read_recordings(
    spontaneous: Path, evoked: Path, labels: Path, bin_width: float | None = None, encoding: str | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the spontaneous raster, the evoked raster and one label per evoked step ("" for none).

    The first two files hold rasters (steps × units), or with `bin_width` one spike per row (time, unit). `labels`
    holds one row per presentation (start, stop, label) or, for rasters only, one label per step.
    """
    cells = _read_cells(labels, encoding)
    if bin_width is None:
        resting, driven = _read_raster(spontaneous, encoding), _read_raster(evoked, encoding)
        if resting.shape[1] != driven.shape[1]:
            raise InputError(
                f"{spontaneous} has {resting.shape[1]} columns and {evoked} has {driven.shape[1]}; "
                "both need one row per step and one column per unit"
            )
        if cells.shape[1] == 1:
            return resting, driven, _label_each_step(labels, cells[:, 0], len(driven))
        return resting, driven, _label_presentations(labels, _presentations(labels, cells), np.arange(len(driven)))

    if not 0 < bin_width < np.inf:
        raise InputError(f"the bin width must be positive, not {bin_width}")
    shown = _presentations(labels, cells)
    (rest_times, rest_units), (times, units) = _read_spikes(spontaneous, encoding), _read_spikes(evoked, encoding)
    # Units may have any numbers, and may be silent in one of the two files.
    known = np.union1d(rest_units, units)
    start, stop = shown.start.min(), shown.stop.max()
    first_bin = np.floor(rest_times.min() / bin_width) * bin_width
    resting = analysis.bin_spikes(
        rest_times, known.searchsorted(rest_units), bin_width, size=len(known), start=first_bin
    )
    driven = analysis.bin_spikes(times, known.searchsorted(units), bin_width, size=len(known), start=start, stop=stop)
    if not driven.any():
        raise InputError(
            f"no spike of {evoked} lies between {start:g} and {stop:g}; has {labels} the same unit of time?"
        )
    return resting, driven, _label_presentations(labels, shown, start + (np.arange(len(driven)) + 0.5) * bin_width)


def _read_raster(path: Path, encoding: str | None) -> np.ndarray:
    _, values = read_named_table(path, encoding)
    if values.dtype == bool:
        return values
    # A spreadsheet's raster often has the units' numbers above it and the time beside it.
    if len(values) > 1 and _rises(values[0]):
        warnings.warn(f"{path}: the first row only rises, so it was taken for the units' numbers", stacklevel=2)
        values = values[1:]
    if values.shape[1] > 2 and _rises(values[:, 0]):
        warnings.warn(f"{path}: the first column only rises, so it was taken for the time", stacklevel=2)
        values = values[:, 1:]
    if values.shape[1] == 2 and values.max() > 1:
        raise InputError(f"{path} looks like spike times (time, unit), which need a bin width")
    wrong = np.argwhere((values < 0) | (values % 1 != 0))
    if len(wrong):
        row, column = wrong[0]
        raise InputError(f"{path}: step {row + 1} of unit {column + 1} is {values[row, column]:g}, not a spike count")
    if values.max() > 1:
        warnings.warn(f"{path}: counts up to {values.max():g} were reduced to active or silent", stacklevel=2)
    return values > 0


def _rises(values: np.ndarray) -> bool:
    return len(values) > 3 and bool((values[1:] > values[:-1]).all())


def _read_spikes(path: Path, encoding: str | None) -> tuple[np.ndarray, np.ndarray]:
    names, values = read_named_table(path, encoding)
    if values.shape[1] != 2:
        raise InputError(f"{path} has {values.shape[1]} columns, but spike times need two: time and unit")
    unit_first = re.match("(?!.*time).*(unit|neuron|cell|cluster|channel)", names[0], re.IGNORECASE)
    times, units = values.T[::-1] if unit_first else values.T
    if (units % 1 != 0).any():
        raise InputError(
            f"{path}: {units[units % 1 != 0][0]:g} is not a unit's number; the columns are time, then unit"
        )
    return times, units


def _read_cells(path: Path, encoding: str | None) -> np.ndarray:
    if path.suffix.lower() == ".npy":
        return read_array(path).astype(str)
    rows = [cells for _, cells in read_rows(path, encoding, spaces=False)]
    table = pd.DataFrame(rows).fillna("").map(lambda cell: unicodedata.normalize("NFC", cell.strip()))
    cells = table.loc[:, (table != "").any()].to_numpy(dtype=str)
    if not cells.size:
        raise InputError(f"{path} holds no labels")
    if min(cells.shape) > 1 and not cells[0, 0] and is_index([parse_number(cell) for cell in cells[1:, 0]]):
        return cells[1:, 1:]  # below the header, and beside the row numbers of pandas or R
    return cells


def _label_each_step(path: Path, labels: np.ndarray, steps: int) -> np.ndarray:
    if len(labels) == steps + 1 and labels[0] not in labels[1:]:
        labels = labels[1:]  # a header
    if len(labels) != steps:
        raise InputError(
            f"{path} has {len(labels):,} labels for {steps:,} evoked steps; "
            f"write {_NO_STIMULUS} for a step without a stimulus"
        )
    return np.where(labels == _NO_STIMULUS, "", labels)


def _presentations(path: Path, cells: np.ndarray) -> pd.DataFrame:
    if cells.shape[1] < 3:
        raise InputError(f"{path} needs three columns (start, stop, label) or, for rasters, one label per step")
    table = pd.DataFrame(cells[:, :3], columns=["start", "stop", "label"])
    times = table[["start", "stop"]].map(parse_number).astype(float)
    below_header = times.notna().any(axis=1).cummax()
    table = table.assign(**times)[below_header]
    wrong = ~(np.isfinite(table.stop - table.start) & (table.start < table.stop) & (table.label != ""))
    if table.empty or wrong.any():
        row = ", ".join(cells[wrong.idxmax() if wrong.any() else 0])
        raise InputError(f"{path}: the row {row!r} is not a start, a later stop and a label")
    table = table.sort_values("start")
    overlaps = (table.start - table.stop.shift()) < -1e-9 * table.start.abs()
    if overlaps.any():
        raise InputError(f"{path}: the presentation at {table.start[overlaps].iloc[0]:g} overlaps the one before")
    return table


def _label_presentations(path: Path, shown: pd.DataFrame, times: np.ndarray) -> np.ndarray:
    latest = np.searchsorted(shown.start, times, side="right") - 1
    inside = (latest >= 0) & (times < shown.stop.to_numpy()[latest])
    missed = len(shown) - len(np.unique(latest[inside]))
    if missed:
        warnings.warn(f"{path}: {missed} of {len(shown)} presentations cover no evoked step", stacklevel=2)
    labels = shown.label.to_numpy(dtype=str)[latest]
    return np.where(inside & (labels != _NO_STIMULUS), labels, "")
