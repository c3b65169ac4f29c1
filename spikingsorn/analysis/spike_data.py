"""One form for a population's activity, made from rasters or other packages' objects."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from spikingsorn.analysis.epochs import as_epochs, intersect, runs
from spikingsorn.analysis.rasters import as_labels, as_raster, as_times
from spikingsorn.analysis.times import in_unit, split_unit
from spikingsorn.errors import InputError

if TYPE_CHECKING:
    from spikingsorn.storage.recording import Recording


@dataclass(frozen=True)
class SpikeData:
    """The spikes of a population, and what is known about their recording.

    times, units: one entry per spike. A unit is a place in `names`.
    names: the units' names, as text. If not `named`, they are only the columns' numbers.
    seconds: what a time of 1 stands for, if that is known.
    observed: the epochs that were recorded, if they are known.
    frames: for activity that came in steps, the time of each step.
    trials: a table of start, stop and label, if the source holds one.
    rest: the epochs without a stimulus, if they were chosen.
    """

    times: np.ndarray = field(repr=False)
    units: np.ndarray = field(repr=False)
    names: tuple[str, ...]
    named: bool = True
    seconds: float | None = None
    observed: np.ndarray | None = field(default=None, repr=False)
    frames: np.ndarray | None = field(default=None, repr=False)
    trials: pd.DataFrame | None = field(default=None, repr=False)
    rest: np.ndarray | None = field(default=None, repr=False)

    @classmethod
    def from_spikes(cls, times: Any, units: ArrayLike, seconds: float | None = None) -> Self:
        """Take a time and a unit for each spike. Units may be any numbers, or text."""
        times, own = as_times(times)
        codes, found = pd.factorize(as_labels(units, name="units"))
        if len(codes) != len(times):
            raise InputError(f"there are {len(times):,} times for {len(codes):,} units")
        places, names = pd.factorize(np.array([unit_name(unit) for unit in found], dtype=object))
        data = cls(times, places[codes], tuple(names), seconds=own or seconds)
        return data.with_units(in_natural_order(data.names))

    @classmethod
    def from_trains(
        cls, trains: Sequence[Any], names: Sequence[Any] | None = None, seconds: float | None = None
    ) -> Self:
        """Take an array of times for each unit."""
        if not len(trains):
            raise InputError("there are no units")
        _, own = split_unit(trains[0])
        arrays = []
        for train in trains:
            numbers, unit = split_unit(train)
            arrays.append(
                np.ravel(numbers if unit == own else in_unit(train, own, "a spike train"))
            )
        times, _ = as_times(np.concatenate([array for array in arrays if len(array)] or arrays))
        units = np.repeat(np.arange(len(arrays)), [len(array) for array in arrays])
        data = cls(times, units, _names(names, len(arrays)), names is not None, own or seconds)
        return data.with_units(in_natural_order(data.names))

    @classmethod
    def from_raster(
        cls,
        raster: Any,
        names: Sequence[Any] | None = None,
        frames: ArrayLike | None = None,
        seconds: float | None = None,
    ) -> Self:
        """Take steps × units of 0 and 1.

        `frames` is the time of each step, by default its number.
        """
        raster = as_raster(raster)
        frames = np.asarray(np.arange(len(raster)) if frames is None else frames, dtype=float)
        if frames.shape != (len(raster),) or not (np.diff(frames) > 0).all():
            raise InputError(
                f"the raster's {len(raster):,} steps need one time each, and the times must rise"
            )
        period = np.median(np.diff(frames)) if len(frames) > 1 else 1.0
        # Frames are missing wherever the clock jumps.
        first, stop = runs(np.r_[0, np.cumsum(np.diff(frames) > 1.5 * period)]).T
        observed = np.column_stack([frames[first], frames[stop - 1] + period])
        steps, units = np.nonzero(raster)
        known = _names(names, raster.shape[1])
        return cls(frames[steps], units, known, names is not None, seconds, observed, frames)

    def steps_at(self, times: np.ndarray) -> np.ndarray:
        """Return the number of the first frame at or after each time.

        The frames' clock may jitter.
        """
        if self.frames is None:
            raise InputError("spike times need a bin width")
        slack = 1e-3 * np.min(np.diff(self.frames), initial=1.0)
        return np.searchsorted(self.frames, times - slack).astype(float)

    def in_steps(self) -> Self:
        """Return activity that came in steps with their numbers for its times. Gaps stay gaps."""
        if self.frames is None or self.observed is None:
            raise InputError("spike times need a bin width")
        times, frames = self.steps_at(self.times), self.steps_at(self.frames)
        observed = self.steps_at(self.observed)
        return replace(self, times=times, observed=observed, frames=frames, seconds=None)

    def with_units(self, names: Sequence[str]) -> Self:
        """Return the spikes of the units `names`, in that order.

        A unit that is new here has none.
        """
        if tuple(names) == self.names:
            return self
        units = pd.Index(names).get_indexer(self.names)[self.units]
        kept = units >= 0
        return replace(self, times=self.times[kept], units=units[kept], names=tuple(names))


def unit_name(unit: Any) -> str:
    """Return a unit's name as text, the same for 12, 12.0 and "12.0"."""
    text = unit.decode() if isinstance(unit, bytes) else str(unit).strip()
    if re.fullmatch(r"-?\d+(\.0*|(\.\d+)?[eE]\+?\d{1,2})", text) and float(text).is_integer():
        return str(int(float(text))) if "e" in text.lower() else text.partition(".")[0]
    return text


