"""MATLAB files of every version, read by pymatreader."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from spikingsorn.analysis.spike_data import SpikeData
from spikingsorn.errors import InputError, import_extra, unknown
from spikingsorn.io.names import seconds_in, with_role
from spikingsorn.io.rasters import activity_of
from spikingsorn.io.series import Series
from spikingsorn.io.source import Choices, Source
from spikingsorn.io.spike_tables import spikes_of_array
from spikingsorn.io.table import Table

_ACTIVITY = ("spikes", "raster", "traces")
_MAX_TABLE_ROWS = 10**6


def read_matlab(path: Path, choices: Choices) -> Source:
    """Read the activity in a .mat file, and any structs and narrow matrices as tables.

    Fields are named "struct.field".
    """
    reader = import_extra("pymatreader", "recordings")
    try:
        content = reader.read_mat(path)
    except Exception as error:  # whatever SciPy and h5py make of a damaged file
        raise InputError(f"{path} cannot be read as a MATLAB file: {error}") from error
    variables = dict(_flatten(content))
    arrays = {name: value for name, value in variables.items() if not isinstance(value, dict)}
    name = choices.variable or _activity_name(path, arrays)
    if name not in arrays:
        raise unknown("variable", name, arrays, str(path))
    tables = {
        other: Table.of(f"{path}, {other}", frame)
        for other, value in variables.items()
        if other not in (name, name.rpartition(".")[0]) and (frame := _as_frame(value)) is not None
    }
    return Source(_activity(path, name, arrays, choices), tables)


def _flatten(struct: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in struct.items():
        if not name.startswith("__"):
            yield prefix + name, value.toarray() if sparse.issparse(value) else value
            if isinstance(value, dict):
                yield from _flatten(value, f"{prefix}{name}.")


def _activity_name(path: Path, arrays: dict[str, Any]) -> str:
    names = list(arrays)
    fields = [name.rpartition(".")[2] for name in names]
    found = [name for name in names if name.rpartition(".")[2].lower() in _ACTIVITY]
    found = found or [names[place] for place in with_role("time", fields)]
    if len(found) != 1 and len(names) != 1:
        raise InputError(
            f"{path} holds {', '.join(names) or 'nothing'}; "
            "say which is the activity with --variable"
        )
    return (found or names)[0]


def _activity(path: Path, name: str, arrays: dict[str, Any], choices: Choices) -> SpikeData:
    value = arrays[name]
    parent, _, field = name.rpartition(".")
    siblings = {
        other.rpartition(".")[2]: arrays[other]
        for other in arrays
        if other.rpartition(".")[0] == parent
    }
    if not isinstance(value, list) and np.asarray(value).dtype.kind not in "biuf":
        raise InputError(f"{path}: {name} holds no numbers; save a MATLAB table with table2struct")
    if isinstance(value, np.ndarray) and value.ndim == 2:
        if not choices.raster:
            choices.allow(path, "a list of spikes", "variable")
            return spikes_of_array(f"{path}, {name}", value)
        choices.allow(path, "a MATLAB matrix", "variable", "threshold", "transpose", "time_column")
        clock = choices.time_column
        if clock is None:
            return activity_of(path, Series(value), choices)
        if clock not in siblings:
            raise unknown("variable", clock, siblings, str(path))
        values = value.T if choices.transpose else value
        series = Series(values, times=siblings[clock], seconds=seconds_in(clock))
        return activity_of(path, series, Choices(threshold=choices.threshold))

    choices.allow(path, "a list of spikes", "variable", "unit_column")
    if choices.unit_column is not None and choices.unit_column not in siblings:
        raise unknown("variable", choices.unit_column, siblings, str(path))
    fields = list(siblings)
    named = [fields[place] for place in with_role("unit", fields)]
    units = [choices.unit_column] if choices.unit_column else named
    if isinstance(value, list):  # a cell array, with a cell per unit
        names = np.ravel(siblings[units[0]]).tolist() if units else None
        return SpikeData.from_trains(value, names, seconds_in(field))
    if len(units) != 1:
        raise InputError(
            f"{path}: name the variable with the unit of each spike in {name} with --unit-column"
        )
    return SpikeData.from_spikes(value, siblings[units[0]], seconds_in(field))


def _as_frame(value: Any) -> pd.DataFrame | None:
    """Return a struct of equally long columns, or a matrix of two or three, as a table."""
    if isinstance(value, dict):
        columns = {
            name: field if isinstance(field, list) else np.atleast_1d(field)
            for name, field in value.items()
        }
        sizes = {len(column) for column in columns.values()}
        if len(sizes) == 1 and max(sizes) <= _MAX_TABLE_ROWS:
            flat = [name for name, column in columns.items() if np.ndim(column[:1]) == 1]
            return pd.DataFrame({name: list(columns[name]) for name in flat})
    elif isinstance(value, np.ndarray) and value.ndim in (1, 2) and value.shape[-1] in (2, 3):
        return pd.DataFrame(np.atleast_2d(value)) if len(value) <= _MAX_TABLE_ROWS else None
    return None
