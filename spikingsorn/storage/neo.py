"""A recording as Neo objects, for Elephant and the other tools of that family."""

import re
import warnings
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from spikingsorn.errors import import_extra

if TYPE_CHECKING:
    from spikingsorn.storage.recording import Recording

# The SI units that Brian2 has a name for and the package quantities has not.
_SPELLED_OUT = {"mmolar": "(mole / metre**3)", "katal": "(mole / second)"}


def to_neo(recording: Recording) -> Any:
    """Return a block of one segment.

    Time is counted in a unit of one step, in which every spike time is exact.
    """
    neo, quantities = import_extra("neo", "neo"), import_extra("quantities", "neo")
    step = quantities.CompoundUnit(f"{recording.dt * 1e3:.12g}*ms")
    about = {"name": recording.model.name, "seed": recording.seed, "frozen": list(recording.frozen)}
    segment = neo.Segment(**about)
    populations = recording.model.circuit.populations
    activity = {recording.activity_name(population): population for population in populations}
    for name in recording.names:
        if name in activity:
            segment.spiketrains.extend(_spike_trains(neo, recording, activity[name], step))
        elif len(taken := recording.steps(name)):
            signal = neo.AnalogSignal(
                np.asarray(recording[name], float),
                units=_unit(recording, name),
                t_start=taken[0] * step,
                sampling_period=(taken[1] - taken[0] if len(taken) > 1 else 1) * step,
                name=name,
                array_annotations={"unit": recording.units(name)},
            )
            segment.analogsignals.append(signal)
    if recording.names and len(shown := np.flatnonzero(recording.symbols >= 0)):
        times = (recording.first_step + shown) * step
        labels = np.array(recording.alphabet)[recording.symbols[shown]]
        segment.events.append(neo.Event(times, labels=labels, name="stimulus"))
    block = neo.Block(**about)
    block.segments.append(segment)
    return block


def _spike_trains(neo: ModuleType, recording: Recording, population: str, step: Any) -> list[Any]:
    """Return a `neo.SpikeTrain` for each recorded unit, in the unit of time `step`."""
    start, stop = recording.first_step * step, (recording.first_step + len(recording)) * step
    times, fired = recording.spike_times(population)
    order = np.argsort(fired, kind="stable")
    steps, fired = np.round(times[order] / recording.dt), fired[order]
    trains = []
    for unit in recording.units(recording.activity_name(population)):
        first, last = np.searchsorted(fired, [unit, unit + 1])
        train = neo.SpikeTrain(
            steps[first:last],
            units=step,
            t_start=start,
            t_stop=stop,
            name=f"{population} {unit}",
            population=population,
            unit=int(unit),
        )
        trains.append(train)
    return trains


def _unit(recording: Recording, name: str) -> str:
    """Return a variable's unit as the package quantities reads it."""
    unit = recording.si_unit(name)
    if not unit:
        remedy = "`spikingsorn resume` adds them, also to a finished run"
        warnings.warn(
            f"the file has no units, so {name} is in SI units but not labelled. {remedy}",
            stacklevel=4,
        )
    if unit in ("", "1"):
        return "dimensionless"
    unit = re.sub(r"\b([a-z]+)([23])\b", r"(\1**\2)", unit)  # Brian2 writes a square as volt2
    return re.sub(r"[a-z]+", lambda word: _SPELLED_OUT.get(word[0], word[0]), unit)
