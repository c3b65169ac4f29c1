"""Replay as the order in which units fire, at whatever speed.

The method follows Foster and Wilson (2006), and Diba and Buzsáki (2007).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from spikingsorn.analysis.activity import population_activity
from spikingsorn.analysis.epochs import as_epochs, as_intervals, epoch_of, epoch_of_steps, runs
from spikingsorn.analysis.progress import with_progress
from spikingsorn.analysis.rasters import Seed, UndefinedError, as_columns, as_labels, as_spikes
from spikingsorn.analysis.surrogates import against_null
from spikingsorn.errors import InputError, whole_number

FEWEST_UNITS = 5
FEWEST_SPIKES = 5
# ρ √(n − 1) is about standard normal for n units in random order.
ORDERED = 1.96


@dataclass(frozen=True)
class RankOrder:
    """The result of `rank_order_replay`.

    correlations: Spearman's ρ, events × templates. It is NaN where fewer than five of a template's
        units fire.
    table: the share of events in "forward" and in "reverse" order, with the columns of
        `compare_activity`.
    draws: those shares for each shuffle of the templates.
    """

    correlations: pd.DataFrame
    table: pd.DataFrame
    draws: pd.DataFrame


def latency_templates(times: Any, units: ArrayLike, trials: Any, labels: ArrayLike) -> pd.DataFrame:
    """Return when each unit fires in the trials of each label: labels × units.

    Time runs from 0 at a trial's start to 1 at its stop. `trials` are rows of start and stop, with
    one of `labels` each. An entry is the mean over the unit's spikes. It is NaN for a unit with
    fewer than five, or whose spikes are not told from evenly spread ones by mean or variance.
    """
    times, units, seconds = as_spikes(times, units)
    spans = as_intervals(trials, seconds, "the trials")
    codes, names = pd.factorize(as_labels(labels, len(spans)))
    order = np.argsort(spans[:, 0])
    spans, codes = spans[order], codes[order]
    units, trial = as_columns(units), epoch_of(times, spans)
    size = int(units.max(initial=0)) + 1

    times, units, trial = times[trial >= 0], units[trial >= 0], trial[trial >= 0]
    starts, stops = spans[trial].T
    offsets = (times - starts) / (stops - starts) - 0.5
    cells = codes[trial] * size + units
    number = np.bincount(cells, minlength=len(names) * size)
    mean = np.bincount(cells, offsets, len(number)) / np.maximum(number, 1)
    square = np.bincount(cells, offsets**2, len(number)) / np.maximum(number, 1)
    # Evenly spread offsets have the variance 1/12, and their squares have the variance 1/180.
    off_centre = np.abs(mean) * np.sqrt(12 * number) > 2
    central = (1 / 12 - square) * np.sqrt(180 * number) > 2
    timed = (number >= FEWEST_SPIKES) & (off_centre | central)
    latencies = np.where(timed, np.round(mean + 0.5, 9), np.nan)
    return pd.DataFrame(latencies.reshape(-1, size), index=names)


def population_events(raster: Any, epochs: Any = None, deviations: float = 2) -> np.ndarray:
    """Return the start and stop, in steps, of each burst of a steps × units raster.

    A burst is a run of steps in one epoch with more activity than the mean, whose peak is more than
    `deviations` standard deviations above it.
    """
    activity = population_activity(raster)
    epoch = epoch_of_steps(len(activity), epochs)
    mean, deviation = activity[epoch >= 0].mean(), activity[epoch >= 0].std()
    raised = np.where(activity > mean, epoch, -1)
    spans = runs(raised)
    starts = spans[:, 0]
    peaks = np.maximum.reduceat(activity, starts)
    high = (raised[starts] >= 0) & (peaks > mean + deviations * deviation + 1e-12)
    return spans[high]


def rank_order_replay(
    times: Any,
    units: ArrayLike,
    events: Any,
    templates: Any,
    surrogates: int = 199,
    seed: Seed = 0,
    *,
    progress: bool = True,
) -> RankOrder:
    """Test whether units fire during `events` in the order of one of the `templates`.

    `events` are rows of start and stop. `templates` is templates × units, with a latency for each
    unit that belongs and NaN for the others. In an event, a unit's place is its median spike time.
    An event of n units is forward if ρ √(n − 1) > 1.96 for some template, and reverse if it is
    below −1.96. The null shuffles the templates' units, alike for all events. It leaves the spikes
    as they are, so bursts, dwell times and a stereotyped order of the events' own cannot pass for
    replay.
    """
    times, units, seconds = as_spikes(times, units)
    surrogates = whole_number(surrogates, "the number of surrogates", 1)
    if np.ndim(templates) != 2:
        raise InputError(
            f"the templates must be templates × units, but their shape is {np.shape(templates)}"
        )
    templates = pd.DataFrame(templates)
    if not len(events):
        raise UndefinedError("there are no events to test for replay")
    events = as_epochs(events, seconds, "the events")
    units, size = as_columns(units), templates.shape[1]

    spikes = pd.DataFrame({"event": epoch_of(times, events), "unit": units, "time": times})
    medians = spikes[spikes.event >= 0].groupby(["event", "unit"]).time.median().unstack()
    medians = medians.reindex(index=range(len(events)), columns=range(size)).to_numpy(dtype=float)
    orders = [_EventOrder(medians, latencies) for latencies in templates.to_numpy(dtype=float)]

    correlations = np.full((len(events), len(orders)), np.nan)
    for column, order in zip(correlations.T, orders, strict=True):
        column[order.events] = order.correlate(np.arange(size))
    tested = np.isfinite(correlations).any(axis=1).sum()
    if not tested:
        raise UndefinedError(f"no event orders {FEWEST_UNITS} units of a template")

    def shares(shuffle: np.ndarray) -> np.ndarray:
        found = np.zeros((2, len(events)), dtype=bool)
        for order in orders:
            scores = order.correlate(shuffle) * np.sqrt(order.sizes - 1)
            found[:, order.events] |= [scores > ORDERED, scores < -ORDERED]
        return found.sum(axis=1) / tested

    rng = np.random.default_rng(seed)
    shuffles = with_progress(range(surrogates), surrogates, "Templates", progress)
    shuffled = [shares(rng.permutation(size)) for _ in shuffles]
    draws = pd.DataFrame(shuffled, columns=["forward", "reverse"])
    values = shares(np.arange(size))
    rows = [
        against_null(value, draws[name].to_numpy())
        for name, value in zip(draws, values, strict=True)
    ]
    return RankOrder(
        pd.DataFrame(correlations, columns=templates.index),
        pd.DataFrame(rows, index=draws.columns),
        draws,
    )


class _EventOrder:
    """The ranks of one template's units in every event, to correlate with any shuffle of it."""

    def __init__(self, medians: np.ndarray, latencies: np.ndarray) -> None:
        self.members = np.flatnonzero(np.isfinite(latencies))
        self.latencies = latencies[self.members]
        fired = np.isfinite(medians[:, self.members])
        self.events = np.flatnonzero(fired.sum(axis=1) >= FEWEST_UNITS)
        self.fired = fired[self.events].astype(np.float32)
        self.sizes = self.fired.sum(axis=1)
        # Units that did not fire are ranked last, and then masked.
        times = np.nan_to_num(medians[np.ix_(self.events, self.members)], nan=np.inf)
        ranks = rankdata(times, axis=1)
        self.ranks = (ranks - (self.sizes[:, None] + 1) / 2) * self.fired
        self.lengths = np.linalg.norm(self.ranks, axis=1)

    def correlate(self, shuffle: np.ndarray) -> np.ndarray:
        """Return each event's ρ after the members have exchanged latencies.

        `shuffle`, a permutation of all units, says how.
        """
        latencies = self.latencies[np.argsort(shuffle[self.members])]
        # A unit's rank about the mean is half of those that precede it, less half of those that
        # follow.
        precedes = np.sign(latencies - latencies[:, None]).astype(np.float32) / 2
        expected = (self.fired @ precedes * self.fired).astype(float)
        scale = self.lengths * np.linalg.norm(expected, axis=1)
        products = np.einsum("eu,eu->e", self.ranks, expected)
        return np.divide(products, scale, out=np.full(len(scale), np.nan), where=scale > 0)
