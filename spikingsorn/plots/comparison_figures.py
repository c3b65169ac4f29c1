"""The figures of the page that compares spontaneous with evoked activity."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font

from spikingsorn.analysis import firing_rates
from spikingsorn.analysis.binning import Binned
from spikingsorn.analysis.comparison import LEVEL, MEASURES, Comparison
from spikingsorn.analysis.session import Session
from spikingsorn.plots import activity
from spikingsorn.plots.canvas import COLORS, GREY, literal, panels

WIDTH = 9.6
DATA, NULL = COLORS[0], "#BBBBBB"
SHOWN_STEPS = 200
SHOWN_PAIRS = 5_000
SHOWN_NAMES = 40


def nulls(comparison: Comparison) -> Figure:
    """Draw each measure's value on the histogram of its surrogates."""
    letters = "abcdefgh"[: len(comparison.draws)]
    rows = [letters[first : first + 3].ljust(3, ".") for first in range(0, len(letters), 3)]
    size = (WIDTH, 0.3 + 2.2 * len(rows))
    figure, axes = panels(";".join(rows), size=size, gridspec_kw={"hspace": 0.12})
    for letter, (name, draws) in zip(letters, comparison.draws.items(), strict=True):
        ax, row, measure = axes[letter], comparison.table.loc[name], MEASURES[name]
        draws = draws[np.isfinite(draws)]
        low, high = min(draws.min(), row.value), max(draws.max(), row.value)
        span = max(high - low, 1e-6 * abs(high)) or 1
        limits = (low - span / 20, high + span / 20)
        ax.hist(draws, 40, range=limits, color=NULL, label="Surrogates")
        ax.axvline(row.value, color=DATA, linewidth=2, label="Your data")
        ax.set(xlabel=measure.title, ylabel="Surrogates")
        direction = "higher" if measure.sign > 0 else "lower"
        weight = "bold" if row.p <= LEVEL else "normal"
        ax.set_title(f"Is it {direction}?  p = {row.p:.3f}", fontweight=weight)
        ax.locator_params(axis="x", nbins=4)
        ax.ticklabel_format(axis="x", useOffset=False)
    figure.legend(*axes["a"].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


def states(comparison: Comparison) -> Figure:
    """Draw the distances, the labels and the transitions of the states at rest."""
    figure, axes = panels("abc", size=(WIDTH, 3))
    session, measures = comparison.session, comparison.resemblance
    names = session.alphabet
    series = (
        ("Rest", comparison.scores, DATA),
        ("One surrogate", comparison.surrogate_scores, NULL),
    )
    size = max(scores.distances.max() for _, scores, _ in series) + 1
    for offset, (name, scores, color) in zip((-0.2, 0.2), series, strict=True):
        for letter, values, places in (
            ("a", scores.distances, size),
            ("b", scores.codes, len(names)),
        ):
            shares = np.bincount(values, minlength=places) / len(values)
            axes[letter].bar(np.arange(places) + offset, shares, 0.4, color=color, label=name)
    axes["a"].set(
        xlabel="Distance to the nearest evoked state", ylabel="Share of states", ymargin=0.3
    )
    axes["a"].locator_params(axis="x", integer=True)
    axes["a"].legend()
    axes["b"].set(xlabel="Label of the nearest evoked state", ylabel="Share of states")
    short = _drawable(names)
    _name_ticks(axes["b"], short)

    steps = np.flatnonzero(session.rest.raster.any(axis=1))
    counts = measures.count_transitions(*measures.visits(comparison.scores.codes, steps))
    activity.transitions(axes["c"], counts, short).set_title("Changes of label at rest")
    if len("".join(short)) > 20:
        axes["c"].tick_params(axis="x", rotation=90)
    return figure


def assemblies(comparison: Comparison) -> Figure:
    """Draw the assemblies' weights, and each one's strength at rest on its null."""
    weights, table = comparison.resemblance.assemblies, comparison.assemblies
    figure, axes = panels("aab", size=(WIDTH, min(1.8 + 0.2 * len(weights), 6)))
    numbers, limit = np.arange(len(weights)), np.abs(weights).max()
    look = {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit, "interpolation": "nearest"}
    activity.matrix(axes["a"], weights, "", [str(number + 1) for number in numbers], **look)
    _name_ticks(axes["a"], _drawable(comparison.session.names))
    axes["a"].set(xlabel="Unit", ylabel="Assembly", title="Weights")
    axes["b"].sharey(axes["a"])
    axes["b"].hlines(numbers, table.low, table.high, color=NULL, linewidth=6)
    axes["b"].plot(table.null, numbers, "|", color=GREY, markersize=8, label="Surrogates")
    axes["b"].plot(table.value, numbers, "o", color=DATA, label="Your data")
    axes["b"].set(xlabel="Mean strength at rest")
    axes["b"].legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return figure


def overview(comparison: Comparison) -> Figure:
    """Draw a piece of each raster, the activity over time, and rest against trials.

    They are compared unit by unit, and pair by pair.
    """
    figure, axes = panels("aaabbb;ccddee", size=(WIDTH, 5.4), gridspec_kw={"hspace": 0.1})
    session = comparison.session
    _draw_first_bins(axes["a"], session.rest, "Rest", session.names)
    _draw_first_bins(axes["b"], session.evoked, "Trials", session.names)
    _draw_course(axes["c"], session)

    _draw_against(axes["d"], firing_rates(session.evoked.raster), firing_rates(session.rest.raster))
    axes["d"].set_title("Each unit's share of active bins")
    measures = comparison.resemblance
    evoked = measures.evoked_correlations[measures.pairs]
    rest = measures.rest_correlations[measures.pairs]
    every = max(1, len(rest) // SHOWN_PAIRS)
    _draw_against(axes["e"], evoked[::every], rest[::every])
    axes["e"].set_title("Each pair's correlation")
    return figure


def _draw_first_bins(ax: Axes, binned: Binned, title: str, names: Sequence[str]) -> None:
    activity.raster(ax, binned.raster[:SHOWN_STEPS], size=3 if len(names) < 50 else 1.2)
    starts = binned.epochs[1:, 0]
    gaps = starts[starts < SHOWN_STEPS]
    ax.vlines(gaps - 0.5, -1, len(names), color=COLORS[1], linewidth=0.6)
    remark = "; lines mark gaps" if len(gaps) else ""
    ax.set(xlabel="Bin", title=f"{title}: the first bins{remark}")
    if len(names) <= 20:
        ax.set_yticks(range(len(names)), map(literal, _drawable(names)))


def _draw_course(ax: Axes, session: Session) -> None:
    for name, binned, color in (
        ("Rest", session.rest, DATA),
        ("Trials", session.evoked, COLORS[1]),
    ):
        parts = np.array_split(np.arange(len(binned.raster)), min(40, len(binned.raster)))
        times = [binned.centres[part[len(part) // 2]] for part in parts]
        ax.plot(times, [binned.raster[part].mean() for part in parts], ".", color=color, label=name)
    ax.set(xlabel="Time", ylabel="Share of units active", title="Activity over time")
    _, top = ax.get_ylim()
    ax.set_ylim(0, 1.3 * top)
    ax.legend(ncols=2, loc="upper center")


def _draw_against(ax: Axes, evoked: np.ndarray, rest: np.ndarray) -> None:
    ax.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    ax.plot(evoked, rest, ".", markersize=5 if len(rest) < 300 else 1.5)
    ax.set(xlabel="In the trials", ylabel="At rest")


def _drawable(names: Sequence[str]) -> list[str]:
    """Return the names, or their numbers if one is too long or has a letter the font lacks."""
    letters = get_font(findfont(FontProperties())).get_charmap()
    if all(len(name) <= 20 and all(ord(letter) in letters for letter in name) for name in names):
        return list(names)
    return [f"#{number + 1}" for number in range(len(names))]


def _name_ticks(ax: Axes, names: list[str]) -> None:
    if len(names) <= SHOWN_NAMES:
        crowded = len("".join(names)) > 20 and max(map(len, names)) > 2
        ax.set_xticks(range(len(names)), map(literal, names), rotation=90 * crowded)
