"""Words from unspaced text, by redundancy reduction.

This is a reconstruction of the principle in Redlich (1993), that features can be chosen in stages
by a local measure of the redundancy they remove. It is not his published procedure.
"""

import heapq
import itertools
from collections import Counter
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted
from tqdm import trange

from spikingsorn.coding.base import check_count, check_number
from spikingsorn.coding.words import phi
from spikingsorn.errors import InputError


class Segmenter(BaseEstimator):
    """Learn a vocabulary that encodes a text briefly, by fusing tokens that often adjoin.

    Starting from single letters, each stage fuses the adjacent pairs that save most bits (see
    `fusion_saving`), if the saving pays for spelling the new token. It then parses the letters
    afresh in the cheapest way, which lets earlier mistakes fall out of use. Frequent phrases fuse
    as words do, since that too shortens the code.

    Parameters
    ----------
    price : the bits per letter that a new token must save. A higher price gives shorter tokens.
    n_stages : the most stages to run. Stage s fuses up to min(5s, 100) pairs.
    max_length : no token grows longer, which bounds the work on a very repetitive text.
    verbose : whether to show a progress bar.

    Attributes
    ----------
    vocabulary_ : each token's count in the final parse, the most frequent first.
    entropies_ : bits per letter at the start and after each stage.
    fusions_ : for each stage, the (left, right, bits saved) that it fused, the best first.
    """

    def __init__(
        self, *, price: float = 4.0, n_stages: int = 40, max_length: int = 64, verbose: bool = False
    ) -> None:
        self.price = price
        self.n_stages = n_stages
        self.max_length = max_length
        self.verbose = verbose

    def fit(self, text: str, y: None = None) -> Self:
        """Learn from `text`, in which every character is a letter.

        `"".join(split_words(prose))` prepares one.
        """
        check_number(price=self.price, zero=True)
        check_count(n_stages=self.n_stages, max_length=self.max_length)
        letters = _Letters(text)
        tokens, parse = letters.alphabet, letters.codes
        counts = np.bincount(parse)
        entropies, self.fusions_ = [_bits(counts) / len(text)], []
        stages = trange(1, self.n_stages + 1, disable=not self.verbose, unit="stage", leave=False)
        for stage in stages:
            fusions = self._best_fusions(tokens, parse, counts, min(5 * stage, 100))
            if not fusions:
                break
            tokens, parse, counts = letters.parse(_fuse(tokens, parse, fusions))
            entropies.append(_bits(counts) / len(text))
            self.fusions_.append(fusions)
        self.entropies_ = np.array(entropies)
        self.vocabulary_ = dict(_tally(tokens, counts).most_common())
        return self

    def transform(self, text: str) -> list[str]:
        """Cut `text` into the tokens that encode it most briefly.

        Letters never seen before stand alone.
        """
        check_is_fitted(self)
        tokens, parse, _ = _Letters(text).parse(Counter(self.vocabulary_))
        return [tokens[index] for index in parse.tolist()]

    def fit_transform(self, text: str, y: None = None) -> list[str]:
        """Learn from `text`, and cut it."""
        return self.fit(text).transform(text)

    def _best_fusions(
        self, tokens: list[str], parse: np.ndarray, counts: np.ndarray, most: int
    ) -> list[tuple[str, str, float]]:
        # In "aaa" only one of the two pairs can be fused.
        repeats = parse[:-1] == parse[1:]
        countable = ~repeats
        countable[_without_overlap(repeats)] = True
        pairs, n = np.unique(_pair_codes(parse, len(tokens))[countable], return_counts=True)
        pairs, n = pairs[n >= 2], n[n >= 2]
        a, b = np.divmod(pairs, len(tokens))

        count_of = _tally(tokens, counts)
        fused = [
            tokens[left] + tokens[right] for left, right in zip(a.tolist(), b.tolist(), strict=True)
        ]
        lengths = np.array([len(token) for token in fused])
        c_ab = np.array([count_of.get(token, 0) for token in fused])
        saving = fusion_saving(len(parse), n, counts[a], counts[b], c_ab, a == b)
        worthwhile = np.flatnonzero((saving > self.price * lengths) & (lengths <= self.max_length))
        best = heapq.nsmallest(most, ((-saving[k], tokens[a[k]], tokens[b[k]]) for k in worthwhile))
        return [(left, right, float(-loss)) for loss, left, right in best]


def fusion_saving(
    N: int, n: np.ndarray, c_a: np.ndarray, c_b: np.ndarray, c_ab: np.ndarray, same: np.ndarray
) -> np.ndarray:
    """Return the bits saved by fusing n adjacent pairs (a, b) in a parse of N tokens.

    With c the counts of a, b and ab, that is

        F = φ(N) − φ(N − n) + φ(c_ab + n) − φ(c_ab) + φ(c_a − n) − φ(c_a) + φ(c_b − n) − φ(c_b)

    Where a and b are the `same` token, it loses 2n.
    """
    if_same = phi(c_a - 2 * n * same) - phi(c_a)
    if_different = phi(c_a - n) - phi(c_a) + phi(c_b - n) - phi(c_b)
    parts = np.where(same, if_same, if_different)
    return phi(N) - phi(N - n) + phi(c_ab + n) - phi(c_ab) + parts


