"""The measures of a sweep against its parameters."""

import math
import string
import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from spikingsorn.plots.canvas import COLORS, literal, panels, style
from spikingsorn.plots.summaries import curves

MAX_PANELS = 24
MAX_LEGEND = 16


def sweep_figure(table: pd.DataFrame, parameters: Sequence[str]) -> Figure | None:
    """Draw each numeric measure of a sweep's table as its mean ± SD over seeds; return None if there is none.

    The first of `parameters` that varies is the horizontal axis, and each combination of the others is a curve.
    """
    done = table[table["failure"] == ""].replace([np.inf, -np.inf], np.nan)
    numbers = done.drop(columns=[*parameters, "seed", "failure"]).infer_objects().select_dtypes(["number", "bool"])
    numbers = numbers.dropna(axis="columns", how="all").astype(float).iloc[:, :MAX_PANELS]
    if numbers.empty:
        return None
    x, *others = [name for name in parameters if table[name].map(str).nunique() > 1] or ["seed"]
    numeric = done[x].dtype.kind in "iuf"
    places, names = (done[x], None) if numeric else pd.factorize(done[x].map(str))
    labels = [", ".join(f"{name} = {done.at[row, name]}" for name in others) for row in done.index]

    columns = min(len(numbers.columns), 3)
    letters = string.ascii_lowercase[: len(numbers.columns)]
    rows = textwrap.wrap(letters.ljust(columns * math.ceil(len(letters) / columns), "."), columns)
    with style():
        figure, axes = panels(";".join(rows), size=(3.2 * columns + 2 * bool(others), 2.7 * len(rows)))
        for ax, measure in zip(axes.values(), numbers, strict=True):
            ax.set_prop_cycle(color=COLORS * 2, linestyle=["-"] * len(COLORS) + ["--"] * len(COLORS))
            values = pd.DataFrame({"x": places, "y": numbers[measure], "curve": labels})
            for label, curve in values.groupby("curve", sort=False):
                curves(ax, curve, "x", "y", label=literal(label), **({} if numeric else {"linestyle": ""}))
            ax.set(xlabel=literal(x), ylabel=literal(textwrap.fill(measure, 32)))
            if names is not None:
                ax.set_xticks(range(len(names)), [literal(textwrap.fill(name, 14)) for name in names])
                ax.set_xlim(-0.5, len(names) - 0.5)
            elif done[x].min() > 0 and done[x].max() >= 30 * done[x].min() and x != "seed":
                ax.set_xscale("log")
        if others and len(set(labels)) <= MAX_LEGEND:
            handles: list = ax.containers
            figure.legend(handles, [literal(label) for label in dict.fromkeys(labels)], loc="outside right upper")
    return figure
