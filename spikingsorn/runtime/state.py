"""Making a network's state."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikingsorn.compiler.layout import Layout, switch
from spikingsorn.errors import InputError
from spikingsorn.model import Model, Population, Projection
from spikingsorn.runtime.distance import Places
from spikingsorn.runtime.growth import as_table
from spikingsorn.runtime.wiring import Wiring, draw_wiring
from spikingsorn.storage.state import State, stored_values
from spikingsorn.units import quantity, whole_steps

RESTED = {"lastspike": -1e4, "not_refractory": True}  # as Brian2 starts a neuron


def random_stream(seed: int, purpose: str) -> np.random.Generator:
    """Return the generator for one purpose.

    With one for each, changing a part of a network leaves the others alone.
    """
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


def noise_key(seed: int) -> int:
    """Return the key from which a network's equations draw their random numbers."""
    return int(random_stream(seed, "noise").integers(2**62))


def model_values(model: Model, layout: Layout) -> dict[str, float]:
    """Return the single numbers in a state that the model's parameters decide."""
    parameters = model.parameters
    values = {
        name: quantity(parameters[name]).value
        for name in layout.variables.keys() & parameters.keys()
    }
    for name, projection in model.circuit.projections.items():
        values[f"{name}_w_total"] = _total(projection)
        if layout.connections[name].delays == "uniform":
            steps = whole_steps(projection.delay, model.dt, f"the delay of {name!r}")
            values[f"{name}.delay"] = model.dt * steps
    return {name: value for name, value in values.items() if name in layout.variables}


def between_runs(model: Model) -> dict[str, float]:
    """Return switches and signals as between runs: every rule on, every signal at its default."""
    switches = {switch(rule): 1.0 for rule in model.rule_names}
    return switches | {name: quantity(value).value for name, value in model.signals.items()}


def initial_state(model: Model, layout: Layout, seed: int, positions: State | None = None) -> State:
    """Return parameters, positions and wiring.

    The program's setup then gives the other variables their values.
    """
    state: State = {}
    for name, population in model.circuit.populations.items():
        if f"{name}.rank" in layout.variables:
            ranks = random_stream(seed, f"{name}.rank").permutation(population.size)
            state[f"{name}.rank"] = ranks.astype(float)
        if population.sheet:
            rng = random_stream(seed, f"{name}.positions")
            drawn = rng.random((2, population.size)) * _extent(population)
            x, y = (positions[f"{name}.X"], positions[f"{name}.Y"]) if positions else drawn
            state |= {
                f"{name}.X": x.copy(),
                f"{name}.Y": y.copy(),
                f"{name}.border": border(population, x, y),
            }
    for name, projection in model.circuit.projections.items():
        state |= wired(layout, name, _draw(projection, layout, state, seed))
    return completed(model, layout, seed, state)


def completed(model: Model, layout: Layout, seed: int, state: State) -> State:
    """Return a state in the library's order, with missing arrays as they are before the setup."""
    given: dict[str, Any] = model_values(model, layout) | between_runs(model)
    given |= {"noise_key": noise_key(seed), "symbol": -1}
    given |= {f"{name}.{key}": value for name in layout.groups for key, value in RESTED.items()}
    for name, projection in model.circuit.projections.items():
        onto_binary = layout.groups[projection.target].binary
        shares = projection.total is not None or not projection.weight or onto_binary
        small = shares and layout.connections[name].unit == "1" and _total(projection) <= 1
        given[f"{name}_w_max"] = 1 if small else np.inf

    def before_setup(name: str) -> NDArray[Any]:
        dtype = layout.variables[name].dtype
        return np.full(length(name, layout, state), given.get(name, 0), dtype)

    return {name: state[name] if name in state else before_setup(name) for name in layout.variables}


def lift_default_bound(state: State, projection: str) -> None:
    """Take the default bound of 1 away from a projection whose weights or total lie above it."""
    bound, total = state.get(f"{projection}_w_max"), state.get(f"{projection}_w_total", 0)
    if bound is None:
        return
    largest = stored_values(state, f"{projection}.w").max(initial=0)
    if max(largest, total) > 1 + 1e-9:
        bound[0] = np.inf


def border(population: Population, x: NDArray[Any], y: NDArray[Any]) -> NDArray[np.float64]:
    """Return the share of a Gaussian around each unit that lies inside the sheet."""
    from scipy.special import ndtr

    positions = np.array([x, y])
    width = _metres(population.spread, f"the spread of {population.name!r}")
    inside = ndtr((_extent(population) - positions) / width) - ndtr(-positions / width)
    return inside.prod(axis=0)


def aligned(array: NDArray[Any]) -> NDArray[Any]:
    """Return the array starting on a cache line, where vector loads are faster.

    For an array too large for the caches it does not matter.
    """
    if array.ctypes.data % 64 == 0 or array.nbytes > 2**22:
        return array
    room = np.empty(array.nbytes + 64, np.uint8)
    moved = room[-room.ctypes.data % 64 :][: array.nbytes].view(array.dtype)
    moved[:] = array
    return moved


