"""From a stored run back to a simulator, and on with the run."""

from os import PathLike
from typing import TYPE_CHECKING

import numpy as np

from spikingsorn.compiler.layout import Layout
from spikingsorn.errors import InputError
from spikingsorn.runtime import loop, taps
from spikingsorn.runtime import state as states
from spikingsorn.runtime.feed import Feed
from spikingsorn.runtime.growth import in_rows
from spikingsorn.runtime.simulator import Simulator
from spikingsorn.stimuli import Stimulus
from spikingsorn.storage.recording import Recording, load_recording
from spikingsorn.storage.state import State, stored_values
from spikingsorn.units import Duration, whole_steps

if TYPE_CHECKING:
    from spikingsorn.storage.stored import StoredRun


def resume(
    path: str | PathLike[str],
    steps: Duration | None = None,
    backend: str = "cpp",
    threads: int = 1,
    checkpoint_every: Duration = loop.CHECKPOINT_SECONDS,
    progress: bool | None = None,
) -> Recording:
    """Continue a run's file from its last checkpoint, exactly as if it had never stopped.

    `steps` gives the run a new total length, as a count or a time, which extends a finished one.
    The file's equations are code that gets compiled and run: resume only files that you trust.
    """
    from spikingsorn.storage.runfile import RunWriter
    from spikingsorn.storage.stored import StoredRun, damage_reported

    interval = loop.checkpoint_interval(checkpoint_every)
    StoredRun(path)  # a bad file is reported before anything is written beside it
    with RunWriter(path) as writer:
        run = StoredRun(path)
        simulator, plan = simulator_of(run, backend, threads), run.plan
        if steps is not None:
            done = simulator.step_count - plan.first_step
            plan.steps = whole_steps(steps, plan.model.dt, "the run's total steps", low=done)
        with damage_reported(run.path):
            plan.taps = taps.continued(plan.taps, simulator)
            feed = Feed(Stimulus.from_data(*plan.stimulus), plan, simulator.layout)
        with loop.frozen(simulator, plan.frozen):
            writer.reopen(run, simulator.state)
            loop.to_file(simulator, feed, writer, interval, progress)
    return load_recording(path)


def simulator_of(run: StoredRun, backend: str, threads: int) -> Simulator:
    """Return a simulator at the last checkpoint of a stored run."""
    from spikingsorn.storage.stored import damage_reported

    plan = run.plan
    simulator, state = Simulator(plan.model, plan.seed, backend, threads), run.read_state()
    with damage_reported(run.path):
        units = range(plan.model.input_population.size)
        if len(plan.pools) != len(plan.alphabet) or not np.isin(plan.pools, units).all():
            raise InputError("its pools do not fit its network")
        state = _from_version_1(simulator, state) if run.version == 1 else state
        simulator.adopt(_checked(simulator.layout, state))
        simulator.replace({})
    return simulator


def _checked(layout: Layout, state: State) -> State:
    """Return a file's state in the library's order, if compiled code can rely on it."""
    for name, variable in layout.variables.items():
        if name not in state or state[name].dtype != variable.dtype:
            raise InputError(f"the variable {name!r} is missing or has the wrong type")
    bounds = {f"{name}.history": group.size + 1 for name, group in layout.groups.items()}
    for name, connection in layout.connections.items():
        targets, sources = layout.shape(name)
        bounds |= {f"{name}.i": sources, f"{name}.j": targets}
        if connection.table and len(state[f"{name}.i"]) != sources * targets:
            raise InputError(f"{name!r} must hold all pairs")
    for name in layout.variables:
        values = state[name]
        if values.shape != (states.length(name, layout, state),):
            raise InputError(f"the variable {name!r} has the wrong length")
        if name in bounds and len(values) and not 0 <= values.min() <= values.max() < bounds[name]:
            raise InputError(f"the variable {name!r} points to units that do not exist")
    for name in layout.growing:
        state = state | in_rows(layout, state, name)
    return {name: state[name] for name in layout.variables}


def _from_version_1(simulator: Simulator, state: State) -> State:
    """Add the arrays that version 1 lacked: the compiler's, delays, and further stimuli."""
    layout = simulator.layout
    for name, connection in layout.connections.items():
        state |= states.counts(layout, name, state)
        if connection.scaled != (f"{name}.raw" in state):
            weights = stored_values(state, f"{name}.w")
            state |= states.stored_weights(layout, name, weights, state[f"{name}.j"])
    whole = states.completed(simulator.model, layout, simulator.seed, state)
    added = [
        name
        for name, variable in layout.variables.items()
        if variable.hidden or "." not in name or name.endswith((".delay", ".stimulus"))
    ]
    state = {name: whole[name] for name in added} | state
    for name in layout.connections:
        states.lift_default_bound(state, name)
    return state
