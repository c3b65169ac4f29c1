"""Read a recording with its trials and its rest, whatever its format."""

import re
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from spikingsorn.analysis.epochs import as_epochs
from spikingsorn.analysis.spike_data import SpikeData
from spikingsorn.errors import InputError
from spikingsorn.io.cells import read_numbers
from spikingsorn.io.matlab import read_matlab
from spikingsorn.io.names import with_role
from spikingsorn.io.nwb import read_nwb
from spikingsorn.io.phy import read_phy
from spikingsorn.io.rasters import activity_of
from spikingsorn.io.series import Series, series_of
from spikingsorn.io.source import Choices, Source
from spikingsorn.io.spike_tables import read_sonata, spikes_of, spikes_of_array
from spikingsorn.io.table import Table
from spikingsorn.io.trials import epochs_of, read_trials, trials_of

_SPAN = r"\s*-?\d+\.?\d*\s*:\s*-?\d+\.?\d*\s*"


def read_session(
    path: str | PathLike[str],
    *,
    rest: Any = None,
    labels: str | PathLike[str] | None = None,
    label_column: str | None = None,
    raster: bool = False,
    time_column: str | None = None,
    unit_column: str | None = None,
    population: str | None = None,
    variable: str | None = None,
    threshold: float | str | None = None,
    transpose: bool = False,
    encoding: str | None = None,
) -> SpikeData:
    """Read NWB, a Kilosort or Phy folder, a .mat file, a SONATA report, or a CSV or .npy table.

    Pass the result to `analysis.compare_activity` as both the spontaneous and the evoked activity.

    rest: a file of start and stop, a tag or table in the recording, text such as "0:300,900:1200",
        or epochs.
    labels: a file of start, stop and label, or a table in the recording. By default it is the table
        "trials".
    raster: a table has a row per step and a column per unit, rather than a row per spike. With
        `transpose` it has a row per unit.
    label_column, time_column, unit_column: columns whose names do not say what they are.
    population: use only this population, or this group of clusters, such as "good".
    variable: the activity's variable in a .mat file, or the traces' name in NWB.
    threshold: the activity is calcium traces. A unit is active in the frames in which its trace
        rises through this value or, given as "3sd", through so many deviations of its noise above
        its median.
    """
    raster = raster or threshold is not None
    choices = Choices(
        raster, encoding, time_column, unit_column, population, variable, threshold, transpose
    )
    return with_epochs(read_source(Path(path), choices), rest, labels, label_column, encoding)


def read_source(path: Path, choices: Choices) -> Source:
    """Read a recording with the reader of its format."""
    if not path.exists():
        raise InputError(f"there is no file {path}")
    suffix = path.suffix.lower()
    if path.is_dir():
        return Source(read_phy(path, choices))
    if suffix == ".mat":
        return read_matlab(path, choices)
    if suffix == ".nwb" or hdf5_kind(path) == "NWB":
        return read_nwb(path, choices)
    if hdf5_kind(path) == "SONATA":
        return Source(read_sonata(path, choices))
    if hdf5_kind(path):
        raise InputError(
            f"{path} is HDF5, but neither NWB nor SONATA; open a run of ours with `load_recording`"
        )
    return Source(_read_table(path, choices))


def hdf5_kind(path: Path) -> str | None:
    """Return "NWB", "SONATA" or "other" for an HDF5 file, and None for anything else."""
    if not (path.is_file() and h5py.is_hdf5(path)):
        return None
    with h5py.File(path, locking=False) as file:
        return "NWB" if "nwb_version" in file.attrs else "SONATA" if "spikes" in file else "other"


def _read_table(path: Path, choices: Choices) -> SpikeData:
    if path.suffix.lower() == ".npy":
        used = ("threshold", "transpose") if choices.raster else ()
        choices.allow(path, "an array without names", *used)
        values = read_numbers(path)
        if choices.raster:
            return activity_of(path, Series(values), choices)
        return spikes_of_array(str(path), values)
    table = Table.read(path, choices.encoding)
    if not choices.raster:
        choices.allow(path, "a list of spikes", "time_column", "unit_column", "population")
        if path.suffix.lower() == ".gdf" and table.names == ["", ""]:
            table = replace(table, names=["sender", "time_ms"])  # NEST 2 writes no header
        return spikes_of(table, choices)
    names_spikes = with_role("time", table.names) and with_role("unit", table.names)
    if choices.unit_column or (names_spikes and len(table.names) < 5):
        raise InputError(f"{path} holds spike times (time, unit), which need a bin width")
    choices.allow(path, "a table of steps", "time_column", "threshold", "transpose")
    return activity_of(path, series_of(table, choices.time_column), choices)


def with_epochs(
    source: Source,
    rest: Any,
    labels: str | PathLike[str] | None,
    label_column: str | None,
    encoding: str | None,
) -> SpikeData:
    """Return a source's activity with the rest and the trials that `read_session` describes."""
    data = source.data
    if labels is not None and Path(labels).is_file():
        data = replace(data, trials=read_trials(Path(labels), data, label_column, encoding))
    elif labels is not None or "trials" in source.tables:
        table = _stored_table(source, "trials" if labels is None else str(labels))
        data = replace(data, trials=trials_of(table, data.seconds, label_column))
    elif label_column is not None:
        raise InputError(
            "--label-column needs a table of trials, and the recording has none; give --labels"
        )
    if rest is not None:
        epochs = _rest(source, rest, encoding)
        data = replace(data, rest=as_epochs(epochs, data.seconds, "the rest epochs"))
    _require_upright(data)
    return data


def _rest(source: Source, rest: Any, encoding: str | None) -> Any:
    if not isinstance(rest, str | PathLike):
        return rest
    if Path(rest).is_file():
        return epochs_of(Table.read(Path(rest), encoding), source.data.seconds)
    if re.fullmatch(rf"{_SPAN}(,{_SPAN})*", str(rest)):
        return np.array([span.split(":") for span in str(rest).split(",")], dtype=float)
    return epochs_of(_stored_table(source, str(rest)), source.data.seconds)


def _stored_table(source: Source, name: str) -> Table:
    if name not in source.tables:
        stored = f", and the recording's own tables are {list(source.tables)}"
        raise InputError(f"there is no file {name}{stored if source.tables else ''}")
    return source.tables[name]


def _require_upright(data: SpikeData) -> None:
    """Refuse a raster whose epochs run past its rows, but would fit its columns."""
    if data.frames is None or data.frames[-1] != len(data.frames) - 1:
        return
    stops = [0]
    if data.trials is not None:
        stops.extend(data.trials.stop)
    if data.rest is not None:
        stops.extend(data.rest[:, 1])
    if len(data.frames) < min(max(stops), len(data.names)):
        raise InputError(
            f"the raster has {len(data.frames):,} rows and {len(data.names):,} columns, but its "
            f"epochs reach step {max(stops):,g}. It seems transposed: a row must be a step, or "
            "give --transpose"
        )
