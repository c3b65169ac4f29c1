"""Allow for activity that persists from step to step, which surrogates do not keep.

A unit that bursts repeats itself, so a mean over n steps scatters like one over n / τ independent
steps. Surrogates treat the steps as independent. Their mean is right, but their spread is too
narrow by √τ.
"""

import numpy as np
from scipy.signal import correlate


def correlation_time(series: np.ndarray) -> float:
    """Return τ = 1 + 2 Σ ρ(k), how many steps of `series` are worth one independent step.

    Far lags hold only noise. So the autocorrelations ρ are summed in pairs, which must neither rise
    nor be negative (Geyer's initial monotone sequence). τ is at least 1.
    """
    if len(series) < 2 or np.ptp(series) < 1e-9:
        return 1.0
    centred = series - series.mean()
    covariances = correlate(centred, centred, method="fft")[len(series) - 1 :]
    pairs = covariances[:-1:2] + covariances[1::2]
    falling = np.minimum.accumulate(pairs).clip(min=0)
    return max(float(2 * falling.sum() / covariances[0] - 1), 1.0)


def residual_times(course: np.ndarray, expected: np.ndarray, surrogates: int) -> np.ndarray:
    """Return τ for each column of `course` (steps × measures), less what the surrogates keep of it.

    `expected` is the mean course of so many `surrogates`. It holds any shared gain and drift, which
    are slow too, but are in the null already.
    """
    times = np.array([correlation_time(residual) for residual in (course - expected).T])
    # The mean of a few surrogates has white noise of its own, which dilutes every ρ(k).
    return 1 + (times - 1) * (1 + 1 / surrogates)


def widened(draws: np.ndarray, time: float) -> np.ndarray:
    """Return the surrogates' values, √`time` times as far from their mean, and never nearer."""
    if time <= 1 or np.isnan(draws).all():
        return draws
    centre = np.nanmean(draws)
    return centre + np.sqrt(time) * (draws - centre)
