"""Statistics of wiring and weights.

A weight matrix is target × source. Its synapses are a sparse matrix's stored entries, or a dense
one's non-zeros.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
import scipy.stats
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from spikingsorn.analysis.rasters import Seed, UndefinedError, as_matrix, as_raster
from spikingsorn.errors import InputError, whole_number

# For units a, b and c: the links a–b, b–c and a–c, and how many orders of the three look like that.
_TRIADS = {
    "003": ("   ", 6),
    "012": (">  ", 1),
    "102": ("=  ", 2),
    "021D": ("<> ", 2),
    "021U": (">< ", 2),
    "021C": (">> ", 1),
    "111D": ("=< ", 1),
    "111U": ("=> ", 1),
    "030T": (">>>", 1),
    "030C": (">><", 3),
    "201": ("== ", 2),
    "120D": ("<>=", 2),
    "120U": ("><=", 2),
    "120C": (">>=", 1),
    "210": (">==", 1),
    "300": ("===", 6),
}


def connection_fraction(weights: Any) -> float:
    """Return the share of the N (N − 1) ordered pairs of different units that have a synapse."""
    wired = _wired(weights)
    return float(wired.sum() / (wired.shape[0] * (wired.shape[0] - 1)))


def bidirectional_ratio(weights: Any) -> float:
    """Return how much more often pairs are connected both ways than by chance.

    It is their share of the ordered pairs, over the squared connection fraction. Independent wiring
    gives 1.
    """
    wired = _wired(weights)
    if not wired.nnz:
        raise UndefinedError("there are no synapses")
    return float(wired.multiply(wired.T).sum() / wired.sum() / connection_fraction(wired))


def triad_census(weights: Any) -> dict[str, int]:
    """Count the triples of units by their wiring, under Holland and Leinhardt's 16 names.

    A name counts the triple's two-way, one-way and unconnected pairs: "300" is fully wired, "030T"
    a feed-forward triangle and "030C" a cycle.
    """
    wired = _wired(weights).toarray().T  # source × target
    both = wired * wired.T
    forward = wired - both
    none = 1 - np.eye(len(wired)) - both - forward - forward.T
    links = {"=": both, ">": forward, "<": forward.T, " ": none}
    census = {}
    for name, (pattern, symmetries) in _TRIADS.items():
        ab, bc, ac = (links[link] for link in pattern)
        census[name] = round(np.sum(ab @ bc * ac) / symmetries)
    return census


def rewire_by_distance(
    weights: Any, positions: ArrayLike, bins: int = 50, seed: Seed = 0
) -> np.ndarray:
    """Return random wiring (target × source, true for a synapse) with the same fall over distance.

    `positions` is units × coordinates. The ordered pairs are sorted by distance into `bins` equal
    groups, and the synapses are shuffled within each group.
    """
    wired, positions = _wired(weights).toarray().astype(bool), np.asarray(positions, dtype=float)
    if positions.ndim != 2 or len(positions) != len(wired) or not np.isfinite(positions).all():
        raise InputError(f"the positions must be {len(wired)} units × coordinates, and finite")
    pairs = np.flatnonzero(~np.eye(len(wired), dtype=bool))
    by_distance = pairs[np.argsort(cdist(positions, positions).flat[pairs], kind="stable")]
    rng = np.random.default_rng(seed)
    for group in np.array_split(by_distance, whole_number(bins, "the number of bins", 1)):
        wired.flat[group] = rng.permutation(wired.flat[group])
    return wired


def _wired(weights: Any) -> scipy.sparse.csr_array:
    """Return a matrix with a 1 for each synapse between different units."""
    shape = np.shape(weights)
    if len(shape) != 2 or shape[0] != shape[1] or shape[0] < 2:
        raise InputError(
            f"the weights must be a square matrix of two units or more, but their shape is {shape}"
        )
    entries = scipy.sparse.coo_array(weights, copy=True)
    entries.sum_duplicates()
    other = entries.row != entries.col
    pairs = entries.row[other], entries.col[other]
    return scipy.sparse.csr_array((np.ones(other.sum()), pairs), shape)


def group_weights(weights: Any, groups: ArrayLike | Mapping[Any, ArrayLike]) -> np.ndarray:
    """Return the mean weight from each group of units to each other: target group × source group.

    `groups` maps names to the numbers of their units, as `Network.pools` does, or is an array of
    groups × units that is true for members. An absent synapse counts as 0.
    """
    if isinstance(groups, Mapping):
        groups = _membership(groups, size=max(np.shape(weights), default=0))
    members = as_raster(groups, "the groups").astype(float)
    if np.shape(weights) != (members.shape[1],) * 2:
        raise InputError(
            f"the groups have {members.shape[1]} units, "
            f"but the weights' shape is {np.shape(weights)}"
        )
    sizes = members.sum(axis=1)
    if not sizes.all():
        raise UndefinedError(f"group {sizes.argmin()} has no units")
    return members @ (weights @ members.T) / np.outer(sizes, sizes)


def _membership(groups: Mapping[Any, ArrayLike], size: int) -> np.ndarray:
    members = np.zeros((len(groups), size), bool)
    for row, (name, given) in zip(members, groups.items(), strict=True):
        units = np.asarray(given)
        if units.dtype == bool or not np.isin(units, np.arange(size)).all():
            raise InputError(f"group {name!r} must list the numbers of units, from 0 to {size - 1}")
        row[units.astype(int)] = True
    return members


@dataclass(frozen=True)
class LogWeights:
    """The `mean`, `sd` and `skew` of ln w.

    `ks` is the largest gap to a normal distribution with that mean and SD.
    """

    mean: float
    sd: float
    skew: float
    ks: float


def log_weights(weights: ArrayLike, floor: float) -> LogWeights:
    """Describe ln w for the `weights` (one per synapse) of at least `floor`.

    The floor keeps newborn synapses out.
    """
    weights = _flat(weights)
    logs = np.log(weights[(weights >= floor) & (weights > 0)])
    if len(logs) < 3 or np.ptp(logs) < 1e-9:
        raise UndefinedError(
            f"a distribution needs three weights of at least {floor:g}, not all equal"
        )
    ks = scipy.stats.kstest(scipy.stats.zscore(logs), "norm").statistic
    skew = scipy.stats.skew(logs)
    return LogWeights(float(logs.mean()), float(logs.std()), float(skew), float(ks))


def strongest_share(weights: ArrayLike, fraction: float = 0.2) -> float:
    """Return the share of the summed weight that the strongest `fraction` of synapses hold.

    `weights` has one entry per synapse.
    """
    if not 0 <= fraction <= 1:
        raise InputError(f"the fraction must be from 0 to 1, not {fraction}")
    falling = np.sort(_flat(weights))[::-1]
    if not falling.any():
        raise UndefinedError("there is no weight to share")
    return float(falling[: round(fraction * len(falling))].sum() / falling.sum())


def _flat(weights: Any) -> np.ndarray:
    stored = weights.tocoo().data if scipy.sparse.issparse(weights) else weights
    values = np.asarray(stored, dtype=float)
    if values.ndim != 1 or not (np.isfinite(values) & (values >= 0)).all():
        raise InputError(
            "the weights must be a sparse matrix or a flat array, finite and not negative"
        )
    return values


def synapse_lifetimes(
    stretches: Iterable[Any], packed: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return the birth and lifetime of each synapse that was seen to appear and to vanish.

    Both are counted in rows. `stretches` yields successive parts of one table of rows × pairs that
    is true where a synapse exists, so that the whole need not fit in memory. If `packed`, they hold
    eight pairs to a byte, as `Recording.packed` gives them.
    """
    changes, last, first_row = [np.empty((3, 0), np.intp)], None, 0
    for stretch in stretches:
        if packed:
            bits = as_matrix(stretch, "a stretch")
        else:
            bits = np.packbits(as_raster(stretch, "a stretch"), axis=1)
        if bits.dtype != np.uint8 or (last is not None and last.shape[1] != bits.shape[1]):
            raise InputError(
                "all stretches must cover the same pairs and, if packed, be arrays of bytes"
            )
        flipped = bits ^ np.concatenate([bits[:1] if last is None else last, bits[:-1]])
        row, byte = np.divmod(np.flatnonzero(flipped != 0), bits.shape[1])
        flips = np.unpackbits(flipped[row, byte][:, None], axis=1, bitorder="little")
        which, bit = np.nonzero(flips)
        row, byte = row[which], byte[which]
        changes.append(np.stack([first_row + row, 8 * byte + bit, bits[row, byte] >> bit & 1]))
        last, first_row = bits[-1:], first_row + len(bits)
    table = np.concatenate(changes, axis=1)
    row, pair, born = table[:, np.argsort(table[1], kind="stable")]
    whole_life = (born[:-1] == 1) & (pair[:-1] == pair[1:])
    return row[:-1][whole_life], np.diff(row)[whole_life]
