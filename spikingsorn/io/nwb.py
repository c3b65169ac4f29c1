"""Neurodata Without Borders, read and written by pynwb."""

import os
import tempfile
import uuid
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from spikingsorn.analysis.epochs import as_epochs, intersect, join_touching, runs
from spikingsorn.analysis.spike_data import SpikeData, as_spike_data, shown_symbols, unit_name
from spikingsorn.errors import InputError, import_extra, unknown
from spikingsorn.io.rasters import activity_of
from spikingsorn.io.series import Series
from spikingsorn.io.source import Choices, Source
from spikingsorn.io.table import Table

if TYPE_CHECKING:
    from spikingsorn.storage.recording import Recording


def read_nwb(path: Path, choices: Choices) -> Source:
    """Read the units, or with a threshold the calcium traces.

    Every table of intervals, and every tag of an epoch, comes with them as a table.
    """
    pynwb = import_extra("pynwb", "recordings")
    try:
        with pynwb.NWBHDF5IO(path, "r", load_namespaces=True) as file:
            nwb = file.read()
            read_activity = _units if choices.threshold is None else _traces
            data = read_activity(path, nwb, choices)
            frames = {
                name: _scalar_columns(table) for name, table in nwb.intervals.items() if len(table)
            }
            if "epochs" in frames and "tags" in nwb.epochs.colnames:
                tags = [list(map(unit_name, row)) for row in nwb.epochs["tags"][:]]
                for tag in sorted(set().union(*tags)):
                    frames.setdefault(tag, frames["epochs"][[tag in row for row in tags]])
    except InputError:
        raise
    except Exception as error:  # pynwb passes on whatever h5py and hdmf make of a damaged file
        raise InputError(f"{path} cannot be read as NWB: {str(error)[-300:]}") from error
    if "invalid_times" in frames:
        invalid = frames["invalid_times"][["start_time", "stop_time"]]
        data = _without(data, as_epochs(invalid.to_numpy()))
    tables = {name: Table.of(f"{path}, {name}", frame) for name, frame in frames.items()}
    return Source(data, tables)


def _units(path: Path, nwb: Any, choices: Choices) -> SpikeData:
    choices.allow(path, "an NWB file of spikes", "population")
    units = nwb.units
    if units is None or "spike_times" not in units.colnames:
        raise InputError(f"{path} has no units with spike times; calcium traces need a --threshold")
    rows = np.arange(len(units))
    if choices.population is not None:
        columns = _scalar_columns(units)
        groups = columns.filter(["population", "quality", "location"]).astype(str)
        rows = rows[(groups == choices.population).any(axis=1)]
        if not len(rows):
            known = pd.unique(groups.to_numpy().ravel())
            raise unknown("population", choices.population, known, str(path))
    trains = [units["spike_times"][row] for row in rows]
    data = SpikeData.from_trains(trains, units.id[:][rows].tolist(), 1.0)
    if "obs_intervals" not in units.colnames:
        return data
    # A unit that was not observed is not silent, so only the time that all share is known.
    spans = [
        as_epochs(units["obs_intervals"][row], name=f"the obs_intervals of {path}") for row in rows
    ]
    observed = reduce(intersect, map(join_touching, spans))
    if not len(observed):
        raise InputError(f"{path}: there is no time at which all units were observed")
    return replace(data, observed=observed)


def _traces(path: Path, nwb: Any, choices: Choices) -> SpikeData:
    choices.allow(path, "an NWB file of traces", "threshold", "variable")
    kind = import_extra("pynwb.ophys", "recordings").RoiResponseSeries
    every = [item for item in nwb.objects.values() if isinstance(item, kind)]
    named = {f"{series.parent.name}/{series.name}": series for series in every}
    found = [
        series for name, series in named.items() if choices.variable in (None, name, series.name)
    ]
    if len(found) != 1:
        raise InputError(
            f"{path} has the traces {sorted(named)}; --threshold needs one, chosen with --variable"
        )
    [series] = found
    values = np.asarray(series.get_data_in_units())
    names = series.rois.table.id[:][series.rois.data[:]].astype(str).tolist()
    times = np.asarray(series.get_timestamps())
    return activity_of(path, Series(values.reshape(len(values), -1), names, times, 1.0), choices)


