"""Rasters, distributions and matrices, drawn from plain arrays onto given axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from spikingsorn.plots.canvas import COLORS, literal


def spikes(
    ax: Axes, times: ArrayLike, units: ArrayLike, color: Any = "black", size: float = 1.2
) -> Axes:
    """Draw one dot per spike, from a time and a unit each.

    `color` is one colour, or one per spike.
    """
    ax.scatter(times, units, s=size, c=color, marker="s", linewidths=0, rasterized=True)
    ax.margins(0.01)
    in_steps = not np.any(np.asarray(times) % 1)
    ax.set(xlabel="Step" if in_steps else "Time", ylabel="Unit")
    return ax


def raster(ax: Axes, activity: ArrayLike, start: int = 0, **look: Any) -> Axes:
    """Draw a steps × units raster whose first row is step `start`. Keywords go to `spikes`."""
    activity = np.asarray(activity)
    steps, units = np.nonzero(activity)
    spikes(ax, start + steps, units, **look)
    ax.set(xlim=(start - 0.5, start + len(activity) - 0.5), ylim=(-1, activity.shape[1]))
    return ax


def histogram(
    ax: Axes, values: ArrayLike, label: str, counted: str = "Units", bins: int = 40
) -> Axes:
    """Draw the distribution of the finite `values`, with `label` under it."""
    values = np.asarray(values, dtype=float).ravel()
    values = values[np.isfinite(values)]
    if len(values) and np.allclose(values, values[0], atol=0):
        centre, half = values[0], 0.1 * abs(values[0]) or 1
        ax.hist(values, bins + 1, range=(centre - half, centre + half), color=COLORS[0])
    else:
        ax.hist(values, bins, color=COLORS[0])
    ax.locator_params(axis="x", nbins=5)
    ax.set(xlabel=literal(label), ylabel=counted)
    return ax


def matrix(
    ax: Axes,
    values: ArrayLike,
    label: str,
    rows: Sequence = (),
    columns: Sequence = (),
    **image: Any,
) -> Axes:
    """Draw a matrix with a colour bar named `label`.

    Up to 40 `rows` and `columns` get their names as ticks.
    """
    look: Any = {"cmap": "Blues", "aspect": "auto"} | image
    ax.figure.colorbar(ax.imshow(values, **look), ax=ax, label=literal(label))
    for axis, names in ((ax.yaxis, rows), (ax.xaxis, columns)):
        if 0 < len(names) <= 40:
            size = 8 if len(names) < 13 else 6
            axis.set_ticks(range(len(names)), [literal(name) for name in names], fontsize=size)
    if sum(len(str(name)) for name in columns) > 30:
        ax.tick_params(axis="x", rotation=90)
    return ax


def transitions(ax: Axes, counts: ArrayLike, labels: Sequence) -> Axes:
    """Draw transition counts (from × to) as probabilities.

    A label that never occurs keeps an empty row.
    """
    counts = np.asarray(counts, dtype=float)
    totals = counts.sum(axis=1, keepdims=True)
    shares = np.divide(counts, totals, out=np.zeros_like(counts), where=totals > 0)
    matrix(ax, shares, "Probability", labels, labels, vmin=0, vmax=1)
    ax.set(xlabel="To", ylabel="From")
    return ax
