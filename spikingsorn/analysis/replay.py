"""Match spontaneous states to evoked ones, and count the words and transitions that they spell."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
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
from spikingsorn.errors import InputError, unknown

MAX_SILENCE = 5


class LabelSequence(np.ndarray):
    """An array of labels that remembers where gaps and long silences interrupt it.

    `stretch` numbers the unbroken stretch of each label, and follows the array through slicing.
    """

    stretch: np.ndarray | None = None

    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)
        if isinstance(part, LabelSequence) and self.stretch is not None:
            part.stretch = self.stretch[key]
        return part

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        # What is computed from labels is plain.
        return array[()] if return_scalar else np.asarray(array)

    def __reduce__(self) -> Any:
        return label_sequence, (np.asarray(self), self.stretch)

    def __deepcopy__(self, memo: dict[int, object]) -> LabelSequence:
        return self.copy()

    def copy(self, order: Any = "C") -> LabelSequence:
        """Return a copy with the same interruptions."""
        return label_sequence(np.array(self, order=order), self.stretch)


def label_sequence(labels: np.ndarray, stretch: np.ndarray | None) -> LabelSequence:
    """Return `labels` with the number of each one's unbroken stretch attached."""
    sequence = labels.view(LabelSequence)
    sequence.stretch = stretch
    return sequence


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


def count_word(labels: ArrayLike, word: Sequence) -> int:
    """Count the places where `word` occurs in `labels`.

    The word is a str or a sequence of labels. Its occurrences may overlap.
    """
    stretch = _stretches(labels)
    labels, letters = as_labels(labels), as_labels(word, name="the word's letters")
    if not len(letters):
        raise InputError("the word is empty")
    if len(labels) < len(letters):
        return 0
    if (labels.dtype.kind == "U") != (letters.dtype.kind == "U") and labels.dtype != object:
        raise InputError("the labels and the word must both be text, or both be numbers")
    spelt = (sliding_window_view(labels, len(letters)) == letters).all(axis=1)
    return int(np.sum(spelt & (stretch[: len(spelt)] == stretch[len(letters) - 1 :])))


def transition_counts(labels: ArrayLike, alphabet: Sequence) -> np.ndarray:
    """Count how often each label is followed by each other one.

    The result is from × to, in the order of `alphabet`.
    """
    present, codes = np.unique(as_labels(labels), return_inverse=True)
    place = {label: index for index, label in enumerate(alphabet)}
    for label in present.tolist():
        if label not in place:
            raise unknown("label", label, map(str, alphabet))
    codes = np.array([place[label] for label in present.tolist()], dtype=np.intp)[codes]
    size = len(alphabet)
    unbroken = np.diff(_stretches(labels)) == 0
    pairs = (codes[:-1] * size + codes[1:])[unbroken]
    return np.bincount(pairs, minlength=size**2).reshape(size, size)


def transition_probability(labels: ArrayLike, words: Sequence[Sequence]) -> float:
    """Return P(the next label is the word's next letter).

    It is taken over the occurrences of letters that do not end a word. Pass the words reversed for
    the backward probability.
    """
    pairs = {pair for word in words for pair in pairwise(word)}
    followed = as_labels(labels)[:-1][np.diff(_stretches(labels)) == 0]
    chances = np.isin(followed, [first for first, _ in pairs]).sum()
    if not chances:
        raise UndefinedError("no label is a letter that has a successor in the words")
    return float(sum(count_word(labels, pair) for pair in pairs) / chances)


def shuffle_words(labels: ArrayLike, words: Sequence[Sequence], seed: Seed = 0) -> np.ndarray:
    """Shuffle the labels among those that have the same position in their word.

    This is the null of a clock: it keeps the order of the positions and each letter's frequency,
    and loses which word is under way. Labels that are in no word stay where they are.
    """
    positions: dict[Any, int] = {}
    for word in words:
        for position, letter in enumerate(word):
            if positions.setdefault(letter, position) != position:
                raise InputError(f"the letter {letter!r} has more than one position in the words")
    shuffled, rng = np.array(as_labels(labels)), np.random.default_rng(seed)
    places = np.array([positions.get(label, -1) for label in shuffled.tolist()])
    for position in set(positions.values()):
        shuffled[places == position] = rng.permutation(shuffled[places == position])
    return label_sequence(shuffled, getattr(labels, "stretch", None))


def _stretches(labels: ArrayLike) -> np.ndarray:
    stretch = getattr(labels, "stretch", None)
    return np.zeros(len(as_labels(labels)), dtype=np.intp) if stretch is None else stretch
