"""Tables with a row per spike, as people, NEST and SONATA write them."""

import re
from functools import reduce
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from spikingsorn.analysis.spike_data import SpikeData, unit_name
from spikingsorn.errors import InputError, unknown
from spikingsorn.io.cells import parse_numbers
from spikingsorn.io.names import seconds_in, with_role
from spikingsorn.io.source import Choices
from spikingsorn.io.table import Table

_MENTIONS_UNIT = re.compile("(?!.*time).*(unit|neuron|cell|cluster|channel)", re.IGNORECASE)


def spikes_of(table: Table, choices: Choices) -> SpikeData:
    """Return the spikes in a table. Two columns whose names say nothing are time, then unit."""
    time = table.find("time", choices.time_column, "--time-column")
    unit = table.find("unit", choices.unit_column, "--unit-column")
    if time is None or unit is None:
        _require_two(table.source, len(table.names))
        if time is None:
            unit_first = _MENTIONS_UNIT.match(table.names[0]) if unit is None else unit == 0
            time = 1 if unit_first else 0
        unit = 1 - time
    if time == unit:
        raise InputError(f"{table.source}: one column cannot be both the time and the unit")

    times, units = table.numbers([time])[:, 0], _unit_names(table, unit)
    places = [place for place in with_role("group", table.names) if place != unit]
    columns = [table.text(place, "population") for place in places]
    groups = reduce(lambda left, right: left + " " + right, columns) if columns else None
    seconds = seconds_in(table.names[time])
    return _of_populations(table.source, times, units, groups, choices.population, seconds)


def spikes_of_array(source: str, values: np.ndarray) -> SpikeData:
    """Return the spikes in rows of time and unit."""
    _require_two(source, values.shape[1])
    times, units = values.T
    if (units % 1 != 0).any():
        raise InputError(
            f"{source}: {units[units % 1 != 0][0]:g} is not a unit's number; "
            "the columns are time, then unit"
        )
    return SpikeData.from_spikes(times, units)


def read_sonata(path: Path, choices: Choices) -> SpikeData:
    """Read a SONATA spike report, in which times are milliseconds unless it says otherwise."""
    choices.allow(path, "a SONATA file", "population")
    with h5py.File(path) as file:
        spikes = file["spikes"]
        # The format's first version had no populations.
        groups = {"": spikes} if "timestamps" in spikes else dict(spikes)
        try:
            times = [group["timestamps"][:] for group in groups.values()]
            units = [
                group["gids" if "gids" in group else "node_ids"][:] for group in groups.values()
            ]
            stated = [group["timestamps"].attrs.get("units", "ms") for group in groups.values()]
            seconds = {seconds_in(unit_name(unit)) for unit in stated}
        except KeyError, ValueError, TypeError:
            raise InputError(
                f"{path} lacks the timestamps and node_ids of a SONATA spike report"
            ) from None
    if len(seconds) != 1:
        raise InputError(f"{path} must hold at least one population, and all in one unit of time")
    populations = np.repeat(np.array(list(groups), dtype=object), [len(part) for part in times])
    names = np.concatenate(units).astype(str).astype(object)
    return _of_populations(
        str(path), np.concatenate(times), names, populations, choices.population, seconds.pop()
    )


def _require_two(source: str, columns: int) -> None:
    if columns != 2:
        raise InputError(
            f"{source} has {columns} column{'s' * (columns != 1)}, but spike times need two: time "
            "and unit. Name them so, or choose them with --time-column and --unit-column"
        )


def _unit_names(table: Table, place: int) -> np.ndarray:
    names = table.text(place, "unit")
    distinct = pd.unique(names)
    numbers, is_text = parse_numbers(distinct)
    # Among many numbers, one "about 7" is a slip. A fraction means that the columns are the wrong
    # way round.
    wrong = ~is_text & ~(np.isfinite(numbers) & (numbers == np.floor(numbers)))
    if is_text.sum() == 1 and len(distinct) > 2 and np.sum(names == distinct[is_text][0]) == 1:
        wrong |= is_text
    if wrong.any():
        name = distinct[wrong][0]
        fault = f"{name!r} is not a unit's number; unnamed columns are time, then unit"
        raise table.error(int(np.argmax(names == name)), place, fault)
    return names


def _of_populations(
    source: str,
    times: np.ndarray,
    units: np.ndarray,
    groups: np.ndarray | None,
    chosen: str | None,
    seconds: float | None,
) -> SpikeData:
    """Keep the `chosen` population, or all.

    Each numbers its own units, so with several the name includes it.
    """
    known = [] if groups is None else list(pd.unique(groups))
    if chosen is not None:
        if chosen not in known:
            raise unknown("population", chosen, known, source)
        times, units = times[groups == chosen], units[groups == chosen]
    elif groups is not None and len(known) > 1:
        units = groups + " " + units
    return SpikeData.from_spikes(times, units, seconds)
