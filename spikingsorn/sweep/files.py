"""Sweeps described in TOML files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import spikingsorn as ss
from spikingsorn.errors import InputError, unknown
from spikingsorn.model.files import read_toml, shipped_models
from spikingsorn.runtime.inputs import InputFiles
from spikingsorn.sweep.grid import check_parameters, check_seeds
from spikingsorn.sweep.targets import ExperimentTarget, FunctionTarget, as_target

_TARGETS = ("model", "experiment", "function")
_READING = {"encoding": (str,), "symbols": (str,), "direct": (bool,), "hold": (int, float, str)}
_EXAMPLES = {"encoding": '"cp1252"', "symbols": '"words"', "direct": "true", "hold": "20"}
_MODEL_KEYS = {"extends", "family", "populations"}
_KEYS = (*_TARGETS, "seeds", "input", *_READING, "out", "grid", "set")


def is_sweep_file(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is a TOML file that does not describe a model."""
    return Path(path).suffix.lower() == ".toml" and not read_toml(path).keys() & _MODEL_KEYS


def read_sweep(
    path: str | os.PathLike[str],
    inputs: Sequence[Path] = (),
    encoding: str | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """Read and check a sweep file, and return the keywords for `run_sweep`.

    Paths in it start from its folder. `inputs`, `encoding`, and `symbols`, `direct` and `hold` as
    keywords, take the place of the file's own.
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

    _check_layout(table, path)
    given = table.get("input", [])
    listed = given if isinstance(given, list) else [given]
    inputs = inputs or [located("input", name) for name in listed]
    inputs = [file.resolve() for file in inputs]
    for missing in (file for file in inputs if not file.is_file()):
        raise InputError(f"{path}: input: there is no file {missing}")
    for name in table.keys() & _READING.keys():
        if type(table[name]) not in _READING[name]:
            raise InputError(
                f"{path}: {name}: write it like {name} = {_EXAMPLES[name]}, not as {table[name]!r}"
            )
    options = reading | {"encoding": encoding}
    overrides = {name: value for name, value in options.items() if value is not None}
    reading = {name: table[name] for name in _READING if name in table} | overrides
    with key("input"):
        shown = InputFiles(tuple(inputs), **reading)

    [kind] = table.keys() & set(_TARGETS)
    source: Any = str(table[kind])
    with key(kind):
        if kind == "model":
            is_name = source in shipped_models() or "." not in source
            source = ss.load_model(source if is_name else located(kind, source))
        elif kind == "function":
            source = FunctionTarget.in_file(str(located(kind, source)))
        make_target = ExperimentTarget.of if kind == "experiment" else as_target
        target = make_target(source, shown)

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


def _check_layout(table: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """Refuse keys that are unknown or out of place, and add the sections that are left out."""
    for name in table.keys() - set(_KEYS):
        raise unknown("key (parameters go under [grid] or [set])", name, _KEYS, str(path))
    targets = table.keys() & set(_TARGETS)
    for section in ("grid", "set"):
        if not isinstance(table.setdefault(section, {}), dict):
            raise InputError(
                f"{path}: {section}: write [{section}] on a line of its own, "
                "and NAME = VALUE below it"
            )
        for name in table[section].keys() & {*_TARGETS, "seeds"}:
            if name == "seeds" or not targets:
                raise InputError(
                    f"{path}: {section}.{name}: move this line to the top, above [{section}]"
                )
    if len(targets) != 1:
        raise InputError(
            f"{path}: give exactly one of model, experiment and function, "
            'such as model = "lazar2009"'
        )
