"""Run every point of a grid that is not finished yet."""

import itertools
import math
import os
import traceback
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spikingsorn import plots
from spikingsorn.csv_text import write_csv
from spikingsorn.errors import InputError
from spikingsorn.parallel import as_finished
from spikingsorn.runtime.inputs import InputFiles
from spikingsorn.sweep.store import Measurement, Store, opened
from spikingsorn.sweep.targets import Target, as_target

MAX_POINTS = 100_000
_RESERVED = {
    "seed": "give `seeds`, apart from the parameters",
    "seeds": "give `seeds`, apart from the parameters",
    "failure": "it is a column of the table",
}


def run_sweep(
    target: Any,
    grid: Mapping[str, Any] | None = None,
    *,
    seeds: int | Iterable[int] = 1,
    fixed: Mapping[str, Any] | None = None,
    inputs: Sequence[str | os.PathLike[str]] = (),
    encoding: str | None = None,
    symbols: str | None = None,
    direct: bool = False,
    hold: int | str = 1,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    force: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Measure `target` at every combination of the values in `grid`, once per seed.

    Args:
        target: A function, called as `function(seed=seed, **parameters)`, which returns a number, a
            mapping of names to numbers, or a table. Or "file.py:function", an experiment's name, or
            a model, its name or file.
        grid: The values of each parameter to vary.
        seeds: The seeds, or how many, counted from 0.
        fixed: Parameters that are the same at every point.
        inputs: The text or time series of a model, the files of an experiment, or a function's
            data.
        encoding: That of the inputs, if it is not UTF-8.
        symbols, direct, hold: How a model is shown its input, as in `spikingsorn run`.
        out: A folder for the table, the plot and each finished point. A later sweep of the same
            model or experiment into it skips those points, unless `force` is set.
        resume: Also skip the finished points of a function. With this you vouch that nothing it
            uses has changed.
        workers, scheduler, progress: As in `spikingsorn.parallel.as_finished`.

    Returns:
        One row per point, or per row that it returned. The columns are the grid's parameters,
        `seed`, the measures, and `failure`, which is empty unless the point failed. The table is
        the same for any number of workers. Its `attrs` count the points that were `computed`,
        `reused` and `failed`.

    Example:
        >>> table = run_sweep("lazar2009", {"eta_stdp": [0.001, 0.01]}, seeds=5, out="results/stdp")
    """
    if resume and (force or out is None):
        raise InputError(
            "resume goes on from the points in `out`, so it needs `out` and excludes force"
        )
    inputs = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    files = InputFiles(tuple(map(Path, inputs)), encoding, symbols, direct, hold)
    measure = as_target(target, files)
    axes, constants = check_parameters(measure, grid or {}, fixed or {})
    for name in sorted(set(getattr(measure, "required", ())) - {*axes, *constants}):
        raise InputError(f"the function needs a value for {name!r}: put it in the grid, or set it")
    axes["seed"] = check_seeds(seeds)
    if (size := math.prod(map(len, axes.values()))) > MAX_POINTS:
        raise InputError(
            f"the sweep has {size:,} points, and the limit is {MAX_POINTS:,}: split it into several"
        )
    points = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]

    how = {"workers": workers, "scheduler": scheduler, "progress": progress, "label": "sweep"}
    with ExitStack() as stack:
        store, measurements = None, {}
        if out is not None:
            store = stack.enter_context(opened(Path(out) / "points", measure, constants, resume))
        if store and not force:
            stored = enumerate(map(store.load, points))
            measurements = {k: found for k, found in stored if found}
        # Seed by seed, so that a sweep that stops early covers the grid, and workers compile
        # different structures.
        order = sorted(range(size), key=lambda k: k % len(axes["seed"]))
        missing = {k: points[k] for k in order if k not in measurements}
        measurements |= _compute(partial(_measure_point, measure, constants), missing, store, how)

    results = [(point, measurements[k]) for k, point in enumerate(points)]
    rows = [point | row for point, measured in results for row in measured.rows]
    failures = [measured.failure for _, measured in results for _ in measured.rows]
    table = pd.DataFrame(rows).assign(failure=failures)
    failed = [(_describe(point), measured) for point, measured in results if measured.failure]
    table.attrs = {
        "computed": len(missing) - len(failed),
        "reused": size - len(missing),
        "failed": len(failed),
    }
    if out is not None:
        _write(Path(out), table, list(axes)[:-1], failed)
    if failed:
        where, measured = failed[0]
        warnings.warn(
            f"{len(failed)} of {size} points failed, the first at {where}: {measured.failure}",
            stacklevel=2,
        )
    return table


def _compute(
    task: Callable[[Any], Measurement],
    points: dict[int, dict[str, Any]],
    store: Store | None,
    how: dict[str, Any],
) -> dict[int, Measurement]:
    """Measure the points, saving each as it finishes."""
    places, measurements = list(points), {}
    try:
        with closing(as_finished(task, points.values(), isolate=True, **how)) as outcomes:
            for outcome in outcomes:
                k = places[outcome.index]
                measured = outcome.value if outcome.error is None else _failure(outcome.error)
                measurements[k] = measured
                if store and not measured.failure:
                    store.save(points[k], measured)
    except KeyboardInterrupt as interrupt:
        if store:
            note = "Finished points are kept: repeat the sweep with resume=True to go on."
            interrupt.add_note(note)
        raise
    return measurements


def check_parameters(
    target: Target, grid: Mapping[str, Any], fixed: Mapping[str, Any]
) -> tuple[dict[str, list], dict[str, Any]]:
    """Return the grid and the fixed parameters as `target` takes them.

    A mistake then shows before any run.
    """
    for name in {*grid, *fixed} & _RESERVED.keys():
        raise InputError(f"{name!r} cannot be a parameter: {_RESERVED[name]}")
    for name in grid.keys() & fixed.keys():
        raise InputError(f"{name!r} is both varied and fixed: remove one")
    axes = {}
    for name, values in grid.items():
        if isinstance(values, Mapping):
            raise InputError(f"list the values of {name!r}, such as [1, 2]")
        several = isinstance(values, Iterable) and not isinstance(values, str)
        listed = _listed(name, values if several else [values])
        axes[name] = [target.adapt(name, _plain(value)) for value in listed]
    return axes, {name: target.adapt(name, _plain(value)) for name, value in fixed.items()}


def check_seeds(seeds: Any) -> list[int]:
    """Return the seeds that a count or a list stands for."""

    def whole(value: Any, least: int) -> int:
        number = isinstance(value, int | float | np.integer) and not isinstance(value, bool)
        if not number or value % 1 or value < least:
            raise InputError(
                "seeds must be a count, such as 5, or whole numbers, "
                f"such as [0, 1, 2]; not {value!r}"
            )
        return int(value)

    if not isinstance(seeds, Iterable) or isinstance(seeds, str):
        seeds = range(whole(seeds, 1))
    found = [whole(seed, 0) for seed in _listed("seeds", seeds)]
    if len(set(found)) < len(found):
        raise InputError("a seed is listed twice, so one network would count as two")
    return found


def _listed(name: str, values: Iterable) -> list:
    found = list(itertools.islice(values, MAX_POINTS + 1))
    if not 0 < len(found) <= MAX_POINTS:
        raise InputError(f"{name} needs from 1 to {MAX_POINTS:,} values")
    return found


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic | np.ndarray) and value.ndim == 0 else value


def _describe(point: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in point.items())


def _failure(error: BaseException) -> Measurement:
    summary = " ".join(f"{type(error).__name__}: {error}".split())
    return Measurement([{}], failure=summary, traceback="".join(traceback.format_exception(error)))


def _measure_point(
    target: Callable[..., Any], constants: dict[str, Any], point: dict[str, Any]
) -> Measurement:
    """Run in a worker. A failure comes back as text, as not every exception survives the trip."""
    try:
        return Measurement(_as_rows(target(**constants, **point), point))
    except (Exception, SystemExit) as error:
        return _failure(error)


def _as_rows(result: Any, point: dict[str, Any]) -> list[dict[str, Any]]:
    if isinstance(result, pd.DataFrame):
        result = result.reset_index(drop=not any(result.index.names)).to_dict("records")
    elif isinstance(result, Mapping | pd.Series):
        result = [result]
    elif not (isinstance(result, list) and all(isinstance(row, Mapping) for row in result)):
        result = [] if result is None else [{"value": result}]
    if not any(map(len, result)):
        raise InputError(
            "the function returned nothing: return a number, a dict of numbers or a table"
        )

    rows = [{str(name): _plain(value) for name, value in row.items()} for row in result]
    for name, value in itertools.chain.from_iterable(row.items() for row in rows):
        if not isinstance(value, int | float | str | None):
            raise InputError(
                f"{name!r} is of type {type(value).__name__}: "
                "return single numbers or text, or a table"
            )
        if name == "failure" or point.get(name, value) not in (value,):
            raise InputError(
                f"the table already has a column {name!r}: give the measure another name"
            )
    return [{name: value for name, value in row.items() if name not in point} for row in rows]


def _write(
    folder: Path, table: pd.DataFrame, parameters: list[str], failed: list[tuple[str, Measurement]]
) -> None:
    write_csv(table, folder / "sweep.csv")
    for earlier in ("failures.txt", "sweep.png", "sweep.pdf"):
        (folder / earlier).unlink(missing_ok=True)
    if failed:
        report = "\n".join(f"{where}\n{measured.traceback}" for where, measured in failed)
        (folder / "failures.txt").write_text(report, encoding="utf-8")
    if figure := plots.sweep_figure(table, parameters):
        plots.save(figure, folder / "sweep.png", folder / "sweep.pdf")
