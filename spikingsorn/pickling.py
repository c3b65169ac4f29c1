"""Pickling users' functions, with their code, to send them to workers."""

import io
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import cloudpickle


class Pickler(cloudpickle.Pickler):
    """Also takes a function whose annotations name what only a type checker imports.

    cloudpickle evaluates annotations, so such a function travels without them.
    """

    def reducer_override(self, value: Any) -> Any:
        try:
            return super().reducer_override(value)
        except NameError:
            if not isinstance(value, FunctionType):
                raise
            return super().reducer_override(_without_annotations(value))


def dumps(value: object) -> bytes:
    """Return the pickle of a value."""
    stream = io.BytesIO()
    Pickler(stream).dump(value)
    return stream.getvalue()


@dataclass(frozen=True)
class Parcel:
    """Takes a value through a library's own pickler, and arrives as that value."""

    value: object

    def __reduce__(self) -> tuple[Callable[[bytes], Any], tuple[bytes]]:
        return pickle.loads, (dumps(self.value),)


def _without_annotations(function: FunctionType) -> FunctionType:
    twin = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    for name in ("__name__", "__qualname__", "__module__", "__doc__", "__dict__"):
        setattr(twin, name, getattr(function, name))
    twin.__defaults__, twin.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    return twin
