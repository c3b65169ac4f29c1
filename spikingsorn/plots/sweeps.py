"""The measures of a sweep against its parameters."""

import math
import string
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from spikingsorn.plots.canvas import COLORS, literal, panels, style
from spikingsorn.plots.summaries import curves

MAX_PANELS = 24
MAX_LEGEND = 16
_MAX_TICKS = 12
_MAX_WRITTEN_COLUMNS, _MAX_WRITTEN_ROWS = 5, 10


def sweep_figure(
    table: pd.DataFrame, parameters: Sequence[str], heat_map: bool = True
) -> Figure | None:
    """Draw each numeric measure of a sweep's table in a panel; return None if there is none.

    The first of `parameters` that varies is the horizontal axis. If exactly two vary, a panel is a
    heat map of the mean over seeds. Otherwise, or without `heat_map`, each combination of the
    others is a curve of mean ± SD.
    """
    table = table.reset_index(drop=True)
    done = table[table["failure"] == ""].replace([np.inf, -np.inf], np.nan)
    measures = done.drop(columns=[*parameters, "seed", "failure"]).infer_objects()
    numbers = measures.select_dtypes(["number", "bool"])
    numbers = numbers.dropna(axis="columns", how="all").astype(float).iloc[:, :MAX_PANELS]
    if numbers.empty:
        return None
    x, *others = [name for name in parameters if table[name].map(str).nunique() > 1] or ["seed"]
    mapped = heat_map and len(others) == 1

    columns = min(len(numbers.columns), 3)
    letters = string.ascii_lowercase[: len(numbers.columns)]
    rows = textwrap.wrap(letters.ljust(columns * math.ceil(len(letters) / columns), "."), columns)
    width = 3.9 * columns if mapped else 3.2 * columns + 2 * bool(others)
    with style():
        figure, axes = panels(";".join(rows), size=(width, 2.7 * len(rows)))
        if mapped:
            # Any closer, and a colour bar seems to bear its neighbour's label.
            figure.set_layout_engine("constrained", wspace=0.08)
            for ax, measure in zip(axes.values(), numbers, strict=True):
                _heat_map(ax, table[x], table[others[0]], numbers[measure])
        else:
            _curves(figure, list(axes.values()), done, numbers, x, others)
    return figure


def _curves(
    figure: Figure,
    axes: list[Axes],
    done: pd.DataFrame,
    numbers: pd.DataFrame,
    x: str,
    others: list[str],
) -> None:
    numeric = done[x].dtype.kind in "iuf"
    places, names = (done[x], None) if numeric else pd.factorize(done[x].map(str))
    labels = [", ".join(f"{name} = {done.at[row, name]}" for name in others) for row in done.index]
    line: dict[str, Any] = {} if numeric else {"linestyle": ""}
    for ax, measure in zip(axes, numbers, strict=True):
        ax.set_prop_cycle(color=COLORS * 2, linestyle=["-"] * len(COLORS) + ["--"] * len(COLORS))
        values = pd.DataFrame({"x": places, "y": numbers[measure], "curve": labels})
        for label, curve in values.groupby("curve", sort=False):
            curves(ax, curve, "x", "y", label=literal(label), **line)
        ax.set(xlabel=literal(x), ylabel=literal(textwrap.fill(measure, 32)))
        if names is not None:
            ax.set_xticks(range(len(names)), [literal(textwrap.fill(name, 14)) for name in names])
            ax.set_xlim(-0.5, len(names) - 0.5)
        elif done[x].min() > 0 and done[x].max() >= 30 * done[x].min() and x != "seed":
            ax.set_xscale("log")
    if others and len(set(labels)) <= MAX_LEGEND:
        handles: list = ax.containers
        entries = [literal(label) for label in dict.fromkeys(labels)]
        figure.legend(handles, entries, loc="outside right upper")


def _heat_map(ax: Axes, x: pd.Series, y: pd.Series, measure: pd.Series) -> None:
    """Give each pair of values a cell of one size, however they are spaced.

    One without a result stays grey.
    """
    (columns, x_names), (rows, y_names) = _levels(x), _levels(y)
    means = np.full((len(y_names), len(x_names)), np.nan)
    for cell, mean in measure.groupby([rows[measure.index], columns[measure.index]]).mean().items():
        means[cell] = mean
    low, high = np.nanmin(means), np.nanmax(means)
    scale = LogNorm(low, high) if 0 < 1000 * low <= high else Normalize(low, high)
    image = ax.imshow(
        means, norm=scale, origin="lower", aspect="auto", cmap="viridis", interpolation="nearest"
    )
    ax.figure.colorbar(image, ax=ax, ticks=[low] if low == high else None)
    title = literal(textwrap.fill(str(measure.name), 36))
    ax.set(title=title, xlabel=literal(x.name), ylabel=literal(y.name), facecolor="#dddddd")
    for axis, names in ((ax.xaxis, x_names), (ax.yaxis, y_names)):
        stride = math.ceil(len(names) / _MAX_TICKS)
        shown = [literal(textwrap.fill(name, 14)) for name in names[::stride]]
        axis.set_ticks(range(0, len(names), stride), shown)
    labels = ax.get_xticklabels()
    if len(labels) * max(len(label.get_text()) + 1 for label in labels) > 36:
        for label in labels:
            label.set(rotation=45, horizontalalignment="right", rotation_mode="anchor")
    if len(x_names) <= _MAX_WRITTEN_COLUMNS and len(y_names) <= _MAX_WRITTEN_ROWS:
        for (row, column), mean in np.ndenumerate(means):
            if not np.isnan(mean):
                color = "black" if scale(mean) > 0.55 else "white"
                text = f"{mean:.3g}"
                ax.text(column, row, text, color=color, fontsize=6.5, ha="center", va="center")


def _levels(values: pd.Series) -> tuple[pd.Series, list[str]]:
    """Return each row's place on an axis, and the axis's labels.

    Numbers ascend, and anything else keeps its order.
    """
    numeric = values.dtype.kind in "iuf"
    keys = values if numeric else values.map(str)
    places, levels = pd.factorize(keys, sort=numeric, use_na_sentinel=False)
    names = [f"{level:g}" if isinstance(level, float) else str(level) for level in levels]
    return pd.Series(places, values.index), names
