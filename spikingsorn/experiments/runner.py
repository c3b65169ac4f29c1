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
    record = {
        "parameters": {
            "short": options.short,
            "inputs": [str(path) for path in options.inputs],
            "settings": dict(options.settings),
            "models": list(models.values()),
        },
        "seeds": list(options.seeds),
        "versions": {"python": platform.python_version()}
        | {package: version(package) for package in _PACKAGES},
    }
    return Result(name, tables, record)


def measure(name: str, seed: int, options: Options | None = None) -> Result:
    """Run an experiment on the one network with this `seed`, in this process.

    That is one point of a sweep.
    """
    return run(
        name,
        replace(
            options or Options(), seed=seed, networks=1, workers=1, scheduler=None, progress=False
        ),
    )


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
    labelled = {
        key: table.assign(
            **{label: value for label, value in labels.items() if label not in table}
        )[[*labels, *(column for column in table if column not in labels)]]
        for key, table in tables.items()
    }
    return labelled, options.models


def _stack(parts: Iterable[Tables]) -> Tables:
    pieces: dict[str, list[pd.DataFrame]] = {}
    for part in parts:
        for key, table in part.items():
            pieces.setdefault(key, []).append(table)
    return {key: pd.concat(tables, ignore_index=True) for key, tables in pieces.items()}
