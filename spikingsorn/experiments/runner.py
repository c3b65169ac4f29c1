"""Run an experiment's protocol over its seeds and conditions."""

import platform
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

import pandas as pd

from spikingsorn.errors import unknown
from spikingsorn.experiments.options import Options
from spikingsorn.experiments.registry import load
from spikingsorn.experiments.result import Result, Tables
from spikingsorn.parallel import map_tasks

_PACKAGES = ("spikingsorn", "brian2", "numpy", "scipy", "scikit-learn", "pandas", "matplotlib")


def run(name: str, options: Options | None = None) -> Result:
    """Run the experiment called `name`, its networks in parallel.

    The result is the same for any number of workers.
    """
    experiment = load(name)
    options = (options or Options()).applied_to(experiment)
    conditions = experiment.conditions(options) if hasattr(experiment, "conditions") else [{}]
    parts = map_tasks(
        partial(_measure_task, name, options),
        [(seed, condition) for condition in conditions for seed in options.seeds],
        workers=options.workers,
        scheduler=options.scheduler,
        progress=options.progress,
        label=name,
    )
    tables = _stack(tables for tables, _ in parts)
    if hasattr(experiment, "summarize"):
        tables |= experiment.summarize(tables)
    models = {repr(model): model for _, used in parts for model in used}
    versions = {package: version(package) for package in _PACKAGES}
    record = {
        "parameters": {
            "short": options.short,
            "inputs": [str(path) for path in options.inputs],
            "settings": dict(options.settings),
            "models": list(models.values()),
        },
        "seeds": list(options.seeds),
        "versions": {"python": platform.python_version(), **versions},
    }
    return Result(name, tables, record)


def measure(name: str, seed: int, options: Options | None = None) -> Result:
    """Run an experiment on the one network with this `seed`, in this process.

    That is one point of a sweep.
    """
    options = options or Options()
    alone = replace(options, seed=seed, networks=1, workers=1, scheduler=None, progress=False)
    return run(name, alone)


def _measure_task(
    name: str, options: Options, task: tuple[int, dict[str, Any]]
) -> tuple[Tables, list[dict]]:
    seed, condition = task
    options = replace(options)  # with an empty list of models
    experiment = load(name)
    tables = experiment.measure(seed, options, **condition)
    takes_parameters = options.models or condition in getattr(experiment, "WITHOUT_MODEL", [])
    if options.model_parameters and not takes_parameters:
        raise unknown("setting", next(iter(options.model_parameters)), options.settings, where=name)
    labels = {"seed": seed, **condition}
    return {key: _labelled(table, labels) for key, table in tables.items()}, options.models


def _labelled(table: pd.DataFrame, labels: dict[str, Any]) -> pd.DataFrame:
    """Return `table` with a column for each label in front. One that it has keeps its values."""
    missing = {label: value for label, value in labels.items() if label not in table}
    measured = [column for column in table if column not in labels]
    return table.assign(**missing)[[*labels, *measured]]


def _stack(parts: Iterable[Tables]) -> Tables:
    pieces: dict[str, list[pd.DataFrame]] = {}
    for part in parts:
        for key, table in part.items():
            pieces.setdefault(key, []).append(table)
    return {key: pd.concat(tables, ignore_index=True) for key, tables in pieces.items()}