def in_natural_order(names: Sequence[str]) -> list[str]:
    """Sort names so that "unit 2" precedes "unit 10"."""

    def padded(name: str) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(40), name)

    return sorted(names, key=lambda name: (padded(name), name))


def as_spike_data(
    source: Any, name: str = "the activity", population: str | None = None
) -> SpikeData:
    """Return a raster, a recording of ours, Neo spike trains or a pynapple group as `SpikeData`.

    A table's column names name its units. `population` chooses among those of a recording.
    """
    if isinstance(source, SpikeData):
        return source
    if hasattr(source, "activity_name"):
        return _from_recording(source, population)
    if hasattr(source, "time_support"):
        return _from_pynapple(source)
    if hasattr(source, "segments"):
        if len(source.segments) != 1:
            raise InputError(
                f"{name} is a Neo block of {len(source.segments)} segments; pass one of them"
            )
        source = source.segments[0]
    if hasattr(source, "spiketrains"):
        source = source.spiketrains
    first = source[0] if isinstance(source, list | tuple) and source else source
    if hasattr(first, "t_stop"):
        return _from_neo(list(source))
    named = hasattr(source, "columns") and not isinstance(source.columns, pd.RangeIndex)
    return SpikeData.from_raster(as_raster(source, name), list(source.columns) if named else None)


def _from_recording(recording: Recording, population: str | None) -> SpikeData:
    variable = recording.activity_name(population)
    recorded = np.asarray(recording.units(variable))
    if len(recording[variable]) != len(recording):
        raise InputError(f"{variable} was not recorded at every step")
    times, units = recording.spike_times(population)
    edges = (recording.first_step + np.arange(len(recording) + 1)) * recording.dt
    return SpikeData(
        times,
        pd.Index(recorded).get_indexer(units),
        _names(recorded.tolist(), len(recorded)),
        seconds=1.0,
        observed=edges[None, [0, -1]],
        frames=edges[:-1] if variable.endswith(".x") else None,
        trials=shown_symbols(recording),
    )


def shown_symbols(recording: Recording) -> pd.DataFrame | None:
    """Return each run of one symbol in a recording: start and stop in seconds, and label."""
    symbols = np.asarray(recording.symbols)
    if not (symbols >= 0).any():
        return None
    steps = runs(symbols)
    codes = symbols[steps[:, 0]]
    shown = codes >= 0
    start, stop = (recording.first_step + steps[shown].T) * recording.dt
    labels = np.take(list(recording.alphabet), codes[shown])
    return pd.DataFrame({"start": start, "stop": stop, "label": labels})


def _from_pynapple(source: Any) -> SpikeData:
    if hasattr(source, "columns"):
        return SpikeData.from_raster(source.values, list(source.columns), source.t, 1.0)
    if not hasattr(source, "keys"):
        raise InputError("pass a pynapple TsGroup of all units, or a TsdFrame of 0 and 1")
    names = list(source.keys())
    data = SpikeData.from_trains([source[name].t for name in names], names, 1.0)
    return replace(data, observed=as_epochs(source.time_support, 1.0))


def _from_neo(trains: list[Any]) -> SpikeData:
    if trains and not hasattr(trains[0], "t_stop"):
        raise InputError("pass the Neo spike trains of all units, as a list or a segment")
    names = [train.name for train in trains]
    distinct = all(names) and len(set(names)) == len(names)
    data = SpikeData.from_trains(trains, names if distinct else None)
    spans = [as_epochs([train.t_start, train.t_stop], data.seconds) for train in trains]
    return replace(data, observed=reduce(intersect, spans))


def _names(names: Sequence[Any] | None, size: int) -> tuple[str, ...]:
    found = pd.Index([unit_name(name) for name in (range(size) if names is None else names)])
    if len(found) != size:
        raise InputError(f"there are {len(found)} names for {size} units")
    if found.has_duplicates:
        raise InputError(f"two units are named {found[found.duplicated()][0]!r}")
    return tuple(found)
