"""What `net[name]` returns: a copy that cannot be mistaken for the network's own array."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Reading(np.ndarray):
    """A read-only copy of a variable.

    An edit would not reach the network, so it is refused with the remedy.

    `values += 1` makes a new array, as it does for a number, so that `net[name] += 1` works.
    """

    def __setitem__(self, key: Any, value: Any) -> None:
        if not self.flags.writeable:
            remedy = 'Write net["E.T", units] = values, or take .copy() for an array of your own'
            raise ValueError(
                f"this is a read-only copy, and changing it would not change the network. {remedy}"
            )
        super().__setitem__(key, value)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if "out" in options:
            options["out"] = tuple(map(_plain, options["out"]))
        return getattr(ufunc, method)(*map(_plain, inputs), **options)

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.array(self).__reduce_ex__(protocol)

    def copy(self, order: Any = "C") -> Any:
        return np.array(self, order=order)


def _plain(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, Reading) else value


def _anew(operator: str) -> Callable[[Reading, Any], Any]:
    def in_place(self: Reading, other: Any) -> Any:
        method = f"__i{operator}__" if self.flags.writeable else f"__{operator}__"
        return getattr(np.ndarray, method)(self, other)

    return in_place


for _operator in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor"):
    setattr(Reading, f"__i{_operator}__", _anew(_operator))


def reading(values: NDArray[Any]) -> Any:
    """Return an array that nothing else holds as a `Reading`, and a single number as it is."""
    if not isinstance(values, np.ndarray):
        return values
    view = values.view(Reading)
    view.flags.writeable = False
    return view
