"""Drawing who connects to whom, the first weights, and the pools that symbols drive."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spikingsorn.errors import InputError
from spikingsorn.model.parts import Projection
from spikingsorn.runtime.distance import Places, choose_pairs

if TYPE_CHECKING:
    from scipy.sparse import csc_array, csr_array

# Fixed weights are whole multiples of 1 / GRID. Their sums are then exact in any order, which lets
# the compiled engine deliver only the units that changed state (see sorn/exact_sum.h).
GRID = 2**30
_BLOCK = 2**19  # synapses drawn at a time, to keep temporary arrays small

Floats = NDArray[np.float64]
Indices = NDArray[np.int32]


class Wiring(NamedTuple):
    """Synapses sorted by source, then by target."""

    sources: Indices
    targets: Indices
    weights: Floats


def expected_synapses(projection: Projection, sources: int, targets: int) -> float:
    """Return about how many synapses `draw_wiring` will make."""
    if projection.in_degree is not None:
        return projection.in_degree * targets
    if projection.out_degree is not None:
        return projection.out_degree * sources
    share = projection.probability if projection.fraction is None else projection.fraction
    return sources * targets * (1 if share is None else share)


def draw_wiring(
    projection: Projection,
    shape: tuple[int, int],
    rng: np.random.Generator,
    places: Places | None,
    totals: Floats,
    on_grid: bool,
) -> Wiring:
    """Draw a projection of `shape` (targets, sources) whose rows of weights sum to `totals`.

    `places` are given if the wiring depends on distance.
    """
    targets, sources = shape
    recurrent = projection.source == projection.target
    blocks: Iterator[tuple[slice, NDArray[Any]]]
    if projection.fraction is not None:
        ends, chosen = np.divmod(choose_pairs(projection, shape, rng, places), sources)
        degrees = np.bincount(ends, minlength=targets)
        blocks = iter([(slice(0, targets), chosen)])
    elif projection.out_degree is not None:
        reverse = projection.replace(
            in_degree=projection.out_degree, out_degree=None, weights="equal", weight=""
        )
        outputs = draw_wiring(reverse, (sources, targets), rng, None, np.ones(sources), False)
        degrees = np.bincount(outputs.sources, minlength=targets)
        blocks = iter([(slice(0, targets), outputs.targets)])
    else:
        degrees = _degrees(projection, targets, sources - recurrent, rng)
        blocks = _distinct_by_block(degrees, sources - recurrent, rng)
    starts = np.concatenate([[0], np.cumsum(degrees)]).astype(np.int32)
    columns, weights = np.empty(starts[-1], np.int32), np.empty(starts[-1])
    skips_itself = recurrent and projection.fraction is None and projection.out_degree is None
    for rows, picked in blocks:
        row = np.repeat(np.arange(rows.start, rows.stop), degrees[rows])
        span = slice(starts[rows.start], starts[rows.stop])
        columns[span] = picked + (picked >= row) if skips_itself else picked
        raw = 1 - rng.random(len(row)) if projection.weights == "uniform" else np.ones(len(row))
        weights[span] = _shares(raw, row - rows.start, on_grid) * totals[row]
    if len(columns) < _BLOCK:  # sorted sooner than SciPy is imported
        order = np.argsort(columns, kind="stable")
        ends = np.repeat(np.arange(targets, dtype=np.int32), degrees)
        return Wiring(sources=columns[order], targets=ends[order], weights=weights[order])
    from scipy.sparse import csr_array

    return from_matrix(csr_array((weights, columns, starts), shape))


def from_matrix(matrix: csc_array | csr_array) -> Wiring:
    """Return the stored entries of a sparse target × source matrix."""
    by_source = matrix.tocsc()
    by_source.sum_duplicates()
    sources = np.repeat(np.arange(by_source.shape[1], dtype=np.int32), np.diff(by_source.indptr))
    return Wiring(sources, by_source.indices.astype(np.int32, copy=False), by_source.data)


def draw_pools(
    symbols: int, units: int, pool_size: int, policy: str, rng: np.random.Generator
) -> Indices:
    """Return the units that each symbol drives: symbols × pool_size, each row sorted."""
    if pool_size > units:
        raise InputError(
            f"parameter 'pool_size' must be at most the {units} units, not {pool_size}"
        )
    fits = symbols * pool_size <= units
    if policy == "disjoint" and not fits:
        raise InputError(
            f"{symbols} disjoint pools of {pool_size} do not fit in {units} units; set pools='auto'"
        )
    if fits and policy != "overlapping":
        pools = rng.permutation(units)[: symbols * pool_size]
    else:
        blocks = _distinct_by_block(np.full(symbols, pool_size), units, rng)
        pools = np.concatenate([np.empty(0, np.int32), *(picked for _, picked in blocks)])
    return np.sort(pools.reshape(symbols, pool_size), axis=1).astype(np.int32)


def _degrees(
    projection: Projection, targets: int, candidates: int, rng: np.random.Generator
) -> NDArray[np.int64]:
    if projection.probability is not None:
        drawn = rng.binomial(candidates, projection.probability, targets)
        return np.clip(drawn, int(projection.probability > 0), candidates)
    if (projection.in_degree or 0) > candidates:
        raise InputError(
            f"{projection.name!r} cannot give a unit {projection.in_degree} "
            f"partners among {candidates} units"
        )
    return np.full(targets, projection.in_degree or candidates)


def _distinct_by_block(
    degrees: NDArray[np.int64], candidates: int, rng: np.random.Generator
) -> Iterator[tuple[slice, NDArray[np.int64]]]:
    """Yield blocks of rows, each row with `degrees[row]` different numbers below `candidates`."""
    dense = degrees.sum() * 8 > len(degrees) * candidates
    height = max(1, _BLOCK // max(1, candidates if dense else degrees.max(initial=1)))
    for first in range(0, len(degrees), height):
        rows = slice(first, min(first + height, len(degrees)))
        wanted = degrees[rows]
        if dense:
            mask = np.arange(candidates) < wanted[:, None]
            yield rows, (mask if mask.all() else rng.permuted(mask, axis=1)).nonzero()[1]
            continue
        offsets = np.repeat(np.arange(len(wanted)) * candidates, wanted)
        keys, repeated = offsets.copy(), np.arange(len(offsets))
        while len(repeated):
            keys[repeated] = offsets[repeated] + rng.integers(candidates, size=len(repeated))
            keys.sort()
            repeated = np.flatnonzero(keys[1:] == keys[:-1])
        yield rows, keys - offsets


def _shares(raw: Floats, row: NDArray[np.int64], on_grid: bool) -> Floats:
    """Scale the entries of each row to sum to 1, on the grid by rounding the running sum."""
    shares = raw / np.bincount(row, raw)[row]
    if not on_grid:
        return shares
    running = np.cumsum(shares)
    ends = np.flatnonzero(np.diff(row, append=-1))
    running[ends] = np.round(running[ends])  # so that every row sums to exactly 1
    return np.diff(np.round(running * GRID), prepend=0).clip(0) / GRID
