"""Choosing a fixed number of pairs that favour near neighbours, without a table of all pairs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spikingsorn.model.parts import Projection

_BLOCK = 2**19  # pairs ranked at a time
_FEW_PAIRS = 2**24  # up to here all pairs are ranked
_MARGIN = 18  # a pair is passed over if its chance is below exp(-_MARGIN)

Pairs = NDArray[np.int64]  # target * sources + source
Units = NDArray[np.integer[Any]]
Tiles = Iterator[tuple[Units, Units]]  # targets, and the sources that they may pair with


class Places(NamedTuple):
    """The positions of both populations, 2 × units.

    They are on a scale on which a pair's preference is exp(-distance²).
    """

    targets: NDArray[np.float64]
    sources: NDArray[np.float64]


def choose_pairs(
    projection: Projection, shape: tuple[int, int], rng: np.random.Generator, places: Places | None
) -> Pairs:
    """Return, in order, the `fraction` of pairs with the highest preference over a random draw."""
    targets, sources = shape
    recurrent = projection.source == projection.target
    wanted = round((projection.fraction or 0) * targets * (sources - recurrent))
    if not wanted:
        return np.empty(0, np.int64)
    if targets * sources <= _FEW_PAIRS:
        everything = iter([(np.arange(targets), np.arange(sources))])
        pairs, _ = _cheapest(projection, sources, rng, places, everything, wanted)
        return pairs
    if places is None:
        possible = targets * (sources - recurrent)
        drawn = np.sort(rng.choice(possible, wanted, replace=False, shuffle=False))
        return drawn + drawn // sources + 1 if recurrent else drawn  # past the diagonal

    horizon = _MARGIN + 2.0  # the squared distance up to which pairs are ranked
    while True:
        tiles = _tiles(places, np.sqrt(horizon))
        pairs, dearest = _cheapest(projection, sources, rng, places, tiles, wanted)
        if dearest + _MARGIN <= horizon:
            return pairs
        horizon = dearest + _MARGIN + 2 if np.isfinite(dearest) else 4 * horizon


def _tiles(places: Places, reach: float) -> Tiles:
    """Yield the targets of each small square of the sheet, with the sources perhaps in reach."""
    from scipy.spatial import KDTree

    side, tree = reach / 4, KDTree(places.sources.T)
    squares, square_of = np.unique(np.floor(places.targets.T / side), axis=0, return_inverse=True)
    order = np.argsort(square_of, kind="stable")
    members = np.split(order, np.cumsum(np.bincount(square_of))[:-1])
    for square, targets in zip(squares, members, strict=True):
        centre = (square + 0.5) * side
        near = tree.query_ball_point(centre, reach + side / np.sqrt(2), return_sorted=True)
        yield targets, np.array(near, np.int64)


def _cheapest(
    projection: Projection,
    width: int,
    rng: np.random.Generator,
    places: Places | None,
    tiles: Tiles,
    wanted: int,
) -> tuple[Pairs, float]:
    """Return the pairs of least cost in some tiles, and the highest of their costs.

    That is infinite if there are too few.
    """
    pairs: list[Pairs] = [np.empty(0, np.int64)]
    costs: list[NDArray[np.float64]] = [np.empty(0)]
    dearest, held = np.inf, 0

    def thinned() -> float:
        all_pairs, all_costs = np.concatenate(pairs), np.concatenate(costs)
        if len(all_costs) < wanted:
            return np.inf
        kept = np.argpartition(all_costs, wanted - 1)[:wanted]
        pairs[:], costs[:] = [all_pairs[kept]], [all_costs[kept]]
        return float(costs[0].max())

    for tile, sources in tiles:
        height = max(1, _BLOCK // max(1, len(sources)))
        for targets in np.split(tile, range(height, len(tile), height)):
            cost = _costs(projection, rng, places, targets, sources)
            rows, columns = np.nonzero(cost < dearest)
            pairs.append(targets[rows] * width + sources[columns])
            costs.append(cost[rows, columns])
            if (held := held + len(rows)) > 2 * wanted + _BLOCK:
                dearest, held = thinned(), wanted
    dearest = thinned()
    return np.sort(pairs[0]), dearest


def _costs(
    projection: Projection,
    rng: np.random.Generator,
    places: Places | None,
    targets: Units,
    sources: Units,
) -> NDArray[np.float64]:
    """Return the logarithm of a draw over the preference."""
    shape = len(targets), len(sources)
    if projection.sampling == "successive":
        # Ranking exponential draws equals picking pair after pair.
        cost = np.log(rng.standard_exponential(shape))
    else:
        cost = np.log(1 - rng.random(shape))
    for of_targets, of_sources in zip(*places, strict=True) if places else ():
        cost += np.subtract.outer(of_targets[targets], of_sources[sources]) ** 2
    if projection.source == projection.target:
        cost[np.equal.outer(targets, sources)] = np.inf
    return cost
