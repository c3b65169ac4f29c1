"""Match spontaneous states to the nearest evoked ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spikingsorn.analysis.epochs import epoch_of_steps
from spikingsorn.analysis.rasters import (
    Seed,
    UndefinedError,
    as_labels,
    as_raster,
    row_blocks,
    shuffle_units,
)
from spikingsorn.analysis.readout import balanced
from spikingsorn.analysis.words import label_sequence
from spikingsorn.errors import InputError

MAX_SILENCE = 5


def unbroken_stretches(
    steps: np.ndarray, epoch: np.ndarray, max_silence: float = MAX_SILENCE
) -> np.ndarray:
    """Number the unbroken stretches of `steps`.

    Each stays in one epoch, and skips at most `max_silence` steps at a time.
    """
    broken = (np.diff(steps) > max_silence + 1) | (np.diff(epoch[steps]) != 0)
    return np.r_[0, np.cumsum(broken)]


@dataclass(frozen=True)
class Match:
    """One entry per spontaneous state that is not silent.

    steps: its row in the spontaneous raster.
    labels, distances: the label of the nearest evoked state, and the Hamming distance to it. The
        labels know of gaps and long silences, so no word or transition is counted across one.
    shuffled_distances: that distance after shuffling the state's units.
    """

    steps: np.ndarray
    labels: np.ndarray
    distances: np.ndarray
    shuffled_distances: np.ndarray

    @property
    def distance_ratio(self) -> float:
        """Mean distance over mean shuffled distance.

        It is 0 for exact replay, and 1 for no resemblance.
        """
        if not self.shuffled_distances.any():
            raise UndefinedError(
                "every shuffled state also occurs among the evoked ones: there are too few units"
            )
        return float(self.distances.mean() / self.shuffled_distances.mean())


def nearest_states(states: Any, references: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the index of each state's nearest row of `references`, and the Hamming distance.

    Both are rasters of the same units. Of equally near references, the first wins.
    """
    states, references = as_raster(states, "the states"), as_raster(references, "the references")
    if states.shape[1] != references.shape[1]:
        raise InputError(
            f"one raster has {states.shape[1]} units and the other {references.shape[1]}"
        )
    # ‖s − r‖² = |s| + |r| − 2 s·r, so a matrix product compares a whole block at once.
    sizes, doubled = references.sum(axis=1, dtype=np.float32), np.float32(-2) * references.T
    nearest, distances = np.empty((2, len(states)), dtype=np.intp)
    for rows in row_blocks(len(states), max(references.shape)):
        partial = states[rows].astype(np.float32) @ doubled
        partial += sizes
        nearest[rows] = partial.argmin(axis=1)
        distances[rows] = np.count_nonzero(states[rows] != references[nearest[rows]], axis=1)
    return nearest, distances


def match_states(
    spontaneous: Any,
    evoked: Any,
    labels: ArrayLike,
    seed: Seed = 0,
    *,
    epochs: Any = None,
    max_silence: float = MAX_SILENCE,
) -> Match:
    """Label each spontaneous state that is not silent by its nearest evoked state.

    Both rasters are steps × units, and `labels` has one entry per evoked step. Equally many evoked
    states of each label are used, in random order, so that neither a label's frequency nor a tie
    favours it.

    `epochs` are the rows of start and stop, in steps, in which `spontaneous` is known. The sequence
    of labels is interrupted between them, and by more than `max_silence` silent steps.
    """
    spontaneous = as_raster(spontaneous, "the spontaneous raster")
    evoked = as_raster(evoked, "the evoked raster")
    labels = as_labels(labels, len(evoked))
    rng = np.random.default_rng(seed)
    if not max_silence >= 0:
        raise InputError(f"max_silence must be a number of steps from 0, not {max_silence}")
    epoch = epoch_of_steps(len(spontaneous), epochs)
    steps = np.flatnonzero(spontaneous.any(axis=1) & (epoch >= 0))
    if not len(steps):
        raise UndefinedError("the spontaneous raster is silent, so there is nothing to match")
    kept = rng.permutation(balanced(labels))
    nearest, distances = nearest_states(spontaneous[steps], evoked[kept])
    _, shuffled_distances = nearest_states(shuffle_units(spontaneous[steps], rng), evoked[kept])
    sequence = label_sequence(labels[kept][nearest], unbroken_stretches(steps, epoch, max_silence))
    return Match(steps, sequence, distances, shuffled_distances)