def _bits(counts: np.ndarray) -> float:
    return float(phi(counts.sum()) - phi(counts).sum())


def _tally(tokens: list[str], counts: np.ndarray) -> Counter[str]:
    used = zip(tokens, counts.tolist(), strict=True)
    return Counter({token: count for token, count in used if count})


def _pair_codes(parse: np.ndarray, n_tokens: int) -> np.ndarray:
    return parse[:-1].astype(np.int64) * n_tokens + parse[1:]


def _without_overlap(wanted: np.ndarray) -> np.ndarray:
    """Return the positions of the pairs that a pass from the left would fuse.

    They are every other one of each wanted run.
    """
    at = np.flatnonzero(wanted)
    run_start = np.maximum.accumulate(at * (np.diff(at, prepend=-2) > 1))
    return at[(at - run_start) % 2 == 0]


def _fuse(
    tokens: list[str], parse: np.ndarray, fusions: list[tuple[str, str, float]]
) -> Counter[str]:
    """Return the tokens' counts after the chosen pairs have been fused."""
    index = {token: k for k, token in enumerate(tokens)}
    pairs = _pair_codes(parse, len(tokens))
    chosen = [index[left] * len(tokens) + index[right] for left, right, _ in fusions]
    at = _without_overlap(np.isin(pairs, chosen))
    unfused = np.delete(parse, np.concatenate([at, at + 1]))
    counts = _tally(tokens, np.bincount(unfused, minlength=len(tokens)))
    for pair, n in zip(*np.unique(pairs[at], return_counts=True), strict=True):
        counts[tokens[pair // len(tokens)] + tokens[pair % len(tokens)]] += int(n)
    return counts


class _Letters:
    """A text as codes into its alphabet, to be parsed under one vocabulary after another."""

    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise InputError(
                f'the text must be one string, not {type(text).__name__}: use "".join(words)'
            )
        if not text:
            raise InputError("the text is empty")
        characters = np.frombuffer(text.encode("utf-32-le"), np.uint32)
        points, self.codes = np.unique(characters, return_inverse=True)
        self.alphabet = [chr(point) for point in points]

    def parse(self, counts: Counter[str]) -> tuple[list[str], np.ndarray, np.ndarray]:
        """Find the parse that minimises Σ log₂(N / c_w).

        Each occurrence of a token is an edge from its start to its end, so the best parse is a
        shortest path.

        Return the tokens, the parse as indices, and the new counts.
        """
        known = set(self.alphabet)
        longer = [token for token in counts if len(token) > 1 and known.issuperset(token)]
        tokens = self.alphabet + longer
        costs = np.log2(counts.total() / np.array([counts[token] or 0.5 for token in tokens]))
        starts, ends, which = self._occurrences(tokens)
        size = len(self.codes) + 1
        graph = csr_array((costs[which], (starts, ends)), shape=(size, size))
        _, previous = dijkstra(graph, indices=0, return_predecessors=True)

        on_path, back, end = bytearray(size), memoryview(previous), size - 1
        while end:
            on_path[end] = True
            end = back[end]
        used = np.flatnonzero(np.frombuffer(on_path, bool)[ends] & (previous[ends] == starts))
        order = np.argsort(starts[used], kind="stable")
        parse = which[used][order]
        return tokens, parse, np.bincount(parse, minlength=len(tokens))

    def _occurrences(self, tokens: list[str]) -> tuple[np.ndarray, ...]:
        """Return the start, end and token of every occurrence.

        A prefix tree is walked from all letters at once.
        """
        beginnings = (token[:k] for token in tokens for k in range(1, len(token)))
        # The tokens come first, so they keep their indices.
        prefixes = dict.fromkeys(itertools.chain(tokens, beginnings))
        node = {prefix: k for k, prefix in enumerate(prefixes)}
        longer = list(node)[len(self.alphabet) :]
        parents = np.array([node[prefix[:-1]] for prefix in longer], int)
        letters = np.array([node[prefix[-1]] for prefix in longer], int)
        # The last column stands for the end of the text. No branch leads to node 0, so 0 can mean
        # "none".
        children = csr_array(
            (np.arange(len(self.alphabet), len(node)), (parents, letters)),
            shape=(len(node), len(self.alphabet) + 1),
        )
        codes = np.append(self.codes, len(self.alphabet))

        found, starts, nodes, length = [], np.arange(len(self.codes), dtype=np.int32), self.codes, 1
        while len(starts):
            whole = nodes < len(tokens)
            found.append((starts[whole], starts[whole] + length, nodes[whole]))
            nodes = children[nodes, codes[starts + length]]
            starts, nodes, length = starts[nodes > 0], nodes[nodes > 0], length + 1
        return tuple(map(np.concatenate, zip(*found, strict=True)))
