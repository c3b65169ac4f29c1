"""Words whose first letter is a mixture of several cues."""

from __future__ import annotations  # for `inspect.signature`, as some types are not imported

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from spikingsorn.errors import InputError, require_memory, unknown, whole_number
from spikingsorn.stimuli.builders import as_symbols, drive
from spikingsorn.stimuli.stimulus import Stimulus

if TYPE_CHECKING:
    from spikingsorn.runtime.network import Network


@dataclass(frozen=True)
class MixedCues:
    """The `stimulus` of some trials, the step at which each begins, and the word it goes on as."""

    stimulus: Stimulus
    onsets: np.ndarray
    word: np.ndarray


def cue_mixtures(words: int, pool_size: int) -> np.ndarray:
    """Return every way to share `pool_size` driven units among the cues of `words` words.

    The result is mixtures × words.

    Example:
        >>> cue_mixtures(2, 2).tolist()
        [[0, 2], [1, 1], [2, 0]]
    """
    words = whole_number(words, "the number of words", 2)
    places = whole_number(pool_size, "the pool size", 1) + words - 1
    number = comb(places, words - 1)
    size = 64 * min(number, 10**18) * words
    require_memory(size, f"{number:,} mixtures", "List those that you need")
    # Each choice of dividers in a row of units is one mixture.
    dividers = np.array(list(combinations(range(places), words - 1)))
    return np.diff(dividers, axis=1, prepend=-1, append=places) - 1


def mixed_cues(
    net: Network,
    words: Sequence[Any],
    mixtures: ArrayLike,
    gap: int | tuple[int, int] = 0,
    seed: int | np.random.Generator = 0,
) -> MixedCues:
    """Return one trial for each row of `mixtures`, in that order, as drive for the pools of `net`.

    Args:
        net: A network whose alphabet has the words' letters.
        words: Each begins with a letter of its own, its cue.
        mixtures: Trials × words: how many units of each cue's pool are driven in the trial's first
            step. They are drawn anew each time. The trial goes on as one of the words, with
            probabilities in proportion to these numbers.
        gap: The blank steps after each word: a number, or the lowest and highest of a uniform draw.
    """
    from scipy.sparse import csr_array

    pools, spelled = net.pools, spell_cued_words(words)
    for letter in {letter for word in spelled for letter in word} - pools.keys():
        raise unknown("symbol", letter, pools, "the network's alphabet")
    counts = _as_counts(mixtures, len(spelled), pool_size=len(pools[spelled[0][0]]))
    shortest, longest = gap_range(gap)
    rng = np.random.default_rng(seed)

    ticket = rng.integers(counts.sum(axis=1))
    word = (counts.cumsum(axis=1) <= ticket[:, None]).sum(axis=1)
    durations = np.array([len(letters) for letters in spelled])[word]
    durations += rng.integers(shortest, longest, size=len(word), endpoint=True)
    onsets = np.cumsum(durations) - durations

    steps, units = [], []
    for number, (cue, *ending) in enumerate(spelled):
        first_units = np.arange(len(pools[cue])) < counts[:, [number]]
        trial, member = np.nonzero(rng.permuted(first_units, axis=1))
        steps.append(onsets[trial])
        units.append(pools[cue][member])
        starts = onsets[word == number]
        for position, letter in enumerate(ending, start=1):
            steps.append(np.repeat(starts + position, len(pools[letter])))
            units.append(np.tile(pools[letter], len(starts)))

    rows, columns = np.concatenate(steps), np.concatenate(units)
    shape = durations.sum(), net.model.input_population.size
    # As truth values, so that a unit in two overlapping pools is not driven twice as hard.
    driven = csr_array((np.ones(len(rows), bool), (rows, columns)), shape)
    return MixedCues(drive(driven * float(net.model.parameters["drive"])), onsets, word)


def spell_cued_words(words: Sequence[Any]) -> list[list[str]]:
    """Return the words as lists of symbols, if their first letters tell them apart."""
    spelled = [] if isinstance(words, str) else [as_symbols(word) for word in words]
    if len(spelled) < 2 or not all(spelled):
        raise InputError(f"give a list of two or more words, none of them empty, not {words!r}")
    if len({word[0] for word in spelled}) < len(spelled):
        raise InputError(
            f"each word must begin with a letter of its own, its cue, unlike {words!r}"
        )
    return spelled


def gap_range(gap: int | Sequence[int]) -> tuple[int, int]:
    """Return the shortest and the longest gap."""
    bounds = list(gap) if isinstance(gap, Sequence) else [gap, gap]
    if len(bounds) != 2:
        raise InputError(f"the gap is a number, or the lowest and the highest, not {gap!r}")
    low, high = bounds
    shortest = whole_number(low, "the shortest gap")
    return shortest, whole_number(high, "the longest gap", shortest, 10**7)


def _as_counts(mixtures: ArrayLike, words: int, pool_size: int) -> np.ndarray:
    counts = np.asarray(mixtures)
    if counts.ndim != 2 or counts.shape[1] != words or not len(counts):
        raise InputError(
            f"the mixtures must be trials × {words} words, not of shape {counts.shape}"
        )
    if not np.isin(counts, np.arange(pool_size + 1)).all():
        raise InputError(
            f"a mixture counts driven units: whole numbers from 0 to the pool size, {pool_size}"
        )
    if not counts.any(axis=1).all():
        raise InputError(
            f"mixture {counts.any(axis=1).argmin()} drives no unit, so no word can follow it"
        )
    return counts.astype(int)
