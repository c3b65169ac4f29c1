"""Lesions: units that never fire again, and synapses that are gone and do not grow back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikingsorn.compiler.layout import Connection
from spikingsorn.errors import InputError, unknown
from spikingsorn.model import Part, Rule
from spikingsorn.runtime import editing
from spikingsorn.runtime import state as states
from spikingsorn.runtime.simulator import Simulator
from spikingsorn.storage.state import weight_matrix


def lesioned(simulator: Simulator, name: str, units: Any) -> Simulator:
    """Return a simulator without a projection, or without some units and all their synapses."""
    simulator.require_declarations("be lesioned; set its weights to zero")
    layout = simulator.layout
    if name in layout.groups:
        return _without_units(simulator, name, _chosen(units, name, layout.groups[name].size))
    if name not in layout.connections:
        raise unknown("population or projection", name, [*layout.groups, *layout.connections])
    if units is not None:
        raise InputError(
            f"{name!r} is a projection and is cut whole; remove single synapses with set_weights"
        )
    return _without_projection(simulator, name)


def _without_projection(simulator: Simulator, projection: str) -> Simulator:
    if _can_regrow(simulator.layout.connections[projection]):
        barrier = Rule(name=f"lesion_{projection}", on=projection, eligible="0")
        simulator = _with_rule(simulator, barrier)
    targets, _ = simulator.layout.shape(projection)
    _remove(simulator, projection, targets=np.ones(targets, bool), sources=None)
    return simulator


def _without_units(simulator: Simulator, population: str, lost: NDArray[np.bool_]) -> Simulator:
    connections = simulator.layout.connections
    barriers = [
        Part(on=name, eligible=f"1 - lesioned_{end}")
        for name, connection in connections.items()
        for end, group in (("pre", connection.source), ("post", connection.target))
        if group == population and _can_regrow(connection)
    ]
    rule = Rule(
        name=f"lesion_{population}",
        on=population,
        equations="lesioned : 1",
        silenced="lesioned > 0",
        parts=tuple(barriers),
    )
    simulator = _with_rule(simulator, rule)

    simulator.state[f"{population}.lesioned"][lost] = 1
    for variable in simulator.activity & simulator.state.keys():
        if variable.startswith(f"{population}."):
            simulator.state[variable][lost] = 0
    for name, connection in connections.items():
        if population in (connection.source, connection.target):
            targets = lost if connection.target == population else None
            sources = lost if connection.source == population else None
            _remove(simulator, name, targets, sources)
    return simulator


def _chosen(units: Any, population: str, size: int) -> NDArray[np.bool_]:
    if units is None:
        return np.ones(size, bool)
    chosen = np.zeros(size, bool)
    try:
        chosen[units if isinstance(units, slice) else np.ravel(units).tolist()] = True
    except IndexError:
        raise InputError(
            f"the units of {population!r} must be whole numbers below {size}"
        ) from None
    return chosen


def _can_regrow(connection: Connection) -> bool:
    return connection.grows or (connection.table and not connection.dense)


def _with_rule(old: Simulator, rule: Rule) -> Simulator:
    """Return a simulator in the same state whose model has a rule more.

    The rule comes only with the lesion, so that intact networks pay nothing for it.
    """
    if rule.name in old.model.rule_names:
        return old
    new = Simulator(old.model.with_rules(rule), old.seed, old.backend_name, old.threads)
    new.adopt(states.completed(new.model, new.layout, new.seed, old.snapshot()))
    return new


def _remove(
    simulator: Simulator,
    projection: str,
    targets: NDArray[np.bool_] | None,
    sources: NDArray[np.bool_] | None,
) -> None:
    """Remove the synapses of some targets, and those of some sources."""
    from scipy.sparse import coo_array

    weights = weight_matrix(simulator.state, projection, simulator.layout.shape(projection)).tocoo()
    kept = np.ones(weights.nnz, bool)
    for lost, ends in ((targets, weights.row), (sources, weights.col)):
        if lost is not None:
            kept &= ~lost[ends]
    places = weights.row[kept], weights.col[kept]
    editing.rewire(simulator, projection, coo_array((weights.data[kept], places), weights.shape))
