"""Surrogate data for null distributions, and the p-value that they give.

The states of one Markov chain are not independent, and a p-value from them is too small. So every
chain here first walks from the data to a hub, and each surrogate is a walk of its own from that
hub. The steps are reversible, which makes data and surrogates exchangeable under the null however
slowly the chain mixes (Besag and Clifford 1989).
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from spikingsorn.analysis.epochs import epoch_of_steps, runs
from spikingsorn.analysis.rasters import Seed, as_raster, shuffle_in_time
from spikingsorn.errors import unknown, whole_number

NULLS = ("coupling", "marginals", "shuffle")

# Spikes move only within a period of about this many steps, so that the surrogates drift as the
# data do.
PERIOD = 2_000
# A round leaves a pair of units a quarter of their shared spikes, if rates are equal.
TRADING_ROUNDS = 8
VISIT_WINDOW = 200
VISIT_ROUNDS = 30


class Tested(NamedTuple):
    """A value, the mean and 95% range of its null distribution, and the one-sided p-value."""

    value: float
    null: float
    low: float
    high: float
    p: float


def against_null(value: float, null: np.ndarray, sign: int = 1) -> Tested:
    """Hold `value` against the values of surrogates.

    `sign` is 1 if high values speak against the null, else -1.
    """
    if np.isnan(value) or np.isnan(null).all():
        return Tested(value, np.nan, np.nan, np.nan, np.nan)
    # Ties, and surrogates on which the measure is undefined, count for the null.
    beaten = sign * (value - null) > 1e-9 * abs(value) + 1e-12
    low, high = np.nanquantile(null, [0.025, 0.975])
    p = (1 + np.sum(~beaten)) / (1 + len(null))
    return Tested(value, float(np.nanmean(null)), low, high, p)


def surrogate_rasters(
    raster: Any, number: int, seed: Seed = 0, *, null: str = "coupling", epochs: Any = None
) -> Iterator[np.ndarray]:
    """Return an iterator over `number` surrogates of a steps × units raster.

    Steps outside `epochs` stay as they are.

    "marginals" keeps each unit's rate and each step's population count (Okun et al. 2012).
    "coupling" keeps them too, and also each unit's rate at each population count. A unit that
    saturates, or follows the population more closely than others do, is structure to the first null
    and none to the second. Both keep the rates within every period of about 2,000 steps. "shuffle"
    keeps only each unit's overall rate.
    """
    raster, number = as_raster(raster), whole_number(number, "the number of surrogates", 1)
    if null not in NULLS:
        raise unknown("null", null, NULLS)
    epoch = epoch_of_steps(len(raster), epochs)
    return _surrogates(raster, number, np.random.default_rng(seed), null, epoch)


def _surrogates(
    raster: np.ndarray, number: int, rng: np.random.Generator, null: str, epoch: np.ndarray
) -> Iterator[np.ndarray]:
    known = np.flatnonzero(epoch >= 0)
    hubs = []
    for first, stop in [] if null == "shuffle" else pairwise(_period_edges(epoch[known])):
        steps = known[first:stop]
        if null == "coupling":
            strata = raster[steps].sum(axis=1)
        else:
            strata = np.zeros(len(steps), dtype=np.intp)
        order = np.argsort(strata, kind="stable")
        steps, strata = steps[order], strata[order]
        hubs.append((steps, strata, _trade(raster[steps].T, strata, rng)))
    for _ in range(number):
        surrogate = raster.copy()
        if null == "shuffle":
            surrogate[known] = shuffle_in_time(raster[known], rng)
        for steps, strata, hub in hubs:
            surrogate[steps] = _trade(hub, strata, rng).T
        yield surrogate


def _period_edges(epoch: np.ndarray) -> list[int]:
    """Cut long epochs into periods, and gather short ones."""
    edges = [0]
    for _, stop in runs(epoch):
        length = stop - edges[-1]
        if length >= PERIOD / 4 or stop == len(epoch):
            periods = math.ceil(length / PERIOD)
            cuts = np.linspace(edges[-1], stop, periods + 1)[1:]
            edges += cuts.round().astype(int).tolist()
    return edges


def _trade(by_unit: np.ndarray, strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return units × steps after rounds of the curveball algorithm (Strona et al. 2014).

    It works within strata, which must be sorted. The units are paired. Among a stratum's steps in
    which just one of a pair fires, it is drawn anew which one.
    """
    by_unit = np.array(by_unit, order="C")
    pairs = len(by_unit) // 2
    groups = (np.arange(pairs)[:, None] * (strata[-1] + 1) + strata).ravel() << 32
    for _ in range(TRADING_ROUNDS):
        first, second = rng.permutation(len(by_unit))[: 2 * pairs].reshape(2, pairs)
        one, other = by_unit[first], by_unit[second]
        differ = one ^ other
        cells = np.flatnonzero(differ)
        # One sort shuffles every group: a key is the group, then a random number, then the bit to
        # be moved.
        lots = rng.integers(2**31, size=len(cells), dtype=np.uint32)
        keys = groups[cells] | (lots << 1) | one.ravel()[cells]
        keys.sort()
        one.ravel()[cells] = keys & 1
        by_unit[first], by_unit[second] = one, one ^ differ
    return by_unit


def surrogate_visits(
    visits: np.ndarray, joined: np.ndarray, number: int, seed: Seed = 0
) -> Iterator[np.ndarray]:
    """Yield reorderings of `visits`, the labels of successive stays in one state.

    `joined` says whether each visit but the last leads straight to the next. No two such neighbours
    get the same label, so no stays merge and every state keeps its dwell times. Visits move only
    among their 200 nearest.
    """
    rng = np.random.default_rng(seed)
    # The steps are of two kinds, so the walk to the hub takes them in reverse.
    adjacent = [True, False, False] * VISIT_ROUNDS
    hub = _reorder(visits, joined, adjacent[::-1], rng)
    for _ in range(number):
        yield _reorder(hub, joined, adjacent, rng)


def _reorder(
    visits: np.ndarray, joined: np.ndarray, adjacent: list[bool], rng: np.random.Generator
) -> np.ndarray:
    """Exchange visits that are far apart, and neighbours too.

    Both are needed, since in ABCABC no distant exchange is allowed.
    """
    visits = visits.copy()
    for neighbours in adjacent:
        # Every third place, so that no exchange touches the surroundings of another.
        places = np.arange(rng.integers(3), len(visits) - neighbours, 3)
        if neighbours:
            first, second = places, places + 1
        else:
            places = places[np.argsort(places // VISIT_WINDOW + rng.random(len(places)))]
            first, second = places[:-1:2], places[1::2]
        proposal = visits.copy()
        proposal[first], proposal[second] = visits[second], visits[first]
        merged = np.r_[False, (proposal[1:] == proposal[:-1]) & joined, False]
        spoilt = merged[:-1] | merged[1:]
        tried = rng.random(len(first)) < 0.9  # not all, or the walk could be periodic
        allowed = tried & ~(spoilt[first] | spoilt[second])
        first, second = first[allowed], second[allowed]
        visits[first], visits[second] = proposal[first], proposal[second]
    return visits
