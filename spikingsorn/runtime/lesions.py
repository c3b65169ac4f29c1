"""Lesions: units that never fire again, and synapses that are gone and do not grow back."""

from typing import Any

import numpy as np

from spikingsorn.errors import InputError, unknown
from spikingsorn.model import Part, Rule
from spikingsorn.runtime import editing
from spikingsorn.runtime import state as states
from spikingsorn.runtime.simulator import Simulator
from spikingsorn.storage.state import weight_matrix


def lesioned(simulator: Simulator, name: str, units: Any) -> Simulator:
    """Return a simulator without a projection, or without some units of a population and all their synapses."""
    simulator.require_declarations("be lesioned; set its weights to zero")
    layout = simulator.layout
    growing = [
        key
        for key, each in layout.connections.items()
        if each.grows or (each.table and not each.dense)
    ]
    if name in layout.connections:
        if units is not None:
            raise InputError(
                f"{name!r} is a projection and is cut whole; remove single synapses with set_weights"
            )
        simulator = (
            _with_rule(simulator, Rule(name=f"lesion_{name}", on=name, eligible="0"))
            if name in growing
            else simulator
        )
        _remove(simulator, name, np.ones(layout.shape(name)[0], bool), None)
        return simulator
    if name not in layout.groups:
        raise unknown("population or projection", name, [*layout.groups, *layout.connections])

    lost = np.zeros(layout.groups[name].size, bool)
    try:
        lost[
            slice(None)
            if units is None
            else units
            if isinstance(units, slice)
            else np.ravel(units).tolist()
        ] = True
    except IndexError:
        raise InputError(f"the units of {name!r} must be whole numbers below {len(lost)}") from None

    ends = {
        key: {"pre": each.source, "post": each.target} for key, each in layout.connections.items()
    }
    barriers = [
        Part(on=key, eligible=f"1 - lesioned_{end}")
        for key in growing
        for end in ends[key]
        if ends[key][end] == name
    ]
    rule = Rule(
        name=f"lesion_{name}",
        on=name,
        equations="lesioned : 1",
        silenced="lesioned > 0",
        parts=tuple(barriers),
    )
    simulator = _with_rule(simulator, rule)
    simulator.state[f"{name}.lesioned"][lost] = 1
    for variable in simulator.activity & simulator.state.keys():
        if variable.startswith(f"{name}."):
            simulator.state[variable][lost] = 0
    for key, end in ends.items():
        if name in end.values():
            _remove(
                simulator,
                key,
                lost if end["post"] == name else None,
                lost if end["pre"] == name else None,
            )
    return simulator


def _with_rule(old: Simulator, rule: Rule) -> Simulator:
    """Return a simulator in the same state whose model has a rule more. Intact networks then pay nothing for it."""
    if rule.name in old.model.rule_names:
        return old
    new = Simulator(old.model.with_rules(rule), old.seed, old.backend_name, old.threads)
    new.adopt(states.completed(new.model, new.layout, new.seed, old.snapshot()))
    return new


def _remove(simulator: Simulator, projection: str, targets: Any, sources: Any) -> None:
    from scipy.sparse import coo_array

    weights = weight_matrix(simulator.state, projection, simulator.layout.shape(projection)).tocoo()
    kept = np.ones(weights.nnz, bool)
    for lost, ends in ((targets, weights.row), (sources, weights.col)):
        kept &= True if lost is None else ~lost[ends]
    editing.rewire(
        simulator,
        projection,
        coo_array((weights.data[kept], (weights.row[kept], weights.col[kept])), weights.shape),
    )
