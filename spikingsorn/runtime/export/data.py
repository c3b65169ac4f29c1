"""The data of an exported project: its starting state, its input and what to record. project/plan.h reads them."""

import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from spikingsorn.runtime.compiled import INPUT_KINDS, tap_fields
from spikingsorn.runtime.feed import Feed
from spikingsorn.runtime.simulator import Simulator
from spikingsorn.stimuli import Stimulus
from spikingsorn.storage import hdf5
from spikingsorn.storage.journal import Checkpoint, Position, checkpoint_arrays, write_archive
from spikingsorn.storage.state import State
from spikingsorn.storage.stored import EXPORTED_FILE


def write_data(project: Path, simulator: Simulator, feed: Feed) -> None:
    """Fill a project's folder `data`."""
    plan, state = feed.plan, simulator.state
    position = Position(secrets.randbits(62), plan.first_step, plan.steps)
    hdf5.create(project / EXPORTED_FILE, plan, position.run_id, state)
    write_archive(
        project / "data/start.bin",
        checkpoint_arrays(Checkpoint(position, [0] * len(plan.taps), state)),
    )

    slots = {name: slot for slot, name in enumerate(state)}

    def slots_of(names: Any) -> Any:
        return np.array([slots[name] for name in names], np.int64)

    entries: State = {
        "settings": np.array(
            [
                simulator.threads,
                feed.largest_job,
                len(feed.sources),
                len(feed.signals),
                len(plan.taps),
            ]
        ),
        "item sizes": np.array([array.itemsize for array in state.values()]),
        "growing": slots_of(
            name for each in simulator.layout.growing for name in simulator.layout.synaptic(each)
        ),
        "written": slots_of(simulator.written),
        "binary": slots_of(name for name in simulator.written if name in simulator.activity),
        "checked": slots_of(name for name in simulator.written if state[name].dtype == np.float64),
    }
    for k, tap in enumerate(plan.taps.values()):
        numbers, units = tap_fields(tap, slots)
        entries[f"tap {k}"] = np.array([*numbers, tap.empty(1).nbytes])
        entries[f"units {k}"] = np.empty(0, np.int32) if units is None else units
    write_archive(project / "data/plan.bin", entries | _write_input(project / "data", feed, slots))


def _write_input(folder: Path, feed: Feed, slots: dict[str, int]) -> State:
    """Write a file of rows for each stimulus and signal, and return the plan's entries for them."""

    def write(name: str, stimulus: Stimulus, rows: Callable[[int, int], Any]) -> int:
        period = (
            min(feed.plan.steps, len(stimulus)) if stimulus.repeats else feed.plan.steps
        )  # it is written once
        with (folder / f"{name}.bin").open("wb") as file:
            for start in range(0, period, feed.largest_job):
                file.write(rows(start, min(start + feed.largest_job, period)).data)
        return period

    entries: State = {}
    for k, source in enumerate(feed.sources):
        spikes = source.stimulus.kind == "spikes"
        given = source.input(0, feed.plan.steps if spikes else 0)
        period = (
            0
            if spikes
            else write(
                f"input-{k}", source.stimulus, lambda *steps, s=source: s.input(*steps).values
            )
        )
        slot, kind = slots[f"{source.population}.stimulus"], INPUT_KINDS.index(given.kind)
        entries[f"input {k}"] = np.array([slot, kind, period, source.row_bytes, *given.pools.shape])
        entries[f"amplitude {k}"], entries[f"pools {k}"] = (
            np.array([given.amplitude], float),
            given.pools,
        )
        entries[f"spikes {k}"] = given.values
    for k, (name, stimulus) in enumerate(feed.signals.items()):
        period = write(
            f"signal-{k}", stimulus, lambda *steps, s=stimulus, name=name: s.signal(name, *steps)
        )
        entries[f"signal {k}"] = np.array([slots[name], period])
    return entries
