"""A recording as Neo objects, for Elephant and the other tools of that family."""

from typing import Any

import numpy as np

from spikingsorn.errors import import_extra


def to_neo(recording: Any) -> Any:
    """Return a block of one segment. Time is counted in a unit of one step, in which every spike time is exact."""
    neo, quantities = import_extra("neo", "neo"), import_extra("quantities", "neo")
    step = quantities.CompoundUnit(f"{recording.dt * 1e3:.12g}*ms")
    start, stop = recording.first_step * step, (recording.first_step + len(recording)) * step
    segment = neo.Segment(name=recording.model.name)
    activity = {recording.activity_name(population): population for population in recording.model.circuit[0]}
    for name in recording.names:
        units = recording.units(name)
        if name in activity:
            times, fired = recording.spike_times(activity[name])
            order = np.argsort(fired, kind="stable")
            steps, fired = np.round(times[order] / recording.dt), fired[order]
            segment.spiketrains.extend(
                [
                    neo.SpikeTrain(
                        steps[slice(*np.searchsorted(fired, [unit, unit + 1]))],
                        units=step,
                        t_start=start,
                        t_stop=stop,
                        name=f"{activity[name]} {unit}",
                        population=activity[name],
                        unit=int(unit),
                    )
                    for unit in units
                ]
            )
        elif len(taken := recording.steps(name)):
            signal = neo.AnalogSignal(
                np.asarray(recording[name], float),
                units="dimensionless",
                t_start=taken[0] * step,
                sampling_period=(taken[1] - taken[0] if len(taken) > 1 else 1) * step,
                name=name,
                description="in SI units",
                array_annotations={"unit": units},
            )
            segment.analogsignals.append(signal)
    shown: Any = np.flatnonzero(recording.symbols >= 0) if recording.names else []
    if len(shown):
        labels = np.array(recording.alphabet)[recording.symbols[shown]]
        segment.events.append(neo.Event((recording.first_step + shown) * step, labels=labels, name="stimulus"))
    block = neo.Block(name=recording.model.name, seed=recording.seed)
    block.segments.append(segment)
    return block
