"""The errors that the package raises on purpose. The command line prints them without a traceback."""

import difflib
import importlib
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
        raise InputError(f"this needs {module}: run `pip install '.[{extra}]'` in spikingsorn's folder") from error
