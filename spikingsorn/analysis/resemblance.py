"""Measures of how much a raster at rest resembles evoked activity.

They are prepared once, and applied to every surrogate.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from spikingsorn.analysis.activity import correlations, standardized
from spikingsorn.analysis.assemblies import find_assemblies, mean_reactivation, reactivation
from spikingsorn.analysis.rasters import row_blocks
from spikingsorn.analysis.replay import nearest_states, unbroken_stretches
from spikingsorn.analysis.session import Session

# Matching costs the product of the two numbers of states. So each block of spontaneous states meets
# a sample of the evoked ones, drawn anew for each block: the cost is linear, and no part of either
# recording is preferred.
BLOCK_STATES = 2_048
REFERENCES = 2_000
FEWEST_REFERENCES = 50
SUBSETS = 40
SUBSET_UNITS = 10


class Scores(NamedTuple):
    """What one raster scores.

    `codes` and `distances` have an entry for each state that is not silent. `spread` is the
    standard deviation of the pairs' correlations.
    """

    divergence: float
    correlation: float
    spread: float
    transitions: float
    reactivation: np.ndarray
    codes: np.ndarray
    distances: np.ndarray


class Resemblance:
    """Call it on the session's raster at rest, or on a surrogate of it."""

    def __init__(self, session: Session, rng: np.random.Generator) -> None:
        evoked, self._epoch = session.evoked.raster, session.rest.epoch
        self._evoked, self._codes, self._labels = evoked, session.codes, len(session.alphabet)
        steps, units = len(session.rest.raster), evoked.shape[1]

        pools = [np.flatnonzero(session.codes == code) for code in range(self._labels)]
        quota = min(REFERENCES // self._labels, max(min(map(len, pools)), FEWEST_REFERENCES))
        self.references = sum(min(quota, len(pool)) for pool in pools)
        self._samples = [self._sample(pools, quota, rng) for _ in range(0, steps, BLOCK_STATES)]

        # Fewer units for a short recording, so that the patterns do not outnumber the steps.
        affordable = np.log2(min(steps, len(evoked)) / 4)
        self.subset_units = int(np.clip(affordable, 2, min(SUBSET_UNITS, units)))
        self.subsets = SUBSETS if self.subset_units < units else 1
        self._bits = np.zeros((units, self.subsets), dtype=np.float32)
        for column in self._bits.T:
            column[rng.permutation(units)[: self.subset_units]] = 2 ** np.arange(self.subset_units)
        self._patterns = self._pattern_shares(evoked)

        self.evoked_correlations = correlations(evoked)
        self.rest_correlations = correlations(session.rest.raster)
        varying = np.logical_and(
            self.evoked_correlations.diagonal(), self.rest_correlations.diagonal()
        )
        self.pairs = np.triu(np.outer(varying, varying), 1)
        self.assemblies = find_assemblies(evoked, rng)

        visits, joined = visits_of(session.codes, session.evoked.epoch)
        self.evoked_transitions = self.count_transitions(visits, joined)
        leaving = self.evoked_transitions.sum(axis=1, keepdims=True)
        self._probabilities = self.evoked_transitions / np.maximum(leaving, 1)

    def __call__(self, raster: np.ndarray) -> Scores:
        steps = np.flatnonzero(raster.any(axis=1))
        codes, distances = self._match(raster, steps)
        divergences = rel_entr(self._patterns, self._pattern_shares(raster)).sum(axis=1) / np.log(2)
        matrix = correlations(raster)
        by_pair = matrix[self.pairs]
        return Scores(
            divergence=float(divergences.mean()),
            correlation=_pearson(by_pair, self.evoked_correlations[self.pairs]),
            spread=float(by_pair.std()) if len(by_pair) else 0.0,
            transitions=self.score_visits(*self.visits(codes, steps)),
            reactivation=mean_reactivation(self.assemblies, matrix),
            codes=codes,
            distances=distances,
        )

    def courses(self, raster: np.ndarray, scores: Scores) -> np.ndarray:
        """Return what each step adds to the measures that rest on a mean over steps.

        The columns are the distance, the covariance of the two sets of correlations, the mean
        strength of the assemblies, and the strength of each.
        """
        distances = np.zeros(len(raster))
        distances[raster.any(axis=1)] = scores.distances - scores.distances.mean()

        contrast = np.zeros(self.pairs.shape)
        if self.pairs.any():
            evoked = self.evoked_correlations[self.pairs]
            contrast[self.pairs] = evoked - evoked.mean()
        likeness = np.concatenate(
            [np.einsum("su,su->s", z @ contrast, z) for z in standardized(raster)]
        )

        strengths = reactivation(self.assemblies, raster)
        mean_strength = strengths.sum(axis=1) / max(len(self.assemblies), 1)
        return np.column_stack([distances, likeness, mean_strength, strengths])

    def visits(self, codes: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return `visits_of` the labels `codes`, which were matched to `steps` of the rest."""
        return visits_of(codes, unbroken_stretches(steps, self._epoch))

    def count_transitions(self, visits: np.ndarray, joined: np.ndarray) -> np.ndarray:
        """Count the changes of label: from × to."""
        pairs = (visits[:-1] * self._labels + visits[1:])[joined]
        return np.bincount(pairs, minlength=self._labels**2).reshape(self._labels, -1)

    def score_visits(self, visits: np.ndarray, joined: np.ndarray) -> float:
        """Return the mean probability that the changes of label had in the stimulus.

        With two labels there is only one way to change, and so no order to find.
        """
        if self._labels < 3 or not self.evoked_transitions.any() or not joined.any():
            return np.nan
        return float(self.change_probabilities(visits, joined).mean())

    def change_probabilities(self, visits: np.ndarray, joined: np.ndarray) -> np.ndarray:
        """Return the probability that each change of label had in the stimulus."""
        return self._probabilities[visits[:-1], visits[1:]][joined]

    def _sample(self, pools: list[np.ndarray], quota: int, rng: np.random.Generator) -> np.ndarray:
        """Draw evoked steps in random order, so that a tie favours no label.

        A repeated state could never win.
        """
        drawn = [rng.choice(pool, min(quota, len(pool)), replace=False) for pool in pools]
        steps = rng.permutation(np.concatenate(drawn))
        packed = np.ascontiguousarray(np.packbits(self._evoked[steps], axis=1))
        _, first = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True)
        return steps[np.sort(first)]

    def _match(self, raster: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        codes, distances = [], []
        edges = np.arange(BLOCK_STATES, len(raster), BLOCK_STATES)
        blocks = np.split(steps, np.searchsorted(steps, edges))
        for block, sample in zip(blocks, self._samples, strict=True):
            if len(block):
                nearest, distance = nearest_states(raster[block], self._evoked[sample])
                codes.append(self._codes[sample[nearest]])
                distances.append(distance)
        return np.concatenate(codes), np.concatenate(distances)

    def _pattern_shares(self, raster: np.ndarray) -> np.ndarray:
        """Return subsets × patterns, with 1 added to every count."""
        patterns = 2**self.subset_units
        counts = np.ones(self.subsets * patterns)
        for rows in row_blocks(len(raster), 4 * max(self._bits.shape)):
            codes = (raster[rows].astype(np.float32) @ self._bits).astype(np.intp)
            codes += patterns * np.arange(self.subsets)
            counts += np.bincount(codes.ravel(), minlength=len(counts))
        return counts.reshape(self.subsets, patterns) / (len(raster) + patterns)


def visits_of(codes: np.ndarray, stretch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the label of each stay in one state, and which stays are joined.

    Each but the last is joined if it leads straight to the next.
    """
    arrivals = np.r_[True, (np.diff(codes) != 0) | (np.diff(stretch) != 0)]
    return codes[arrivals], np.diff(stretch[arrivals]) == 0


def _pearson(first: np.ndarray, second: np.ndarray) -> float:
    if len(first) < 3 or min(np.ptp(first), np.ptp(second)) < 1e-12:
        return np.nan
    return float(np.corrcoef(first, second)[0, 1])
