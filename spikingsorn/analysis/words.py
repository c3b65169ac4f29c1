"""The words and transitions in a sequence of labels, which gaps may interrupt."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from spikingsorn.analysis.rasters import (
    Seed,
    UndefinedError,
    as_labels,
)
from spikingsorn.errors import InputError, unknown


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

    def __deepcopy__(self, memo: dict[int, Any] | None) -> LabelSequence:
        return self.copy()

    def copy(self, order: Any = "C") -> LabelSequence:
        """Return a copy with the same interruptions."""
        return label_sequence(np.array(self, order=order), self.stretch)


def label_sequence(labels: np.ndarray, stretch: np.ndarray | None) -> LabelSequence:
    """Return `labels` with the number of each one's unbroken stretch attached."""
    sequence = labels.view(LabelSequence)
    sequence.stretch = stretch
    return sequence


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
