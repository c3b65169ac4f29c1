"""A growing projection's arrays: rows of living synapses with spare places (sorn/growing.h)."""

import numpy as np
from numpy.typing import NDArray

from spikingsorn.compiler.layout import Layout
from spikingsorn.errors import InputError
from spikingsorn.storage.state import State, is_alive


def pair_numbers(state: State, projection: str, targets: int) -> NDArray[np.int64]:
    """Return source * targets + target for each stored place."""
    return state[f"{projection}.i"].astype(np.int64) * targets + state[f"{projection}.j"]


def in_rows(layout: Layout, state: State, projection: str) -> State:
    """Return new arrays for a projection's synapses, unless they are in the library's order."""
    targets, _ = layout.shape(projection)
    sources, alive = state[f"{projection}.i"], is_alive(state, projection)
    pairs = pair_numbers(state, projection, targets)[alive]
    if (np.diff(pairs) <= 0).any():
        raise InputError(f"the synapses of {projection!r} are out of order")
    living_first = (np.diff(2 * sources.astype(np.int64) + ~alive) >= 0).all()
    if living_first:
        return {}
    return {name: state[name][alive] for name in layout.synaptic(projection)}


def as_table(layout: Layout, state: State, projection: str) -> State:
    """Return those of a projection's arrays that are in `state`, with an entry for every pair."""
    targets, sources = layout.shape(projection)
    alive = is_alive(state, projection)
    places = pair_numbers(state, projection, targets)[alive]
    i, j = np.divmod(np.arange(sources * targets, dtype=np.int32), targets)
    table: State = {f"{projection}.i": i, f"{projection}.j": j}
    for name in layout.synaptic(projection):
        if name in state and name not in table:
            table[name] = np.zeros(sources * targets, state[name].dtype)
            table[name][places] = state[name][alive]
    return table
