"""An HTML page that compares spontaneous with evoked activity, whatever their source."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from spikingsorn import analysis
from spikingsorn.analysis.rasters import as_labels
from spikingsorn.errors import InputError
from spikingsorn.plots import activity
from spikingsorn.plots.canvas import COLORS, GREY, literal, panels, style
from spikingsorn.plots.page import Section, format_numbers, write_page

MAX_LABELS = 200
# Matching costs the product of the two numbers of states, so each is capped.
_MATCHED = 20_000
_PATTERN_UNITS = 16
_SHOWN_STEPS = 200


def write_comparison(
    path: str | Path, spontaneous: ArrayLike, evoked: ArrayLike, labels: ArrayLike, seed: int = 0
) -> pd.DataFrame:
    """Analyse two rasters (steps × units) and write the page; return its table of measures.

    `labels` names the stimulus of each evoked step. Steps labelled "" had none, and are left out.
    """
    spontaneous = analysis.as_raster(spontaneous, "the spontaneous raster")
    evoked = analysis.as_raster(evoked, "the evoked raster")
    labels = as_labels(labels, len(evoked)).astype(str)
    evoked, labels = evoked[labels != ""], labels[labels != ""]
    names = list(pd.unique(labels))
    if not 1 <= len(names) <= MAX_LABELS:
        raise InputError(f"the evoked steps must have 1 to {MAX_LABELS} different labels, not {len(names)}")

    rng = np.random.default_rng(seed)
    kept = analysis.balanced(labels, most=_MATCHED // len(names))
    recent = spontaneous[-_MATCHED:]
    match = analysis.match_states(recent, evoked[kept], labels[kept], rng)
    control = analysis.match_states(analysis.shuffle_in_time(recent, rng), evoked[kept], labels[kept], rng)

    # Fewer units for a short recording, so that the patterns do not outnumber the steps.
    steps = min(len(evoked), len(spontaneous))
    units = rng.permutation(evoked.shape[1])[: int(np.clip(np.log2(steps / 4), 1, _PATTERN_UNITS))]
    seen, imagined = evoked[-steps:, units], spontaneous[-steps:, units]
    measures = pd.DataFrame(
        [
            ("Distance to the nearest evoked state", match.distances.mean(), control.distances.mean()),
            ("Distance ratio", *(analysis.or_nan(getattr, one, "distance_ratio") for one in (match, control))),
            (
                f"KL divergence of {len(units)} units (bits)",
                analysis.pattern_divergence(seen, imagined),
                analysis.pattern_divergence(seen, analysis.shuffle_in_time(imagined, rng)),
            ),
        ],
        columns=["Measure", "Spontaneous", "Shuffled in time"],
    )

    method = [
        f"{len(match.steps):,} spontaneous states that are not silent, from the last {len(recent):,} steps, were each "
        f"given the label of the nearest evoked state by Hamming distance. The last {len(kept) // len(names):,} evoked "
        "states of each label served as references.",
        "The distance ratio divides that distance by the one after shuffling the units within each state: 0 is exact "
        "replay and 1 is no resemblance. Shuffling each unit's spikes in time keeps only the rates, so spontaneous "
        "activity resembles evoked activity beyond its rates only where it scores lower than that control. The "
        f"divergence D(evoked‖spontaneous) uses randomly chosen units and {steps:,} steps of each raster.",
    ]
    with style():
        sections = [
            Section(
                "Resemblance",
                text=method,
                table=format_numbers(measures),
                figures=[_matches(match, control, labels, names)],
            ),
            Section(
                "Activity",
                table=format_numbers(_statistics(spontaneous, evoked)),
                figures=[_activity(spontaneous, evoked)],
            ),
        ]
    write_page(path, "Spontaneous and evoked activity", sections)
    return measures


def _statistics(spontaneous: np.ndarray, evoked: np.ndarray) -> pd.DataFrame:
    functions = {
        "Steps": len,
        "Mean rate": np.mean,
        "Mean correlation": analysis.mean_correlation,
        "CV of the intervals": analysis.interval_cv,
    }
    rows = [
        (name, analysis.or_nan(function, spontaneous), analysis.or_nan(function, evoked))  # type: ignore[arg-type]
        for name, function in functions.items()
    ]
    return pd.DataFrame(rows, columns=["Measure", "Spontaneous", "Evoked"])


def _matches(match: analysis.Match, control: analysis.Match, labels: np.ndarray, names: list[str]) -> Figure:
    figure, axes = panels("abc", size=(9.6, 2.9))
    distances = {
        "Spontaneous": (match.distances, COLORS[0]),
        "Shuffled in time": (control.distances, COLORS[1]),
        "Units shuffled": (match.shuffled_distances, GREY),
    }
    edges = np.arange(max(values.max() for values, _ in distances.values()) + 2) - 0.5
    for name, (values, color) in distances.items():
        axes["a"].hist(values, edges, density=True, histtype="step", linewidth=1.4, color=color, label=name)
    axes["a"].set(xlabel="Distance to the nearest evoked state", ylabel="Share of states", ymargin=0.4)
    axes["a"].legend()

    series = {
        "Shown": (labels, GREY),
        "Spontaneous": (match.labels, COLORS[0]),
        "Shuffled": (control.labels, COLORS[1]),
    }
    for offset, (name, (values, color)) in enumerate(series.items(), start=-1):
        shares = pd.Series(values).value_counts(normalize=True).reindex(names, fill_value=0)
        axes["b"].bar(np.arange(len(names)) + 0.27 * offset, shares, 0.27, color=color, label=name)
    if len(names) <= 40:
        axes["b"].set_xticks(range(len(names)), map(literal, names), rotation=90 * (len("".join(names)) > 30))
    axes["b"].set(xlabel="Label", ylabel="Share of states", ymargin=0.4)
    axes["b"].legend()

    activity.transitions(axes["c"], analysis.transition_counts(match.labels, names), names)
    axes["c"].set_title("Spontaneous transitions")
    return figure


def _activity(spontaneous: np.ndarray, evoked: np.ndarray) -> Figure:
    figure, axes = panels("abc", size=(9.6, 2.9))
    for letter, name, states in (("a", "Spontaneous", spontaneous), ("b", "Evoked", evoked)):
        activity.raster(axes[letter], states[-_SHOWN_STEPS:], max(len(states) - _SHOWN_STEPS, 0)).set_title(name)
    axes["c"].axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    axes["c"].plot(analysis.firing_rates(evoked), analysis.firing_rates(spontaneous), ".")
    axes["c"].set(xlabel="Evoked rate", ylabel="Spontaneous rate", title="Each unit's rate")
    return figure
