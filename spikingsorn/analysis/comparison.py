"""Spontaneous against evoked activity: every measure with its null distribution and its p-value."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from spikingsorn.analysis.epochs import runs
from spikingsorn.analysis.persistence import correlation_time, residual_times, widened
from spikingsorn.analysis.progress import with_progress
from spikingsorn.analysis.rank_order import (
    RankOrder,
    latency_templates,
    population_events,
    rank_order_replay,
)
from spikingsorn.analysis.rasters import Seed, UndefinedError
from spikingsorn.analysis.resemblance import Resemblance, Scores
from spikingsorn.analysis.session import Session, make_session
from spikingsorn.analysis.surrogates import (
    Tested,
    against_null,
    surrogate_rasters,
    surrogate_visits,
)
from spikingsorn.analysis.variability import fano_change
from spikingsorn.errors import whole_number

LEVEL = 0.05
MAX_SURROGATES = 100_000
# So many surrogates are followed step by step, to tell a unit's bursts from a shared gain.
FOLLOWED_SURROGATES = 4


class Measure(NamedTuple):
    """A measure's name for a reader, and its direction.

    `sign` is 1 if high values speak against the null, else -1.
    """

    title: str
    sign: int


MEASURES = {
    "distance": Measure("Distance to the nearest evoked state", -1),
    "divergence": Measure("Divergence of patterns (bits)", -1),
    "correlations": Measure("Likeness of correlations", 1),
    "transitions": Measure("Probability of the transitions", 1),
    "reactivation": Measure("Reactivation of assemblies", 1),
    "forward": Measure("Share of bursts in forward order", 1),
    "reverse": Measure("Share of bursts in reverse order", 1),
    "fano": Measure("Change of the Fano factor at onset", -1),
}
STATE_MEASURES = ["distance", "divergence", "correlations"]


@dataclass(frozen=True)
class Comparison:
    """All that a page shows.

    table: the result of `compare_activity`.
    draws: the surrogates' values, widened for persistence, for each measure that is defined.
    assemblies: a row like those of `table` for each assembly, with `q`, its false discovery rate.
    scores: those of the data.
    surrogate_scores: those of one surrogate.
    """

    session: Session
    resemblance: Resemblance
    null: str
    table: pd.DataFrame
    draws: dict[str, np.ndarray]
    assemblies: pd.DataFrame
    scores: Scores
    surrogate_scores: Scores


def compare_activity(
    spontaneous: Any,
    evoked: Any,
    labels: Any = None,
    surrogates: int = 199,
    seed: Seed = 0,
    *,
    rest_epochs: Any = None,
    bin_width: Any = None,
    null: str = "coupling",
    progress: bool = True,
) -> pd.DataFrame:
    """Test whether spontaneous activity resembles evoked activity beyond rates and shared gain.

    Each activity is a steps × units raster, a recording of ours, Neo spike trains, a pynapple
    `TsGroup` or `SpikeData`; one session may be passed as both. Spike times need a `bin_width`.
    `labels` has one entry per evoked step, with "" for no stimulus, or is a table of start, stop
    and label; a recording brings its own. Only time in the trials and in `rest_epochs` (by default
    all that was recorded) is used. `null` is one of those of `surrogate_rasters`.

    The result has a row per measure, and the columns value, null (the surrogates' mean), low and
    high (their 95% range) and p (one-sided). A measure that the data do not define has NaN.
    The surrogates do not keep a unit's bursts, so their range is widened to allow for those.

    distance: the mean Hamming distance from a spontaneous state to the nearest evoked one.
    divergence: D(evoked‖spontaneous) in bits, averaged over random subsets of units.
    correlations: Pearson's coefficient between the two sets of pairwise correlations.
    transitions: the mean probability that the changes of label at rest had in the stimulus.
    reactivation: the mean strength at rest of the evoked assemblies.
    forward, reverse: the share of bursts at rest whose units fire in a stimulus's order, or against
        it.
    fano: the mean-matched Fano factor after the trials' onsets, less that before them.
    """
    session = make_session(spontaneous, evoked, labels, rest_epochs, bin_width)
    return compare_session(session, surrogates, seed, null, progress).table


def resembles(table: pd.DataFrame) -> bool:
    """Whether distance, divergence and correlations all have p ≤ 0.05.

    `table` is a result of `compare_activity`. One measure alone is weak evidence: in a long
    recording, any fixed wiring brings the nearest state a little closer.
    """
    return bool((table.p[STATE_MEASURES] <= LEVEL).all())


def compare_session(
    session: Session, surrogates: int, seed: Seed, null: str, progress: bool
) -> Comparison:
    """Do the work of `compare_activity`, and keep what a page needs."""
    surrogates = whole_number(surrogates, "the number of surrogates", 1, MAX_SURROGATES)
    if not (seed is None or isinstance(seed, np.random.Generator)):
        seed = whole_number(seed, "the seed")
    measure_rng, raster_rng, visit_rng, order_rng, fano_rng = np.random.default_rng(seed).spawn(5)
    rest = session.rest
    rasters = surrogate_rasters(rest.raster, surrogates, raster_rng, null=null, epochs=rest.epochs)
    resemblance = Resemblance(session, measure_rng)
    scores = resemblance(rest.raster)
    shown = with_progress(rasters, surrogates, "Surrogates", progress)
    draws, assembly_draws, surrogate_scores = _raster_nulls(resemblance, rest.raster, scores, shown)
    values = summarize(scores)

    if not np.isnan(scores.transitions):
        visits, joined = resemblance.visits(scores.codes, np.flatnonzero(rest.raster.any(axis=1)))
        walks = surrogate_visits(visits, joined, surrogates, visit_rng)
        orders = with_progress(walks, surrogates, "Orders", progress)
        reordered = np.array([resemblance.score_visits(order, joined) for order in orders])
        # A burst holds the states between the same few labels, so the same changes recur.
        time = correlation_time(resemblance.change_probabilities(visits, joined))
        reordered, traded = widened(reordered, time), widened(draws["transitions"], time)
        draws["transitions"] = _stricter(scores.transitions, reordered, traded)
    with suppress(UndefinedError):
        replay = _rank_order(session, surrogates, order_rng, progress)
        values |= replay.table.value.to_dict()
        draws |= {name: column.to_numpy() for name, column in replay.draws.items()}
    if session.onsets is not None:
        with suppress(UndefinedError):
            values["fano"], draws["fano"] = fano_change(session.onsets, surrogates, fano_rng)

    tested = {name: against_null(values[name], draws[name], MEASURES[name].sign) for name in values}
    table = pd.DataFrame(list(tested.values()), index=list(tested))
    table = table.reindex(pd.Index(MEASURES, name="measure"))
    draws = {name: draws[name] for name in table.index[table.p.notna()]}

    each = map(against_null, scores.reactivation, assembly_draws, strict=True)
    assemblies = pd.DataFrame(list(each), columns=Tested._fields, dtype=float)
    assemblies["q"] = false_discovery_control(assemblies.p) if len(assemblies) else []
    return Comparison(
        session, resemblance, null, table, draws, assemblies, scores, surrogate_scores
    )


def summarize(scores: Scores) -> dict[str, float]:
    """Return one number for each measure that a raster alone decides."""
    return {
        "distance": float(scores.distances.mean()),
        "divergence": scores.divergence,
        "correlations": scores.correlation,
        "transitions": scores.transitions,
        "reactivation": float(scores.reactivation.mean()) if len(scores.reactivation) else np.nan,
    }


def _raster_nulls(
    resemblance: Resemblance, raster: np.ndarray, scores: Scores, surrogates: Iterable[np.ndarray]
) -> tuple[dict[str, np.ndarray], list[np.ndarray], Scores]:
    """Return the null of each measure, that of each assembly, and the last surrogate's scores.

    `scores` are those of `raster`. The nulls are widened for the persistence of its activity.
    """
    course = resemblance.courses(raster, scores)
    summed_courses = np.zeros_like(course)
    rows, strengths, spreads = [], [], []
    for surrogate in surrogates:
        own = resemblance(surrogate)
        rows.append(summarize(own))
        strengths.append(own.reactivation)
        spreads.append(own.spread)
        if len(rows) <= FOLLOWED_SURROGATES:
            summed_courses += resemblance.courses(surrogate, own)
    followed = min(len(rows), FOLLOWED_SURROGATES)
    times = residual_times(course, summed_courses / followed, followed)
    distance_time, likeness_time, reactivation_time, *assembly_times = times
    # Pearson's coefficient divides by the spread, which persistence has raised already.
    if scores.spread:
        likeness_time *= (np.mean(spreads) / scores.spread) ** 2

    draws = {name: column.to_numpy() for name, column in pd.DataFrame(rows).items()}
    draws["distance"] = widened(draws["distance"], distance_time)
    draws["correlations"] = widened(draws["correlations"], likeness_time)
    draws["reactivation"] = widened(draws["reactivation"], reactivation_time)
    assembly_draws = map(widened, np.transpose(strengths), assembly_times, strict=True)
    return draws, list(assembly_draws), own


def _stricter(value: float, reordered: np.ndarray, traded: np.ndarray) -> np.ndarray:
    """Return the null of the transitions that is harder to beat.

    Reordering the visits keeps their dwell times, but not the course of a shared gain, which
    favours some labels when it is high and others when it is low. The surrogate rasters keep that
    course.
    """
    by_order, by_raster = against_null(value, reordered), against_null(value, traded)
    return traded if by_raster.p > by_order.p else reordered


def _rank_order(
    session: Session, surrogates: int, rng: np.random.Generator, progress: bool
) -> RankOrder:
    rest, evoked = session.rest, session.evoked
    trials = runs(session.trial)
    labels = session.codes[trials[:, 0]]
    templates = latency_templates(evoked.positions, evoked.units, trials, labels)
    events = population_events(rest.raster, rest.epochs)
    return rank_order_replay(
        rest.positions, rest.units, events, templates, surrogates, rng, progress=progress
    )
