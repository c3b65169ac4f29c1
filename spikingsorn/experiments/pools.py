"""Which units the symbols drive, as masks."""

from collections.abc import Iterable

import numpy as np

import spikingsorn as ss


def pool_masks(net: ss.Network, symbols: Iterable[str]) -> np.ndarray:
    """Return symbols × units, true where the symbol drives the unit."""
    units = np.arange(len(net["E.x"]))
    return np.array([np.isin(units, net.pools[symbol]) for symbol in symbols])


def undriven_units(net: ss.Network) -> np.ndarray:
    """Return the excitatory units that no symbol drives."""
    return np.flatnonzero(~pool_masks(net, net.pools).any(axis=0))
