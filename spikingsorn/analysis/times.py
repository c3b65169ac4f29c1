"""Times as users hold them: plain numbers or Neo, Brian2 and NumPy quantities, in any precision."""

from typing import Any

import numpy as np

from spikingsorn.errors import InputError
from spikingsorn.units import quantity

# 0.3 / 0.1 is just below 3 in floating point, yet a spike at 0.3 belongs to bin 3.
EDGE_SLACK = 1e-6


def split_unit(value: Any, name: str = "the times") -> tuple[np.ndarray, float | None]:
    """Return the numbers in `value`, and the seconds that 1 stands for (None without a unit).

    Single precision is kept, because `rounding_error` needs to know of it.
    """
    seconds: float | None = None
    if isinstance(value, str):
        value, unit = quantity(value)
        if unit not in ("1", "second"):
            raise InputError(f"{name} must be in a unit of time, not in {unit}")
        seconds = 1.0 if unit == "second" else None
    elif hasattr(value, "rescale"):  # quantities, as Neo uses them
        if str(value.units.simplified.dimensionality) != "s":
            raise InputError(f"{name} must be in a unit of time, not in {value.dimensionality}")
        value, seconds = value.magnitude, float(value.units.simplified)
    elif hasattr(value, "dim"):  # Brian2, which holds SI values
        if str(value.dim) not in ("s", "1"):
            raise InputError(f"{name} must be in a unit of time, not in {value.dim}")
        seconds = 1.0 if str(value.dim) == "s" else None
    elif isinstance(value, list | tuple) and len(value) and not np.isscalar(value[0]):
        # NumPy would drop the units of a list's members.
        _, seconds = split_unit(value[0], name)
        value = [in_unit(member, seconds, name) for member in value]

    try:
        numbers = np.asarray(value)
        if numbers.dtype.kind == "m":
            return numbers / np.timedelta64(1, "s"), 1.0
        if numbers.dtype.kind == "M":
            raise InputError("they are dates; subtract the start of the session")
        if numbers.dtype != np.float32:
            numbers = numbers.astype(float, copy=False)
        return numbers, seconds
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers: {error}") from None


def in_unit(value: Any, seconds: float | None, name: str) -> np.ndarray:
    """Return `value` in double precision, in the unit of times in which 1 stands for `seconds`.

    Plain numbers are taken to be in that unit already.
    """
    numbers, own = split_unit(value, name)
    if numbers.dtype == np.float32:
        numbers = numbers.astype(str).astype(float)  # the 0.001 that was meant, not 0.0010000000475
    if own is None:
        return numbers
    if seconds is None:
        raise InputError(
            f"there is a unit on {name} but none on the spike times; give both or neither"
        )
    return numbers * (own / seconds)


def as_width(width: Any, seconds: float | None) -> float:
    """Return a bin width in the unit of the times."""
    number = float(in_unit(width, seconds, "the bin width"))
    if not 0 < number < np.inf:
        raise InputError(f"the bin width must be positive, not {width}")
    return number


def rounding_error(times: np.ndarray, width: float) -> np.ndarray:
    """Return how far below a bin's edge each time may lie, although it was meant to be on it."""
    error = np.abs(np.spacing(times)).astype(float)
    if times.dtype != np.float32:
        error *= 2  # the edge is rounded too
    if error.size and error.max() > width / 2:
        raise InputError(
            f"times near {np.abs(times).max():g} are stored in steps of {error.max():g}, too "
            f"coarsely for bins of {width:g}; use double precision, or count from the start of "
            "the session"
        )
    return error + EDGE_SLACK * width
