"""An endless random sequence of words, any stretch of which can be made without the rest."""

import bisect
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from spikingsorn.errors import InputError

# Stored runs are resumed from their seed, so the way that words are drawn is part of the file
# format.
_BLOCK_STEPS = 2**15

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class WordStream:
    """Words of symbol codes, drawn independently, each followed by `gap[0]` to `gap[1]` blanks."""

    words: list[list[int]]
    probabilities: list[float]
    gap: tuple[int, int]
    seed: int | None
    _starts: list[int] = field(default_factory=lambda: [0], init=False, repr=False, compare=False)

    def symbols(self, start: int, stop: int) -> NDArray[np.int32]:
        """Return the symbol codes of some steps; a blank is -1."""
        _, longest_gap = self.gap
        if len(set(self._lengths)) == 1 and not longest_gap:
            table = np.array(self.words, np.int32)
            pieces = [
                table.take(word, axis=0).ravel()[span]
                for word, _, span in self._blocks(start, stop)
            ]
            return np.concatenate([np.empty(0, np.int32), *pieces])
        word, position = self.places(start, stop)
        codes = np.concatenate([[*word, -1] for word in self.words]).astype(np.int32)
        firsts = np.cumsum(self._lengths + 1) - self._lengths - 1
        return codes[firsts[word] + np.minimum(position, self._lengths[word])]

    def places(self, start: int, stop: int) -> NDArray[np.int64]:
        """Return two rows: each step's word, and its position in that word and the gap after it."""
        pieces = [np.empty((2, 0), np.int64)]
        for word, lengths, span in self._blocks(start, stop):
            position = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
            pieces.append(np.stack([np.repeat(word, lengths)[span], position[span]]))
        return np.concatenate(pieces, axis=1)

    @cached_property
    def _lengths(self) -> NDArray[np.int64]:
        return np.array([len(word) for word in self.words])

    def _blocks(self, start: int, stop: int) -> Iterator[tuple[Integers, Integers, slice]]:
        """Yield each block that the steps touch: its words, their lengths, and the steps wanted."""
        if self.seed is None:
            raise InputError(
                "this stimulus takes its seed from the network that runs it; "
                "give it a `seed` to look at it"
            )
        shortest_gap, longest_gap = self.gap
        count = max(1, _BLOCK_STEPS // (int(self._lengths.max()) + longest_gap))
        even = len(set(self._lengths)) == 1 and shortest_gap == longest_gap
        if even:
            size = count * (int(self._lengths[0]) + shortest_gap)
            block, first = start // size, start // size * size
        else:
            block = bisect.bisect(self._starts, start) - 1
            first = self._starts[block]
        while first < stop:
            word, lengths = self._draw(block, count)
            end = first + int(lengths.sum())
            if end > start:
                yield word, lengths, slice(max(start - first, 0), stop - first)
            block, first = block + 1, end
            if not even and block == len(self._starts):
                self._starts.append(end)

    def _draw(self, block: int, count: int) -> tuple[Integers, Integers]:
        # NumPy promises the same raw bits in every version, but not the same values from its
        # distributions.
        draws = np.random.PCG64([self.seed or 0, block]).random_raw(count).view(np.uint32)
        for_words, for_gaps = draws[:count], draws[count:]
        bounds = np.minimum(np.cumsum(self.probabilities[:-1]) * 2**32, 2**32 - 1).astype(np.uint32)
        if len(bounds) < 16:  # a few passes are faster than a search that mispredicts
            passed = (for_words >= bounds[:, None]).view(np.uint8)
            word = passed.sum(axis=0, dtype=np.uint8).astype(np.intp)
        else:
            word = np.searchsorted(bounds, for_words, side="right")
        low, high = self.gap
        extra = (for_gaps.astype(np.int64) * (high - low + 1)) >> 32 if high > low else 0
        return word, self._lengths.take(word) + (low + extra)
