"""Changing a network between steps.

Each edit takes effect at once, or is refused and changes nothing.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikingsorn.compiler.structure import structure_of
from spikingsorn.errors import InputError, unknown
from spikingsorn.model import Model
from spikingsorn.runtime import state as states
from spikingsorn.runtime.delays import in_flight
from spikingsorn.runtime.growth import pair_numbers
from spikingsorn.runtime.simulator import Simulator
from spikingsorn.runtime.wiring import from_matrix
from spikingsorn.stimuli.stimulus import finite_array
from spikingsorn.storage.state import State, living, read_variable, stored_values
from spikingsorn.units import in_si_units, unit_of


def assign(simulator: Simulator, name: str, index: Any, values: Any) -> None:
    """Set some entries of a population's or a projection's variable."""
    layout, state = simulator.layout, simulator.state
    owner, _, variable = name.rpartition(".")
    connection = layout.connections.get(owner)
    if connection and variable in ("i", "j", "alive"):
        raise InputError(f"{name!r} cannot be assigned; use set_weights({owner!r}, matrix)")
    synaptic_input = not connection and variable.removesuffix("_input") in layout.connections
    if (variable == "stimulus" or synaptic_input) and not simulator.model.script:
        raise InputError(f"{name!r} is set anew at each step; pass an array of drive to run")

    unit = connection.unit if connection and variable == "w" else layout.variables[name].unit
    given = finite_array(in_si_units(values, unit, name), name)
    if connection and variable == "delay":
        dt = state["dt"][0]
        given = np.round(given / dt) * dt
        if connection.delays == "uniform":
            return _set_common_delay(simulator, owner, index, given)

    new = read_variable(state, name).astype(float)
    try:
        new[index] = given
    except (ValueError, IndexError) as error:
        raise InputError(
            f"{name} has the shape {new.shape}, which shape {given.shape} does not fit: {error}"
        ) from None
    if name in simulator.activity and not np.isin(new, (0, 1)).all():
        raise InputError(f"{name} must be 0 or 1")
    stored = stored_values(state, name)
    if (new.astype(stored.dtype) != new).any():
        raise InputError(f"{name} holds values of type {stored.dtype}")
    stored[living(state, name)] = new

    if connection and variable == "w":
        _refuse_negative(simulator, owner, new)
        with _checked(simulator):
            simulator.replace(states.stored_weights(layout, owner, stored, state[f"{owner}.j"]))
            states.lift_default_bound(state, owner)
    elif connection:
        with _checked(simulator):
            simulator.replace({name: stored})
    elif variable in ("X", "Y") and simulator.model.circuit.populations[owner].sheet:
        _move(simulator, owner, {name: stored})
    else:
        state[name][:] = stored


def set_parameter(simulator: Simulator, name: str, value: Any, live: bool) -> None:
    """Give a parameter another value, if the steps to come can follow it."""
    old, layout = simulator.model, simulator.layout
    if name not in old.declared:
        raise InputError(f"{name!r} is set anew for each run, by its stimulus")
    unit = simulator.build.structure.parameters.get(name) or "1"
    plain = isinstance(value, int | float) and not isinstance(value, bool) and not unit_of(value)
    if plain and unit != "1":
        value = f"{float(value)!r} {unit}"
    model = old.with_parameters(**{name: value})

    refusal = InputError(f"{name!r} cannot change in a network that is built; set it in load_model")
    if name == "dt" or _needs_rebuilding(simulator, model):
        raise refusal
    before, after = states.model_values(old, layout), states.model_values(model, layout)
    changed = {key: new for key, new in after.items() if new != before[key] or key == name}
    drives = name in model.input_parameters and name.startswith("drive") and not live
    takes_effect = drives or any(layout.variables[key].read for key in changed)
    if not takes_effect and model.parameters != old.parameters:
        raise refusal

    with _checked(simulator):
        for key, number in changed.items():
            simulator.state[key][0] = number
        if any(key.endswith(".delay") for key in changed):
            simulator.replace({})
        for projection in layout.connections:
            if f"{projection}_w_total" in changed:
                states.lift_default_bound(simulator.state, projection)
    simulator.model = model


def _needs_rebuilding(simulator: Simulator, model: Model) -> bool:
    """Whether a model has other code, positions or first wiring than the simulator's."""
    other_code = structure_of(model).fingerprint != simulator.build.structure.fingerprint
    return other_code or _drawn_from(model) != _drawn_from(simulator.model)


def _drawn_from(model: Model) -> list[object]:
    """Return the values that decided a model's positions and first wiring."""
    populations, projections = model.circuit
    sheets = [(each.sheet, each.spread) for each in populations.values() if each.sheet]
    wirings = [(each.probability, each.fraction, each.spread) for each in projections.values()]
    return [*sheets, *wirings]


def rewire(simulator: Simulator, name: str, matrix: Any) -> None:
    """Give a projection new synapses. Those it had keep their other variables, such as traces."""
    from scipy.sparse import csc_array, issparse

    simulator.require_declarations(f"be rewired; assign to {name + '.w'!r} instead")
    layout, state, what = simulator.layout, simulator.state, f"the weights of {name}"
    shape = layout.shape(name)
    if not issparse(matrix):
        matrix = finite_array(in_si_units(matrix, layout.connections[name].unit, name), what)
    if matrix.shape != shape:
        raise InputError(f"{what} must have the shape {shape}, target × source, not {matrix.shape}")
    wiring = from_matrix(csc_array(matrix, dtype=float, copy=True))
    _refuse_negative(simulator, name, finite_array(wiring.weights, what))

    arrays = states.wired(layout, name, wiring)
    arrays |= _carried_over(simulator, name, arrays)
    with _checked(simulator, same_synapses=False):
        simulator.replace(arrays)
        states.lift_default_bound(state, name)


