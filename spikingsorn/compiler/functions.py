"""The functions that the compiler adds to Brian2's, in NumPy. sorn/functions.h has them in C++.

The random ones are counter-based: pure functions of the seed, the place in the code, the step and
the unit. So noise survives a resume and does not depend on the backend or on threads. Both forms do
the same arithmetic, operation for operation.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

_LARGE_MEAN = 500
f32 = np.float32


def choose(condition: ArrayLike, first: ArrayLike, second: ArrayLike) -> Any:
    """Return `first` where the condition is not zero, else `second`. The other may be undefined."""
    return np.where(np.asarray(condition) != 0, first, second)


def not_finite(value: ArrayLike) -> NDArray[np.float64]:
    """Return a value that is infinite or not a number as it is, and any other as 0."""
    numbers = np.asarray(value)
    return np.where(np.isfinite(numbers), 0.0, numbers)


def noise_stream(key: ArrayLike, site: ArrayLike, step: ArrayLike) -> NDArray[np.int64]:
    """Return the 64 bits from which one place in the code draws during one step."""
    with np.errstate(over="ignore"):
        bits: Any = np.asarray(key).astype(np.uint64)
        for part in (site, step):
            bits = bits + np.asarray(part).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
            bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
            bits = bits ^ bits >> 31
    return bits.astype(np.int64)


def keyed_rand(stream: ArrayLike, i: ArrayLike, j: ArrayLike) -> NDArray[np.float64]:
    """Return a number that is uniform on (0, 1) for unit `i`, or for the pair (`i`, `j`)."""
    return (_bits(stream, i, j).astype(np.int32) + (2.0**31 + 0.5)) * 2.0**-32


def keyed_randn(stream: ArrayLike, i: ArrayLike, j: ArrayLike) -> NDArray[np.float64]:
    """Return a standard normal number by Box and Muller, with series for `log` and `sin`."""
    bits = _bits(stream, i, j)
    u = np.asarray(((bits >> 1).astype(np.int32).astype(f32) + f32(0.5)) * f32(2.0**-31))
    exponent = (u.view(np.int32) - 0x3F3504F3) >> 23
    m = np.asarray(u.view(np.int32) - exponent * (1 << 23)).view(f32)
    s = (m - f32(1)) / (m + f32(1))
    log_m = s * _series(s * s, 2, 2 / 3, 2 / 5, 2 / 7)
    radius = np.sqrt(f32(-2) * (exponent.astype(f32) * f32(0.6931471805599453) + log_m))
    angle = _mix(bits ^ np.uint32(0x9E3779B9)).astype(np.int32).astype(f32) * f32(np.pi / 2.0**32)
    sine = angle * _series(angle * angle, 1, -1 / 6, 1 / 120, -1 / 5040, 1 / 362880, -1 / 39916800)
    return (radius * sine).astype(np.float64)


def keyed_poisson(
    stream: ArrayLike, i: ArrayLike, j: ArrayLike, mean: ArrayLike
) -> NDArray[np.float64]:
    """Return a Poisson count by inversion or, for large means, from the normal approximation."""
    u, means = np.broadcast_arrays(keyed_rand(stream, i, j), mean)
    small = np.where(means > _LARGE_MEAN, 0, means)
    counts, term = np.zeros(u.shape), np.exp(-small)
    below = term
    while (more := u > below).any():
        counts = counts + more
        following = term * small / np.maximum(counts, 1)
        term = np.where(more, following, 0)
        below = below + term
    if (means > _LARGE_MEAN).any():
        deviation = np.sqrt(means.clip(0))
        normal = np.floor(means + deviation * keyed_randn(stream, i, j) + 0.5)
        return np.where(means > _LARGE_MEAN, normal, counts)
    return counts


def _mix(bits: Any) -> Any:
    with np.errstate(over="ignore"):
        bits = (bits ^ bits >> 16) * np.uint32(0x7FEB352D)
        bits = (bits ^ bits >> 15) * np.uint32(0x846CA68B)
    return bits ^ bits >> 16


def _bits(stream: ArrayLike, i: ArrayLike, j: ArrayLike) -> Any:
    wide = np.asarray(stream).astype(np.uint64)
    low, high = wide.astype(np.uint32), (wide >> 32).astype(np.uint32)
    source, target = np.asarray(i).astype(np.uint32), np.asarray(j).astype(np.uint32)
    with np.errstate(over="ignore"):
        return _mix(_mix(source + low) + high + target * np.uint32(0x9E3779B9))


def _series(x: Any, *coefficients: float) -> Any:
    total = f32(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total = total * x + f32(coefficient)
    return total
