"""Digests that tell one sweep from another."""

import hashlib
import io
from collections.abc import Iterable
from importlib.metadata import distributions
from pathlib import Path
from types import CodeType
from typing import Any

from spikingsorn.errors import InputError
from spikingsorn.model.files import load_model, shipped_models
from spikingsorn.pickling import Pickler

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = (
    "brian2",
    "sympy",
    "numpy",
    "scipy",
    "pandas",
    "scikit-learn",
    "scikit-image",
    "pillow",
)
# Of a class's members: what Python adds as it is used, where in its file it stands, and the
# function that evaluates its annotations, which refers to all of these.
_UNSTABLE = ("__slotnames__", "__annotations_cache__", "__firstlineno__", "__annotate_func__")


class _Describer(Pickler):
    """Pickles a function with its code and all that it refers to.

    It leaves out what differs between two starts of Python.
    """

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.classes: set[int] = set()

    def persistent_id(self, value: Any) -> Any:
        if type(value) is str:
            # Pickle tells an interned string from an equal one.
            return value.encode(errors="surrogatepass")
        if isinstance(value, CodeType):
            return value.replace(co_filename="", co_firstlineno=1, co_linetable=b"")
        if type(value) in (set, frozenset):
            return type(value).__name__, sorted(map(digest, value))
        if isinstance(value, type) and value.__module__ == "__main__":
            members = [(name, each) for name, each in vars(value).items() if name not in _UNSTABLE]
            first = id(value) not in self.classes
            self.classes.add(id(value))
            return (value.__qualname__, value.__bases__, members) if first else value.__qualname__
        return None


def digest(value: Any) -> str:
    """Return a SHA-256 of `value`.

    It changes with any code or data in it, and is the same in every start of Python.
    """
    stream = io.BytesIO()
    try:
        _Describer(stream).dump(value)
    except Exception as error:
        raise InputError(
            f"the function or a parameter cannot be sent to a worker: {error}"
        ) from error
    return hashlib.sha256(stream.getbuffer()).hexdigest()


def contents(paths: Iterable[Path]) -> list[str]:
    """Return a digest of what each file holds.

    Its name, size and time could all stay the same through an edit.
    """
    digests = []
    for path in paths:
        if path.is_dir():
            digests += contents(sorted(path.iterdir()))
        else:
            with path.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digests


def software() -> list[Any]:
    """Return all that a model's or an experiment's result takes from this installation."""
    paths = sorted(_PACKAGE.rglob("*.*"))
    sources = [path for path in paths if path.is_file() and "__pycache__" not in path.parts]
    models = [load_model(name).model_dump_json(exclude={"origin"}) for name in shipped_models()]
    versions = [[found.version for found in distributions(name=name)] for name in _LIBRARIES]
    return [contents(sources), models, versions]
