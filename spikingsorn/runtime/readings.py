"""What `net[name]` returns: a copy that cannot be mistaken for the network's own array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


class Reading(np.ndarray):
    """A read-only copy of a variable. An edit would not reach the network, so it is refused with the remedy.

    `values += 1` makes a new array, as it does for a number, so that `net[name] += 1` works.
    """

    def __setitem__(self, key: Any, value: Any) -> None:
        if not self.flags.writeable:
            remedy = 'Write net["E.T", units] = values, or take .copy() for an array of your own'
            raise ValueError(
                f"this is a read-only copy, and changing it would not change the network. {remedy}"
            )
        super().__setitem__(key, value)

    def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **options: Any) -> Any:
        plain = [np.asarray(each) if isinstance(each, Reading) else each for each in inputs]
        if "out" in options:
            options["out"] = tuple(
                np.asarray(each) if isinstance(each, Reading) else each for each in options["out"]
            )
        return getattr(ufunc, method)(*plain, **options)

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.array(self).__reduce_ex__(protocol)

    def copy(self, order: Any = "C") -> Any:
        return np.array(self, order=order)


def _anew(operator: str) -> Any:
    def in_place(self: Reading, other: Any) -> Any:
        return getattr(np.ndarray, f"__{'i' if self.flags.writeable else ''}{operator}__")(
            self, other
        )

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
