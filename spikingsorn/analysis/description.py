"""The plain statistics of a session, and the signs that its conditions drifted."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import pandas as pd

from spikingsorn.analysis.activity import mean_correlation
from spikingsorn.analysis.binning import Binned
from spikingsorn.analysis.epochs import runs
from spikingsorn.analysis.intervals import spike_time_cv
from spikingsorn.analysis.rasters import or_nan
from spikingsorn.analysis.session import Session

PARTS = 10


def _cv(binned: Binned, first: int, stop: int) -> float:
    inside = (binned.positions >= first) & (binned.positions < stop)
    return spike_time_cv(binned.positions[inside], binned.units[inside], epochs=binned.epochs)


_STATISTICS: dict[str, Callable[[Binned, int, int], float]] = {
    "Share of units active in a bin": lambda binned, first, stop: binned.raster[first:stop].mean(),
    "Mean correlation": lambda binned, first, stop: mean_correlation(binned.raster[first:stop]),
    "CV of the intervals": _cv,
}


def describe(session: Session) -> pd.DataFrame:
    """Return each statistic at rest and in the trials.

    The standard errors are from ten successive parts of each.
    """
    rows = []
    for name, statistic in _STATISTICS.items():
        values, errors = [], []
        for binned in (session.rest, session.evoked):
            steps = len(binned.raster)
            edges = np.unique(np.linspace(0, steps, PARTS + 1).astype(int))
            values.append(or_nan(statistic, binned, 0, steps))
            parts = [or_nan(statistic, binned, first, stop) for first, stop in pairwise(edges)]
            errors.append(pd.Series(parts).sem())
        rows.append([name, *values, *errors])
    return pd.DataFrame(
        rows, columns=["Measure", "Spontaneous", "Evoked", "SE, spontaneous", "SE, evoked"]
    )


def drift(binned: Binned) -> float:
    """Return the activity in the last third over that in the first.

    It is 1 if the change is within its scatter.
    """
    parts = np.array([part.mean() for part in np.array_split(binned.raster, 15) if len(part)])
    early, late = parts[:5], parts[10:]
    if len(late) < 5 or not early.any():
        return 1.0
    error = np.sqrt((early.var(ddof=1) + late.var(ddof=1)) / 5)
    return float(late.mean() / early.mean()) if abs(late.mean() - early.mean()) > 3 * error else 1.0


def shown_in_blocks(session: Session) -> bool:
    """Whether each of several stimuli had one unbroken block of trials."""
    return 1 < len(session.alphabet) == len(runs(session.codes))
