"""Linear readouts of network states."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike

from spikingsorn.analysis.rasters import UndefinedError, as_labels, as_matrix, row_blocks
from spikingsorn.errors import InputError


@dataclass(frozen=True)
class Readout:
    """A linear map with `weights` (units × outputs) and `bias` (outputs). Call it on states."""

    weights: np.ndarray
    bias: np.ndarray

    def __call__(self, states: Any) -> np.ndarray:
        """Return states · weights + bias: steps × units → steps × outputs."""
        states = as_matrix(states, "the states")
        if states.shape[1] != len(self.weights):
            raise InputError(
                f"the readout was fitted to {len(self.weights)} units, not {states.shape[1]}"
            )
        outputs = [
            _finite(states[rows], "states") @ self.weights for rows in row_blocks(*states.shape)
        ]
        return np.concatenate(outputs) + self.bias


def fit_readout(
    states: Any, targets: ArrayLike, *, ridge: float = 1e-4, bias: bool = True
) -> Readout:
    """Minimize ‖states · W + b − targets‖² + ridge ‖W‖².

    `states` is steps × units, and `targets` is steps × outputs. The states may be binary or real.
    Only their Gram matrix is kept, so memory does not grow with the steps.
    """
    states = as_matrix(states, "the states")
    targets = _finite(as_matrix(targets, "the targets"), "targets")
    steps, units = states.shape
    if len(targets) != steps:
        raise InputError(f"there are {len(targets)} targets for {steps} steps")
    if not ridge > 0:
        raise InputError(
            f"ridge must be positive, so that silent and identical units do no harm; it is {ridge}"
        )

    gram = np.zeros((units, units))
    cross = np.zeros((units, targets.shape[1]))
    total = np.zeros(units)
    for rows in row_blocks(steps, units):
        block = _finite(states[rows], "states")
        # Counts of coincidences are exact in single precision, which is twice as fast.
        block = block.astype(np.float32 if block.dtype == bool else float)
        gram += block.T @ block
        cross += block.T @ targets[rows]
        total += block.sum(axis=0)
    mean_state, mean_target = bias * total / steps, bias * targets.mean(axis=0)
    gram += ridge * np.eye(units) - steps * np.outer(mean_state, mean_state)
    cross -= steps * np.outer(mean_state, mean_target)
    weights = scipy.linalg.lu_solve(scipy.linalg.lu_factor(gram), cross)
    return Readout(weights, mean_target - mean_state @ weights)


def classify(train: Any, labels: ArrayLike, test: Any, *, ridge: float = 1e-4) -> np.ndarray:
    """Return a label for each row of `test`.

    It is the largest output of a readout fitted to one-hot `labels` of `train`. `train` and `test`
    are steps × units; `labels` has one entry per row of `train`.
    """
    classes, codes = np.unique(as_labels(labels, len(train)), return_inverse=True)
    readout = fit_readout(train, codes[:, None] == np.arange(len(classes)), ridge=ridge)
    return classes[readout(test).argmax(axis=1)]


def balanced(labels: ArrayLike, most: int | None = None) -> np.ndarray:
    """Return the indices, in order, of the latest m occurrences of each label.

    The rarest label occurs m times. `most` caps m. A readout or a matching that is built on these
    learns nothing from how frequent each label was.
    """
    labels = as_labels(labels)
    if not len(labels):
        raise UndefinedError("there are no labels to balance")
    _, counts = np.unique(labels, return_counts=True)
    latest = np.cumsum(counts)[:, None] - np.arange(1, counts.min() + 1)[:most]
    return np.sort(np.argsort(labels, kind="stable")[latest], axis=None)


def _finite(values: ArrayLike, name: str) -> np.ndarray:
    values = np.asarray(values)
    if values.dtype != bool and not np.isfinite(values).all():
        raise InputError(f"the {name} contain NaN or infinity")
    return values
