"""Rates and correlations. A raster in a file is read block by block."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import entr

from spikingsorn.analysis.rasters import (
    UndefinedError,
    as_matrix,
    blocks,
)


def firing_rates(raster: Any) -> np.ndarray:
    """Return each unit's share of active steps, r_i: steps × units → units."""
    spikes = sum(block.sum(axis=0) for block in blocks(raster))
    return np.divide(spikes, len(raster))


def population_activity(raster: Any) -> np.ndarray:
    """Return each step's share of active units: steps × units → steps."""
    return np.concatenate([block.mean(axis=1) for block in blocks(raster)])


def burst_share(raster: Any, threshold: float = 0.5) -> float:
    """Return the share of steps in which more than `threshold` of the units are active."""
    return float(np.mean(population_activity(raster) > threshold))


def spike_source_entropy(raster: Any) -> float:
    """Return −Σ p_i ln p_i / ln N, with p_i = r_i / Σ r.

    It is 1 if all N units fire equally often, and 0 if only one fires.
    """
    rates = firing_rates(raster)
    if len(rates) < 2 or not rates.any():
        raise UndefinedError("the spike-source entropy needs two units and at least one spike")
    return float(entr(rates / rates.sum()).sum() / np.log(len(rates)))


def correlations(raster: Any) -> np.ndarray:
    """Return Pearson's coefficient for every pair of units: steps × units → units × units.

    A unit that is always silent or always active has 0 in its whole row and column.
    """
    units = as_matrix(raster, "the raster").shape[1]
    together = np.zeros((units, units))
    for block in blocks(raster):
        spikes = block.astype(np.float32)
        together += spikes.T @ spikes
    rates = together.diagonal() / len(raster)
    scale = inverse_deviation(rates)
    covariance = together / len(raster) - np.outer(rates, rates)
    return np.clip(covariance * np.outer(scale, scale), -1, 1)


def mean_correlation(raster: Any) -> float:
    """Return the mean of Pearson's coefficient over all pairs of the n units that are not constant.

    With z_i the standardized units, it is (Var Σ z_i − n) / (n (n − 1)), which needs no matrix of
    pairs.
    """
    rates = firing_rates(raster)
    scale = inverse_deviation(rates)
    n = np.count_nonzero(scale)
    if n < 2:
        raise UndefinedError(
            "a correlation needs two units that are neither always silent nor always active"
        )
    squares = sum(np.square(block @ scale - rates @ scale).sum() for block in blocks(raster))
    return float((squares / len(raster) - n) / (n * (n - 1)))


def inverse_deviation(rates: np.ndarray) -> np.ndarray:
    """Return 1 / SD for units of 0 and 1 with these rates, and 0 for constant ones."""
    deviation = np.sqrt(rates * (1 - rates))
    return np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 0)


def standardized(raster: Any) -> Iterator[np.ndarray]:
    """Yield a raster block by block, with each unit at mean 0 and variance 1."""
    rates = firing_rates(raster)
    scale = inverse_deviation(rates)
    return ((block - rates) * scale for block in blocks(raster))
