"""Cell assemblies and their reactivation (Lopes-dos-Santos, Ribeiro and Tort 2013)."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spikingsorn.analysis.activity import correlations, standardized
from spikingsorn.analysis.rasters import Seed, as_matrix
from spikingsorn.errors import InputError


def find_assemblies(raster: Any, seed: Seed = 0) -> np.ndarray:
    """Return the weights of the assemblies in a steps × units raster, strongest first.

    The result is assemblies × units. There is one for each eigenvalue of the correlation matrix
    above (1 + √(units / steps))², the Marchenko-Pastur bound for independent units, and there may
    be none. Independent component analysis separates them. Each has length 1, and its largest
    weight is positive. A gain that all units share shows as an assembly too.
    """
    from sklearn.decomposition import FastICA
    from sklearn.exceptions import ConvergenceWarning

    matrix = correlations(raster)
    eigenvalues, vectors = np.linalg.eigh(matrix)
    varying = max(int(np.count_nonzero(matrix.diagonal())), 1)
    # The second term allows for the largest eigenvalue's scatter about the bound (Tracy and Widom).
    ratio = np.sqrt(varying / len(raster))
    bound = (1 + ratio) ** 2 + 2 * ratio * (1 + ratio) ** (4 / 3) * varying ** (-2 / 3)
    weights = vectors[:, eigenvalues > bound].T
    if len(weights) > 1:
        state = np.random.default_rng(seed).integers(2**31)
        ica = FastICA(whiten="unit-variance", max_iter=500, random_state=state)
        with warnings.catch_warnings():
            # Components that are Gaussian have no best rotation, and any of them spans the same
            # activity.
            warnings.simplefilter("ignore", ConvergenceWarning)
            projected = np.concatenate([z @ weights.T for z in standardized(raster)])
            weights = ica.fit(projected).components_ @ weights
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    weights *= np.sign(weights.max(axis=1) + weights.min(axis=1))[:, None]
    return weights[np.argsort(-mean_reactivation(weights, matrix))]


def reactivation(assemblies: ArrayLike, raster: Any) -> np.ndarray:
    """Return the strength of each assembly in each step: steps × assemblies.

    With z the standardized units and w the weights it is (w · z)² − Σ w_i² z_i², so a unit alone
    counts for nothing.
    """
    weights = np.asarray(assemblies, dtype=float)
    units = as_matrix(raster, "the raster").shape[1]
    if weights.ndim != 2 or weights.shape[1] != units:
        raise InputError(
            f"the weights must be assemblies × {units} units, but their shape is {weights.shape}"
        )
    w = weights.T
    return np.concatenate([(z @ w) ** 2 - z**2 @ w**2 for z in standardized(raster)])


def mean_reactivation(weights: np.ndarray, correlation: np.ndarray) -> np.ndarray:
    """Return the mean of `reactivation` over the steps, from the raster's correlation matrix."""
    return np.sum(weights @ correlation * weights, axis=1) - weights**2 @ correlation.diagonal()