def length(name: str, layout: Layout, state: State) -> int:
    """Return how many entries a variable has."""
    owner, _, variable = name.rpartition(".")
    if (fixed := layout.variables[name].length) is not None:
        return fixed
    if layout.variables[name].scalar:
        return 1
    if owner in layout.connections:
        targets, sources = layout.shape(owner)
        per_unit = {"N_incoming": targets, "N_outgoing": sources}
        return per_unit.get(variable, len(state[f"{owner}.i"]))
    size = layout.groups[owner].size
    if variable == "history":  # any number of rows
        return max(1, len(state.get(name, ())) // (size + 1)) * (size + 1)
    return size


def wired(layout: Layout, name: str, wiring: Wiring) -> State:
    """Return the arrays that hold these synapses, in the form that the projection's rules need."""
    connection = layout.connections[name]
    arrays: State = {f"{name}.i": wiring.sources, f"{name}.j": wiring.targets}
    if connection.mortal:
        arrays[f"{name}.alive"] = np.ones(len(wiring.weights), np.int32)
    arrays |= stored_weights(layout, name, wiring.weights, wiring.targets)
    if connection.table:
        arrays |= as_table(layout, arrays, name)
    return arrays | counts(layout, name, arrays)


def counts(layout: Layout, name: str, state: State) -> State:
    """Return those of Brian2's counts of synapses that a projection's statements read."""
    targets, sources = layout.shape(name)
    makers = {
        f"{name}.N": lambda: np.array([len(state[f"{name}.i"])]),
        f"{name}.N_incoming": lambda: np.bincount(state[f"{name}.j"], minlength=targets),
        f"{name}.N_outgoing": lambda: np.bincount(state[f"{name}.i"], minlength=sources),
    }
    return {key: make().astype(np.int32) for key, make in makers.items() if key in layout.variables}


def stored_weights(
    layout: Layout, name: str, weights: NDArray[np.float64], targets: NDArray[Any]
) -> State:
    """Return the arrays that hold these weights."""
    connection = layout.connections[name]
    if not connection.scaled:
        return {f"{name}.w": weights}
    prefix, size = f"{connection.target}.{name}", layout.groups[connection.target].size
    totals = np.bincount(targets, weights, size).astype(float)
    return {f"{name}.raw": weights, f"{prefix}_total": totals, f"{prefix}_scale": np.ones(size)}


def public_names(layout: Layout) -> list[str]:
    """Return the variables that users can read and record."""
    names = [name for name, variable in layout.variables.items() if not variable.hidden]
    names += [f"{name}.w" for name, connection in layout.connections.items() if connection.scaled]

    def place(name: str) -> tuple[bool, bool]:
        """Put populations first, then projections, then what belongs to the whole network."""
        owner, dot, _ = name.partition(".")
        return not dot, owner in layout.connections

    return sorted(names, key=place)


def activity_names(layout: Layout) -> set[str]:
    """Return the variables of binary units that are always 0 or 1, where they exist."""
    binary = [name for name, group in layout.groups.items() if group.binary]
    return {f"{name}.{x}" for name in binary for x in ("x", "x_old", "x_pseudo")}


def _total(projection: Projection) -> float:
    return 1.0 if projection.total is None else quantity(projection.total).value


def _metres(given: str, what: str) -> float:
    value, unit = quantity(given)
    if unit != "metre" or not 0 < value < np.inf:
        raise InputError(f"{what} must be a length such as '200 um', not {given!r}")
    return value


def _extent(population: Population) -> NDArray[np.float64]:
    sides = [_metres(side, f"the sheet of {population.name!r}") for side in population.sheet or ()]
    return np.array(sides)[:, None]


def _draw(projection: Projection, layout: Layout, state: State, seed: int) -> Wiring:
    name, source, target = projection.name, projection.source, projection.target
    shape, connection = layout.shape(name), layout.connections[name]
    on_sheets = f"{source}.X" in state and f"{target}.X" in state
    if (projection.spread or projection.border) and not on_sheets:
        raise InputError(f"{name!r} depends on distance, so both its populations need a `sheet`")
    total = _total(projection)
    if not 0 <= total < np.inf or (connection.scaled and not total):
        raise InputError(f"the total of {name!r} must be positive, not {projection.total!r}")

    def positions(population: str) -> NDArray[np.float64]:
        return np.array([state[f"{population}.X"], state[f"{population}.Y"]])

    places = None
    if projection.spread and projection.fraction:
        scale = np.sqrt(2) * _metres(projection.spread, f"the spread of {name!r}")
        places = Places(targets=positions(target) / scale, sources=positions(source) / scale)

    targets = layout.groups[target].size
    totals = total * (state[f"{target}.border"] if projection.border else np.ones(targets))
    if projection.weight:  # the setup gives the weights
        totals = np.zeros(targets)
    on_grid = connection.fixed and layout.groups[target].binary
    return draw_wiring(projection, shape, random_stream(seed, name), places, totals, on_grid)
