"""Sweeps described in TOML files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import spikingsorn as ss
from spikingsorn.errors import InputError, unknown
from spikingsorn.model.files import read_toml, shipped_models
from spikingsorn.runtime.inputs import Input
from spikingsorn.sweep.grid import check_parameters, check_seeds
from spikingsorn.sweep.targets import ExperimentTarget, FunctionTarget, as_target

_TARGETS = ("model", "experiment", "function")
_READING = {"encoding": (str,), "symbols": (str,), "direct": (bool,), "hold": (int, float, str)}
_KEYS = (*_TARGETS, "seeds", "input", *_READING, "out", "grid", "set")


def is_sweep_file(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is a TOML file that does not describe a model."""
    return Path(path).suffix.lower() == ".toml" and not read_toml(path).keys() & {
        "extends",
        "family",
        "populations",
    }


def read_sweep(
    path: str | os.PathLike[str],
    inputs: Sequence[Path] = (),
    encoding: str | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """Read and check a sweep file, and return the keywords for `run_sweep`. Paths in it start from its folder.

    `inputs`, `encoding`, and `symbols`, `direct` and `hold` as keywords, take the place of the file's own.
    """
    table, folder = read_toml(path), Path(path).parent

    @contextmanager
    def key(name: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{path}: {name}: {error}") from None

    def located(name: str, value: Any) -> Path:
        if not isinstance(value, str):
            raise InputError(f"{path}: {name}: write the path in quotes, not as {value!r}")
        return folder / Path(value).expanduser()

    for name in table.keys() - set(_KEYS):
        raise unknown("key (parameters go under [grid] or [set])", name, _KEYS, str(path))
    for section in ("grid", "set"):
        if not isinstance(table.setdefault(section, {}), dict):
            raise InputError(
                f"{path}: {section}: write [{section}] on a line of its own, and NAME = VALUE below it"
            )
        for name in table[section].keys() & {*_TARGETS, "seeds"}:
            if name == "seeds" or not table.keys() & set(_TARGETS):
                raise InputError(
                    f"{path}: {section}.{name}: move this line to the top, above [{section}]"
                )
    kinds = [kind for kind in _TARGETS if kind in table]
    if len(kinds) != 1:
        raise InputError(
            f'{path}: give exactly one of model, experiment and function, such as model = "lazar2009"'
        )

    given = table.get("input", [])
    inputs = inputs or [
        located("input", name) for name in (given if isinstance(given, list) else [given])
    ]
    inputs = [file.resolve() for file in inputs]
    for missing in (file for file in inputs if not file.is_file()):
        raise InputError(f"{path}: input: there is no file {missing}")
    for name in table.keys() & _READING.keys():
        if type(table[name]) not in _READING[name]:
            example = {
                "encoding": '"cp1252"',
                "symbols": '"words"',
                "direct": "true",
                "hold": "20",
            }[name]
            raise InputError(
                f"{path}: {name}: write it like {name} = {example}, not as {table[name]!r}"
            )
    overrides = {
        name: value
        for name, value in (reading | {"encoding": encoding}).items()
        if value is not None
    }
    reading = {name: table[name] for name in _READING if name in table} | overrides
    with key("input"):
        shown = Input(tuple(inputs), **reading)

    (kind,) = kinds
    source: Any = str(table[kind])
    with key(kind):
        if kind == "model":
            source = ss.load_model(
                source if source in shipped_models() or "." not in source else located(kind, source)
            )
        elif kind == "function":
            source = FunctionTarget.in_file(str(located(kind, source)))
        target = (
            ExperimentTarget.of(source, shown) if kind == "experiment" else as_target(source, shown)
        )

    for name, values in table["grid"].items():
        with key(f"grid.{name}"):
            check_parameters(target, {name: values}, {})
    for name, value in table["set"].items():
        with key(f"set.{name}"):
            check_parameters(target, {name: value} if name in table["grid"] else {}, {name: value})
    with key("seeds"):
        seeds = check_seeds(table.get("seeds", 1))
    return {
        "target": source,
        "grid": table["grid"],
        "fixed": table["set"],
        "seeds": seeds,
        "inputs": inputs,
        **reading,
        "out": located("out", table["out"]) if "out" in table else None,
    }
