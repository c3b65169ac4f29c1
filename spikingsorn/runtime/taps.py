"""What to record: as users ask for it, and as the backends take it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikingsorn.compiler.layout import Layout
from spikingsorn.errors import InputError, unknown, whole_number
from spikingsorn.runtime.simulator import Simulator
from spikingsorn.runtime.size import MAX_SYNAPSES
from spikingsorn.storage.state import is_alive
from spikingsorn.storage.tap import Tap
from spikingsorn.units import Duration, whole_steps

MAX_COLUMNS = 250_000_000  # HDF5 allows 4 GB for a row


@dataclass(frozen=True)
class Record:
    """A variable to record, thinned in time or over units.

    Attributes:
        name: Such as "E.x", "E.T", "E_to_E.w" or, for spiking neurons, "E.spikes".
        every: Take a row after each step that brings the network's step count to a multiple of
            this, which is a count of steps or a time.
        units: The units, or synapses, to keep; all by default. Where synapses are pruned, their
            columns stay, with a weight of 0. Where they grow, column `source * targets + target` is
            that pair's.

    Example:
        >>> thresholds = Record("E.T", every=100, units=range(10))
    """

    name: str
    every: Duration = 1
    units: Sequence[int] | NDArray[Any] | slice | None = None


def resolve(
    records: Sequence[str | Record] | str | Record | None, simulator: Simulator
) -> dict[str, Tap]:
    """Return a tap for each record, by name. None stands for the first population's activity."""
    layout = simulator.layout
    if records is None:
        first = layout.input_group
        records = f"{first}.x" if layout.groups[first].binary else f"{first}.spikes"
    if not isinstance(records, str | Record | Iterable):
        raise InputError(f"`record` takes a list of variables, or [] for none, not {records!r}")

    taps: dict[str, Tap] = {}
    for entry in [records] if isinstance(records, str | Record) else records:
        record = entry if isinstance(entry, Record) else Record(entry)
        name = record.name
        if name not in simulator.names and name not in _spike_names(layout):
            if name in layout.subexpressions:
                remedy = "Record the variables in it, or flag its equation `(constant over dt)`"
                raise InputError(f"{name!r} is a subexpression, which is not stored. {remedy}")
            raise unknown("variable", name, [*simulator.names, *_spike_names(layout)])
        if name in taps:
            raise InputError(f"{name!r} is recorded twice")
        taps[name] = _tap_of_record(record, simulator)
    return taps


def _tap_of_record(record: Record, simulator: Simulator) -> Tap:
    layout, name = simulator.layout, record.name
    every = whole_steps(record.every, simulator.model.dt, f"`every` of {name!r}", low=1)
    tap = _tap(name, every, simulator)
    connection = layout.connections.get(name.rpartition(".")[0])
    if connection and connection.dense and layout.is_synaptic(tap.array):
        synapses = np.flatnonzero(is_alive(simulator.state, tap.owner)).astype(np.int32)
        chosen = _units(record, len(synapses))
        tap = replace(tap, units=synapses if chosen is None else synapses[chosen], of_living=True)
    else:
        tap = replace(tap, units=_units(record, tap.size))
    if tap.width > MAX_COLUMNS:
        remedy = "Pick some with Record(..., units=...), or read the variable between runs"
        raise InputError(
            f"{name!r} has {tap.width:,} columns, past the limit of {MAX_COLUMNS:,}. {remedy}"
        )
    return tap


def continued(stored: dict[str, Tap], simulator: Simulator) -> dict[str, Tap]:
    """Return taps that go on with those of a file.

    They are made anew, since compiled code relies on them.
    """
    taps = {}
    for name, old in stored.items():
        tap = _tap(name, whole_number(old.every, "`every`", 1), simulator)
        units = _units(Record(name, units=old.units), tap.size)
        taps[name] = replace(tap, units=units, of_living=old.of_living)
    return taps


def _spike_names(layout: Layout) -> list[str]:
    return [f"{name}.spikes" for name, group in layout.groups.items() if not group.binary]


def _tap(name: str, every: int, simulator: Simulator) -> Tap:
    tap, layout = _tap_of_array(name, every, simulator), simulator.layout
    if tap.owner not in layout.growing or not layout.is_synaptic(tap.array):
        return tap
    targets, sources = layout.shape(tap.owner)
    if sources * targets > MAX_SYNAPSES:
        remedy = f"read net.weights({tap.owner!r}) between runs"
        raise InputError(
            f"{name!r} would have a column for each of {sources * targets:,} pairs; {remedy}"
        )
    return replace(tap, size=sources * targets, targets=targets)


def _tap_of_array(name: str, every: int, simulator: Simulator) -> Tap:
    layout, state, owner = simulator.layout, simulator.state, name.rpartition(".")[0]
    spikes = name in _spike_names(layout)
    if every != 1 and (spikes or name == "symbol"):
        raise InputError(f"{name!r} is always recorded at every step")
    if spikes:
        return Tap("spikes", f"{owner}.history", "int64", layout.groups[owner].size, si_unit="1")
    if name not in state:  # weights that are stored as raw / scale
        return Tap(
            kind="values",
            array=f"{owner}.raw",
            dtype="float64",
            size=len(state[f"{owner}.raw"]),
            every=every,
            divisor=f"{layout.connections[owner].target}.{owner}_scale",
            divisor_index=f"{owner}.j",
            si_unit="1",
        )
    values = state[name]
    bits = name in simulator.activity or values.dtype == bool or name.endswith(".alive")
    return Tap(
        kind="bits" if bits else "values",
        array=name,
        dtype=values.dtype.name,
        size=len(values),
        every=every,
        si_unit=layout.variables[name].unit,
    )


def _units(record: Record, size: int) -> NDArray[np.int32] | None:
    if record.units is None and size:
        return None
    chosen = slice(None) if record.units is None else record.units
    units = np.arange(*chosen.indices(size)) if isinstance(chosen, slice) else np.ravel(chosen)
    if units.dtype == bool and len(units) == size:
        units = np.flatnonzero(units)
    if units.dtype.kind not in "iu" or ((units < -size) | (units >= size)).any():
        raise InputError(
            f"the units of {record.name!r} must be one or more whole numbers below {size}"
        )
    units = (units.astype(np.int64) % max(size, 1)).astype(np.int32)
    if not len(units) or len(np.unique(units)) < len(units):
        raise InputError(f"{record.name!r} needs at least one unit to record, and none twice")
    return units
