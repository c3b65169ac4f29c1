"""The errors that the package raises on purpose. Commands print them without a traceback."""

import difflib
import importlib
import numbers
from collections.abc import Iterable
from types import ModuleType


class InputError(ValueError):
    """A model, stimulus, file or argument cannot be used; the message names the cause."""


class SimulationError(RuntimeError):
    """A build or a run failed; the message says why, and at which step the network stands."""


class UnknownNameError(InputError, KeyError):
    """A name that does not exist, with the nearest one that does."""

    __str__ = InputError.__str__  # KeyError would put the message in quotes


def unknown(kind: str, name: object, known: Iterable[str], where: str = "") -> UnknownNameError:
    """Return the error for an unknown `name`, which suggests the nearest of `known`."""
    names = list(known)
    folded = {other.casefold(): other for other in names}
    nearest = difflib.get_close_matches(str(name).casefold(), folded, n=1, cutoff=0.5)
    hint = f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(map(repr, names[:30])) + (", ..." if len(names) > 30 else "")
    prefix = f"{where}: " if where else ""
    return UnknownNameError(f"{prefix}unknown {kind} {name!r}.{hint} Known: {listed or 'none'}.")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"this needs {module}: run `pip install '.[{extra}]'` in spikingsorn's folder"
        ) from error


def whole_number(value: object, what: str, low: int = 0, high: int = 2**62) -> int:
    """Return `value` as an int, even 1e6, or raise an error that names `what` it is."""
    number = float("nan")
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        number = float(value)
    if not number.is_integer() or not low <= number <= high:
        upper = f" and at most {high:,}" if high < 2**62 or number > high else ""
        raise InputError(f"{what} must be a whole number, at least {low}{upper}, not {value!r}")
    return int(value)  # type: ignore[call-overload]


def require_memory(size: float, what: str, remedy: str) -> None:
    """Refuse a job of `size` bytes that the machine or its limits cannot hold.

    Call this before anything is allocated.
    """
    if size < 2**26:
        return
    from spikingsorn.memory import free_memory

    free = free_memory()
    if size > free:
        raise InputError(
            f"{what} needs about {size / 1e9:,.1f} GB of memory, "
            f"but {free / 1e9:,.1f} GB is free. {remedy}"
        )
