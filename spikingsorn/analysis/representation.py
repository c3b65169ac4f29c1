"""The geometry of network states: principal components, clusters, separation and sensitivity."""

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from spikingsorn.analysis.rasters import Seed, UndefinedError, as_labels, as_raster, blocks
from spikingsorn.errors import InputError

MAX_CLUSTERED = 10_000


def principal_components(states: Any, keep: int = 3) -> tuple[np.ndarray, np.ndarray]:
    """Return each principal component's share of the variance, and the scores.

    There is a share for each unit, in falling order, and the scores are steps × `keep`. `states` is
    a steps × units raster. Each axis points so that its largest entry is positive.
    """
    states = as_raster(states, "the states")
    mean = states.mean(axis=0)
    if not (mean * (1 - mean)).any():
        raise UndefinedError("all states are the same, so they have no principal components")
    if not 1 <= keep <= len(mean):
        raise InputError(f"cannot keep {keep} components of {len(mean)} units")
    covariance = sum(centred.T @ centred for centred in (block - mean for block in blocks(states)))
    variances, axes = np.linalg.eigh(covariance)
    variances, axes = np.maximum(variances[::-1], 0), axes[:, ::-1][:, :keep]
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(keep)])
    scores = np.concatenate([(block - mean) @ axes for block in blocks(states)])
    return variances / variances.sum(), scores


def cluster_states(states: Any, clusters: int) -> np.ndarray:
    """Cut Ward's hierarchy of the states into at most `clusters` clusters.

    `states` is steps × units, and the distance is Euclidean.

    Returns each state's cluster, numbered from 0 along the dendrogram. Equal states always share a
    cluster.
    """
    states = as_raster(states, "the states").astype(np.float32)
    if not 2 <= len(states) <= MAX_CLUSTERED:
        raise InputError(f"clustering takes 2 to {MAX_CLUSTERED:,} states, not {len(states):,}")
    if clusters < 1:
        raise InputError(f"there must be at least one cluster, not {clusters}")
    hamming = squareform(_differences(states), checks=False)
    tree = hierarchy.linkage(np.sqrt(hamming, dtype=float), "ward")
    return hierarchy.fcluster(tree, clusters, "maxclust") - 1


def cluster_composition(clusters: ArrayLike, conditions: ArrayLike) -> np.ndarray:
    """Count the states of each condition in each cluster.

    The result is clusters × conditions, both in sorted order.
    """
    _, rows = np.unique(as_labels(clusters, name="clusters"), return_inverse=True)
    _, columns = np.unique(as_labels(conditions, len(rows), "conditions"), return_inverse=True)
    if not len(rows):
        raise UndefinedError("there are no states")
    return scipy.sparse.coo_array((np.ones_like(rows), (rows, columns))).toarray()


def cluster_purity(clusters: ArrayLike, conditions: ArrayLike) -> float:
    """Return the share of states that belong to their cluster's commonest condition.

    Both arguments have one entry per state.
    """
    composition = cluster_composition(clusters, conditions)
    return float(composition.max(axis=1).sum() / composition.sum())


def condition_distances(states: Any, conditions: ArrayLike) -> np.ndarray:
    """Return the mean Hamming distance between a state of one condition and one of another.

    The conditions are in sorted order. With m_a the mean state of condition a, d_ab = Σ_i m_ai
    (1 − m_bi) + m_bi (1 − m_ai). The diagonal is the scatter within a condition, and
    d_ab − (d_aa + d_bb) / 2 = ‖m_a − m_b‖² is the separation of two.
    """
    states = as_raster(states, "the states")
    _, codes = np.unique(as_labels(conditions, len(states), "conditions"), return_inverse=True)
    sizes = np.bincount(codes)
    sums = np.add.reduceat(states[np.argsort(codes)], np.cumsum(sizes) - sizes, dtype=np.int32)
    return _differences(sums / sizes[:, None])


def _differences(rows: np.ndarray) -> np.ndarray:
    on_and_off = rows @ (1 - rows).T
    return on_and_off + on_and_off.T


def perturbation_spread(
    states: Any, margins: ArrayLike, weights: Any, seed: Seed = 0
) -> np.ndarray:
    """Flip one random unit of each state, and count the units that differ one step later.

    The units are threshold units, and the result has an entry per step. `margins` (steps × units)
    is each unit's input minus its threshold, given the unflipped state, and `weights` is
    target × source, dense or sparse. Flipping unit j adds ±weights[:, j]. A mean below 1 is
    subcritical.
    """
    states, margins = as_raster(states, "the states"), np.asarray(margins, dtype=float)
    weights = scipy.sparse.csc_array(weights)
    steps, units = states.shape
    if margins.shape != states.shape or weights.shape != (units, units):
        raise InputError(
            f"states {states.shape}, "
            f"margins {margins.shape} and weights {weights.shape} do not match"
        )
    if not np.isfinite(margins).all():
        raise InputError("the margins contain NaN or infinity")
    flipped = np.random.default_rng(seed).integers(units, size=steps)
    sign = np.where(states[np.arange(steps), flipped], -1, 1)
    change = sign[:, None] * weights[:, flipped].toarray().T
    return np.count_nonzero((margins + change > 0) != (margins > 0), axis=1)
