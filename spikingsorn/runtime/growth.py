"""The arrays of a growing projection: rows of living synapses with spare places, as in sorn/growing.h."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikingsorn.compiler.layout import Layout
from spikingsorn.errors import InputError, require_memory
from spikingsorn.storage.state import State


def pair_numbers(state: State, projection: str, targets: int) -> NDArray[np.int64]:
    """Return source * targets + target for each stored place."""
    return state[f"{projection}.i"].astype(np.int64) * targets + state[f"{projection}.j"]


def in_rows(layout: Layout, state: State, projection: str) -> State:
    """Return new arrays for a projection's synapses, unless they are in the order that compiled code relies on."""
    sources, alive = state[f"{projection}.i"], state[f"{projection}.alive"] != 0
    pairs = pair_numbers(state, projection, layout.shape(projection)[0])[alive]
    if (np.diff(pairs) <= 0).any():
        raise InputError(f"the synapses of {projection!r} are out of order")
    living_first = (np.diff(2 * sources.astype(np.int64) + ~alive) >= 0).all()
    return (
        {} if living_first else {name: state[name][alive] for name in layout.synaptic(projection)}
    )


def as_table(layout: Layout, state: State, projection: str) -> State:
    """Return a projection's arrays with an entry for every pair."""
    targets, sources = layout.shape(projection)
    names = layout.synaptic(projection)
    require_memory(
        16 * len(names) * sources * targets,
        f"a table of all pairs of {projection!r}",
        "Use fewer units",
    )
    alive = state[f"{projection}.alive"] != 0
    places = pair_numbers(state, projection, targets)[alive]
    table: dict[str, Any] = {name: np.zeros(sources * targets, state[name].dtype) for name in names}
    for name in names:
        table[name][places] = state[name][alive]
    table[f"{projection}.i"], table[f"{projection}.j"] = np.divmod(
        np.arange(sources * targets, dtype=np.int32), targets
    )
    return table