def _scalar_columns(table: Any) -> pd.DataFrame:
    """Return the columns with one number or text per row, which leaves out tags and references."""
    columns = {}
    for name in table.colnames:
        if not hasattr(table[name], "target") and np.ndim(table[name].data) == 1:
            values = np.asarray(table[name].data[:])
            if values.dtype.kind in "biuf":
                columns[name] = values
            elif all(isinstance(value, str | bytes) for value in values):
                columns[name] = np.array(
                    [value.decode() if isinstance(value, bytes) else value for value in values]
                )
    return pd.DataFrame(columns, index=range(len(table)))


def _without(data: SpikeData, invalid: np.ndarray) -> SpikeData:
    observed = data.observed
    if observed is None:
        observed = np.array([[min(data.times.min(initial=0), 0), data.times.max(initial=0)]])
    first, last = min(observed.min(), invalid.min()), max(observed.max(), invalid.max())
    valid = np.r_[first, invalid.ravel(), last]
    return replace(data, observed=intersect(observed, valid.reshape(-1, 2)))


def write_nwb(
    recording: Recording, path: str | os.PathLike[str], *, overwrite: bool = False
) -> None:
    """Write the spikes and stimuli of a `Recording` as an NWB file.

    Times are in seconds since the network's step 0. Every recorded unit, silent or not, is a row of
    `units`, with its `population` and its `number` there. Each run of one symbol is a trial with a
    `label`, and the time without a symbol is in epochs tagged "no_symbol". Other recorded variables
    are not written.
    """
    pynwb, path = import_extra("pynwb", "recordings"), Path(path)
    if path.suffix.lower() != ".nwb":
        raise InputError(f"the file's name must end in .nwb, which {path} does not")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; pass overwrite=True to replace it")
    populations = [
        name.rpartition(".")[0] for name in recording.names if name.endswith((".x", ".spikes"))
    ]
    populations = [name for name in populations if recording.activity_name(name) in recording.names]
    if not populations or not len(recording):
        raise InputError(
            "the recording holds no spikes; record a population's activity, such as 'E.x'"
        )

    description = f"Simulation of {recording.model.name} with seed {recording.seed}, by spikingsorn"
    nwb = pynwb.NWBFile(
        session_description=description,
        identifier=str(uuid.uuid4()),
        session_start_time=datetime.now(UTC),
    )
    nwb.units = _units_table(recording, dict.fromkeys(populations), pynwb)
    if (trials := shown_symbols(recording)) is not None:
        spans = trials[["start", "stop"]].to_numpy()
        nwb.trials = _intervals("trials", spans, pynwb, label=trials.label.tolist())
    blank = np.asarray(recording.symbols) < 0
    spans = runs(blank)
    is_blank = blank[spans[:, 0]]
    if len(spans := spans[is_blank]):
        nwb.epochs = _intervals("epochs", (recording.first_step + spans) * recording.dt, pynwb)
        tags = [["no_symbol"]] * len(spans)
        nwb.epochs.add_column("tags", "What each epoch was", tags, index=True)

    path.parent.mkdir(parents=True, exist_ok=True)
    # Moved into place, so that a failure leaves no half-written file.
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        with pynwb.NWBHDF5IO(Path(folder, path.name), "w") as file:
            file.write(nwb)
        Path(folder, path.name).replace(path)


def _units_table(recording: Recording, populations: Iterable[str], pynwb: ModuleType) -> Any:
    table = pynwb.misc.Units(
        name="units", description="Simulated units", resolution=float(recording.dt)
    )
    table.add_column("population", "The unit's population")
    table.add_column("number", "The unit's number in its population")
    for population in populations:
        data = as_spike_data(recording, population=population)
        ends = np.cumsum(np.bincount(data.units, minlength=len(data.names)))
        trains = np.split(data.times[np.argsort(data.units, kind="stable")], ends[:-1])
        for name, train in zip(data.names, trains, strict=True):
            table.add_unit(
                spike_times=train,
                obs_intervals=data.observed,
                population=population,
                number=int(name),
            )
    # As arrays, for hdmf converts a list one number at a time.
    table["spike_times"].target.transform(lambda times: np.asarray(times, dtype=float))
    return table


def _intervals(name: str, spans: np.ndarray, pynwb: ModuleType, **more: list[str]) -> Any:
    columns = {"start_time": spans[:, 0], "stop_time": spans[:, 1], **more}
    vectors = [
        pynwb.core.VectorData(name=key, description=key, data=values)
        for key, values in columns.items()
    ]
    return pynwb.epoch.TimeIntervals(
        name=name, description=name, columns=vectors, id=np.arange(len(spans))
    )
