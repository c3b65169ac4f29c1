"""A state: flat arrays by name, such as "E.T" and "E_to_E.w", and how variables are read."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from spikingsorn.storage.tap import Tap

if TYPE_CHECKING:
    from scipy.sparse import csr_array

State = dict[str, NDArray[Any]]


def stored_values(state: Mapping[str, Any], name: str) -> NDArray[Any]:
    """Return a copy of a variable for every stored pair.

    Weights that are stored as raw / scale are worked out.
    """
    if name in state:
        return np.array(state[name])
    owner = name.rpartition(".")[0]
    scale = next(key for key in state if key.endswith(f".{owner}_scale"))
    raw, targets = np.asarray(state[f"{owner}.raw"]), np.asarray(state[f"{owner}.j"])
    return raw / np.asarray(state[scale])[targets]


def is_alive(state: Mapping[str, Any], projection: str) -> NDArray[np.bool_]:
    """Return whether each stored pair is a synapse, for a projection that flags them."""
    return np.asarray(state[f"{projection}.alive"]) != 0


def living(state: Mapping[str, Any], name: str) -> NDArray[np.bool_] | slice:
    """Return the index that picks those of a variable's stored values whose synapses exist."""
    alive = state.get(f"{name.rpartition('.')[0]}.alive")
    per_pair = alive is not None and (name not in state or len(state[name]) == len(alive))
    return np.asarray(alive) != 0 if per_pair else slice(None)


def read_variable(state: Mapping[str, Any], name: str) -> NDArray[Any]:
    """Return a copy of a variable as users know it: true weights, and living synapses only."""
    owner, _, variable = name.rpartition(".")
    values = stored_values(state, name)
    if variable == "delay" and f"{owner}.j" in state and len(values) == 1:  # one for all synapses
        return np.full(len(state[f"{owner}.j"]), values[0])[living(state, f"{owner}.j")]
    return values[living(state, name)]


def weight_matrix(state: Mapping[str, Any], name: str, shape: tuple[int, int]) -> csr_array:
    """Return a projection as a target × source matrix."""
    from scipy.sparse import csr_array

    keep = living(state, f"{name}.i")
    # A Brian2 script's synapses need not have a weight each.
    weighted = f"{name}.w" in state or f"{name}.raw" in state
    stored = stored_values(state, f"{name}.w") if weighted else 1.0
    weights = np.broadcast_to(stored, len(state[f"{name}.i"]))
    sources, targets = (np.asarray(state[f"{name}.{end}"])[keep] for end in "ij")
    return csr_array((weights[keep], (targets, sources)), shape)


def recorded_matrix(
    state: Mapping[str, Any], tap: Tap, shape: tuple[int, int], weights: NDArray[Any]
) -> csr_array:
    """Return one row of a projection's recorded weights as a target × source matrix."""
    from scipy.sparse import csr_array

    mortal = f"{tap.owner}.alive" in state
    columns = np.flatnonzero(weights) if mortal else np.arange(len(weights))
    units = columns if tap.units is None else tap.units[columns]
    height, width = shape
    if mortal and tap.size == height * width:  # a column for every pair
        sources, targets = np.divmod(units, height)
    else:
        sources, targets = (np.asarray(state[f"{tap.owner}.{end}"])[units] for end in "ij")
    return csr_array((weights[columns], (targets, sources)), shape)
