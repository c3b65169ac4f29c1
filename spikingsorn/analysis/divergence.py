"""Distributions over the activity patterns of a few units, and their divergence."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import entropy

from spikingsorn.analysis.rasters import UndefinedError, as_matrix, blocks
from spikingsorn.errors import InputError

MAX_UNITS = 24


def pattern_counts(raster: Any) -> np.ndarray:
    """Count each pattern of a steps × n raster.

    There are 2ⁿ counts, in which unit i is bit i of the index.
    """
    units = as_matrix(raster, "the raster").shape[1]
    if units > MAX_UNITS:
        raise InputError(
            f"{units} units have too many patterns to count; select at most {MAX_UNITS}"
        )
    bits = 2 ** np.arange(units, dtype=np.float32)  # exact up to 24 bits
    counts = np.zeros(2**units, dtype=np.int64)
    for block in blocks(raster):
        np.add.at(counts, (block @ bits).astype(np.intp), 1)
    return counts


def kl_divergence(counts: ArrayLike, reference: ArrayLike, pseudocount: float = 1) -> float:
    """Return D(p‖q) = Σ p log₂(p / q) in bits, for two histograms.

    `pseudocount` is added to every bin.
    """
    p, q = np.asarray(counts, dtype=float), np.asarray(reference, dtype=float)
    if p.ndim != 1 or p.shape != q.shape:
        raise InputError(
            f"the histograms must have the same bins, but their shapes are {p.shape} and {q.shape}"
        )
    if not (np.isfinite([p, q]).all() and (p >= 0).all() and (q >= 0).all() and pseudocount >= 0):
        raise InputError("counts must be finite and not negative")
    if not (p.any() and q.any()):
        raise UndefinedError("a histogram is empty")
    return float(entropy(p + pseudocount, q + pseudocount, base=2))


def pattern_divergence(evoked: Any, spontaneous: Any, pseudocount: float = 1) -> float:
    """Return D(evoked‖spontaneous) in bits, between the patterns of two rasters.

    Both are of the same few units. The estimate depends on the numbers of steps, so compare only
    values from equally long rasters.
    """
    evoked = as_matrix(evoked, "the evoked raster")
    spontaneous = as_matrix(spontaneous, "the spontaneous raster")
    if evoked.shape[1] != spontaneous.shape[1]:
        raise InputError(
            f"one raster has {evoked.shape[1]} units and the other {spontaneous.shape[1]}"
        )
    return kl_divergence(pattern_counts(evoked), pattern_counts(spontaneous), pseudocount)
