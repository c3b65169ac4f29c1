"""Means and spreads over networks, drawn from tidy tables."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from spikingsorn.plots.canvas import COLORS, literal


def curves(
    ax: Axes, table: pd.DataFrame, x: str, y: str, by: str | None = None, **line: Any
) -> Axes:
    """Draw the mean ± SD of column `y` against column `x`, one curve per value of column `by`.

    Further keywords go to `Axes.errorbar`.
    """
    groups = table.groupby(by, sort=False) if by else [(None, table)]
    for name, group in groups:
        values = group.groupby(x)[y]
        mean, spread = values.mean(), values.std().fillna(0)
        look: Any = {"marker": "o", "capsize": 2, "elinewidth": 0.8}
        look["label"] = literal(name) if by else None
        ax.errorbar(mean.index, mean, spread, **(look | line))
    ax.set(xlabel=literal(x), ylabel=literal(y))
    if by:
        ax.legend()
    return ax


def dots(ax: Axes, table: pd.DataFrame, x: str, y: str, colors: tuple[str, ...] = COLORS) -> Axes:
    """Draw column `y` for each category in column `x`: one dot per row, beside their mean ± SD."""
    groups = table.groupby(x, sort=False)[y]
    for place, (_, values) in enumerate(groups):
        color = colors[place % len(colors)]
        places = place + np.linspace(-0.25, 0, len(values))
        spread = values.std() if len(values) > 1 else 0
        ax.plot(places, values, ".", color=color, alpha=0.5, markeredgewidth=0)
        ax.errorbar(place + 0.15, values.mean(), spread, fmt="o", color=color, capsize=3)
    ax.set_xticks(range(groups.ngroups), [literal(name) for name, _ in groups])
    ax.set(xlim=(-0.6, groups.ngroups - 0.4), ylabel=literal(y))
    return ax


def scatter_medians(
    ax: Axes, table: pd.DataFrame, x: str, y: str, label: str, color: str, shift: float = 0
) -> Axes:
    """Draw each row as a dot, moved by `shift` along x, and join the medians.

    It suits values that are not normal.
    """
    medians = table.groupby(x)[y].median()
    ax.plot(
        table[x] + shift, table[y], ".", color=color, alpha=0.45, markersize=6, markeredgewidth=0
    )
    ax.plot(medians.index + shift, medians, color=color, linewidth=1, label=literal(label))
    ax.set(xlabel=literal(x), ylabel=literal(y))
    return ax