def _carried_over(simulator: Simulator, projection: str, wired: State) -> State:
    """Return the other variables of new wiring: as they were, or initial for a new synapse."""
    layout, state = simulator.layout, simulator.state
    sources, (targets, _) = f"{projection}.i", layout.shape(projection)
    others = {
        name: np.zeros(len(wired[sources]), state[name].dtype)
        for name in layout.synaptic(projection)
        if name not in wired
    }
    if not others:
        return others

    fresh = {name: array.copy() for name, array in (state | wired | others).items()}
    simulator.perform("setup", fresh)
    if f"{projection}.lastupdate" in fresh:
        fresh[f"{projection}.lastupdate"][:] = state["step"] * state["dt"]
    new = pair_numbers(wired, projection, targets)
    set_up = living(fresh, sources) if layout.connections[projection].grows else slice(None)
    for origin, places in ((fresh, set_up), (state, living(state, sources))):
        old = pair_numbers(origin, projection, targets)[places]
        _, before, after = np.intersect1d(old, new, assume_unique=True, return_indices=True)
        for name, values in others.items():
            values[after] = origin[name][places][before]
    return others


def reset(simulator: Simulator, keep: Iterable[str]) -> None:
    """Give the variables that hold activity their initial values, and drop the spikes in flight."""
    simulator.require_declarations("be reset; assign its variables, or take a copy")
    state, transient = simulator.state, simulator.layout.transient
    for name in set(keep) - set(transient):
        raise unknown("variable of activity", name, transient)
    kept = {name: state[name] for name in keep}
    cleared = {name: np.zeros_like(state[name]) for name in transient}
    for population in simulator.layout.groups:
        for key, value in (states.RESTED | {"history": 0}).items():
            if f"{population}.{key}" in state:
                state[f"{population}.{key}"][:] = value
    _perform_as_at_first(simulator, "reset", cleared)
    simulator.replace(kept)


def _perform_as_at_first(simulator: Simulator, phase: str, arrays: State) -> None:
    """Run a phase at step 0, so that it draws the random numbers that the setup drew."""
    simulator.replace(arrays)
    step = simulator.step_count
    simulator.state["step"][0] = 0
    try:
        simulator.perform(phase)
    finally:
        simulator.state["step"][0] = step


def _move(simulator: Simulator, population: str, positions: State) -> None:
    """Put units elsewhere on their sheet, and work out again what derives from their places."""
    state, layout = simulator.state | positions, simulator.layout
    x, y = state[f"{population}.X"], state[f"{population}.Y"]
    border = states.border(simulator.model.circuit.populations[population], x, y)
    constant = [name for name in state if "." in name and not layout.variables[name].written]
    with _checked(simulator):
        copies = {name: state[name].copy() for name in constant}  # snapshots may share these
        _perform_as_at_first(simulator, "places", copies | {f"{population}.border": border})
        simulator.replace({})


def _set_common_delay(
    simulator: Simulator, projection: str, index: Any, delays: NDArray[Any]
) -> None:
    if np.ptp(delays) or not (isinstance(index, slice) and index == slice(None)):
        remedy = (
            'for one delay per synapse, declare it as an expression, such as "1 * ms + 0 * i * ms"'
        )
        raise InputError(f"all synapses of {projection!r} share one delay; {remedy}")
    with _checked(simulator):
        simulator.replace({f"{projection}.delay": delays.ravel()[:1].copy()})


def _refuse_negative(simulator: Simulator, projection: str, weights: NDArray[Any]) -> None:
    if not simulator.model.circuit.projections[projection].w_min and (weights < 0).any():
        remedy = (
            "an inhibitory projection subtracts them itself, and `w_min` declares another bound"
        )
        raise InputError(f"the weights of {projection} must not be negative: {remedy}")


@contextmanager
def _checked(simulator: Simulator, same_synapses: bool = True) -> Iterator[None]:
    """Undo an edit that leaves weights out of bounds, or would lose or repeat spikes in flight.

    The edit may change single numbers in place, and must replace any other array.
    """
    layout, state = simulator.layout, simulator.state
    before = {
        name: array.copy() if layout.variables[name].scalar else array
        for name, array in state.items()
    }
    try:
        yield
        simulator.audit()
        retimed = {
            connection.source
            for name, connection in layout.connections.items()
            if same_synapses
            and f"{name}.delay" in state
            and not np.array_equal(before[f"{name}.delay"], state[f"{name}.delay"])
        }
        for source in retimed:
            if in_flight(layout, before, source):
                raise InputError(
                    f"spikes of {source!r} are in flight, so its delays cannot change; "
                    "call reset() first"
                )
        for source in retimed:  # under a longer delay, spikes that have arrived would arrive again
            state[f"{source}.history"][:] = 0
    except InputError:
        simulator.replace(before)
        raise
