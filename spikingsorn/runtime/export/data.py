"""The data of an exported project: its starting state, its input and what to record.

project/plan.h reads them.
"""

import secrets
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
    start = Checkpoint(position, [0] * len(plan.taps), state)
    write_archive(project / "data/start.bin", checkpoint_arrays(start))

    layout, slots = simulator.layout, {name: slot for slot, name in enumerate(state)}

    def slots_of(names: Iterable[str]) -> NDArray[np.int64]:
        return np.array([slots[name] for name in names], np.int64)

    counts = len(feed.sources), len(feed.signals), len(plan.taps)
    entries: State = {
        "settings": np.array([simulator.threads, feed.largest_job, *counts]),
        "item sizes": np.array([array.itemsize for array in state.values()]),
        "growing": slots_of(name for each in layout.growing for name in layout.synaptic(each)),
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

    def write(name: str, stimulus: Stimulus, rows: Callable[[int, int], NDArray[Any]]) -> int:
        # What repeats is written once.
        period = min(feed.plan.steps, len(stimulus)) if stimulus.repeats else feed.plan.steps
        with (folder / f"{name}.bin").open("wb") as file:
            for start in range(0, period, feed.largest_job):
                file.write(rows(start, min(start + feed.largest_job, period)).data)
        return period

    entries: State = {}
    for k, source in enumerate(feed.sources):
        if source.stimulus.kind == "spikes":
            given, period = source.input(0, feed.plan.steps), 0
        else:
            given = source.input(0, 0)
            period = write(f"input-{k}", source.stimulus, source.values)
        slot, kind = slots[f"{source.population}.stimulus"], INPUT_KINDS.index(given.kind)
        entries[f"input {k}"] = np.array([slot, kind, period, source.row_bytes, *given.pools.shape])
        entries[f"amplitude {k}"] = np.array([given.amplitude], float)
        entries[f"pools {k}"] = given.pools
        entries[f"spikes {k}"] = given.values
    for k, (name, stimulus) in enumerate(feed.signals.items()):
        period = write(f"signal-{k}", stimulus, partial(stimulus.signal, name))
        entries[f"signal {k}"] = np.array([slots[name], period])
    return entries
