"""Distributions as tables of counts, and their plots.

Such tables stay small, and can be pooled over networks.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.sparse import csr_array
from scipy.stats import norm

from spikingsorn import analysis, plots


def tally(values: np.ndarray) -> pd.DataFrame:
    """Return the columns `value` and `number`: how often each value occurs."""
    value, number = np.unique(values, return_counts=True)
    return pd.DataFrame({"value": value, "number": number})


def packed_wiring(weights: csr_array) -> np.ndarray:
    """Return which pairs have a synapse, as one packed row for `synapse_lifetimes`."""
    targets, sources = weights.shape
    wired = np.zeros((targets, sources), bool)
    wired[np.repeat(np.arange(targets), np.diff(weights.indptr)), weights.indices] = True
    return np.packbits(wired)[None]


def fit(table: pd.DataFrame, window: tuple[int, int]) -> analysis.PowerLaw:
    """Fit a power law to a tally, or to several stacked.

    Too few values give NaN, which fails a claim.
    """
    try:
        return analysis.fit_power_law(table.value, *window, counts=table.number)
    except analysis.UndefinedError:
        return analysis.PowerLaw(np.nan, np.nan, np.nan, 0, *window)


def draw_tally(
    ax: Axes, table: pd.DataFrame, window: tuple[int, int] | None = None, **look: Any
) -> Axes:
    """Draw a tally's probabilities in logarithmic bins and, within `window`, its power law."""
    if table.empty:
        return ax
    edges = np.unique(np.geomspace(1, table.value.max() + 2, 30).astype(int))
    counts, _ = np.histogram(table.value, edges, weights=table.number)
    density = counts / np.diff(edges) / table.number.sum()
    centres = np.sqrt(edges[:-1] * (edges[1:] - 1.0))
    ax.loglog(centres[density > 0], density[density > 0], ".", **look)
    if window and (law := fit(table, window)).samples:
        line = law.probability(window) * law.samples / table.number.sum()
        ax.loglog(window, line, color="black", linewidth=0.9, label=f"Exponent {law.exponent:.2f}")
    ax.set_ylabel("Probability")
    ax.legend(loc="lower left")
    return ax


def draw_log_weights(ax: Axes, weights: pd.Series, floor: float) -> Axes:
    """Draw the histogram of ln w from `floor` up, and the normal of the same mean and SD."""
    logs = np.log(weights[weights >= floor])
    _, edges, _ = ax.hist(logs, 40, density=True, color=plots.COLORS[0])
    normal = norm.pdf(edges, logs.mean(), logs.std())
    ax.plot(edges, normal, color="black", linewidth=0.9, label="Log-normal")
    ax.set_ylabel("Density")
    ax.legend(loc="upper right")
    return ax
