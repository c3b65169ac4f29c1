"""Map a function over tasks, on this machine's cores or on a Dask cluster.

Every task runs with one BLAS thread wherever it runs, so results do not depend on the number of workers.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import as_completed
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import loky
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from spikingsorn.errors import InputError, import_extra

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


@dataclass(frozen=True)
class Outcome:
    """What became of the task at `index`: its `value`, or the `error` that it raised."""

    index: int
    value: Any = None
    error: BaseException | None = None


def map_tasks(function: Callable[[Any], Any], tasks: Iterable[Any], **how: Any) -> list[Any]:
    """Return `[function(task) for task in tasks]`, computed in parallel.

    The first failure is raised and ends the other tasks. The keywords are those of `as_finished`.
    """
    values = {}
    with closing(as_finished(function, tasks, **how)) as outcomes:
        for outcome in outcomes:
            if outcome.error is not None:
                raise outcome.error
            values[outcome.index] = outcome.value
    return [values[index] for index in range(len(values))]


def as_finished(
    function: Callable[[Any], Any],
    tasks: Iterable[Any],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool | None = None,
    label: str | None = None,
) -> Generator[Outcome, None, None]:
    """Yield one `Outcome` per task as it finishes; a failed task does not stop the others.

    `function` may be a lambda or come from a notebook. `workers` is the number of local processes (default: one
    per core; 1 runs in this process). With `scheduler`, the address of a Dask scheduler, that cluster does the work.
    `progress=None` shows a bar named `label` on a terminal only. Closing the iterator ends the remaining tasks.
    """
    tasks = list(tasks)
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}")
    workers = min(workers or loky.cpu_count(), len(tasks))
    if scheduler is not None:
        outcomes = _on_dask(function, tasks, scheduler)
    elif workers > 1:
        outcomes = _on_cores(function, tasks, workers)
    else:
        outcomes = _in_process(function, tasks)
    hidden = None if progress is None else not progress
    with closing(outcomes), tqdm(total=len(tasks), desc=label, unit="task", disable=hidden, leave=False) as bar:
        for outcome in outcomes:
            bar.update()
            yield outcome


def _call(function: Callable[[Any], Any], task: Any) -> Any:
    with threadpool_limits(1):
        return function(task)


def _outcomes(finished: Iterable[Any], index: dict[Any, int]) -> Iterator[Outcome]:
    for future in finished:
        position = index.pop(future)  # so that a result is freed once the caller is done with it
        try:
            outcome = Outcome(position, future.result())
        except Exception as error:
            outcome = Outcome(position, error=error)
        yield outcome


def _in_process(function: Callable[[Any], Any], tasks: list[Any]) -> Generator[Outcome, None, None]:
    for position, task in enumerate(tasks):
        try:
            outcome = Outcome(position, _call(function, task))
        except Exception as error:
            outcome = Outcome(position, error=error)
        yield outcome


def _on_cores(function: Callable[[Any], Any], tasks: list[Any], workers: int) -> Generator[Outcome, None, None]:
    executor = loky.get_reusable_executor(workers, env=_ONE_THREAD)
    index = {executor.submit(_call, function, task): position for position, task in enumerate(tasks)}
    try:
        yield from _outcomes(as_completed(list(index)), index)
    finally:
        if index:
            executor.shutdown(kill_workers=True)


def _on_dask(function: Callable[[Any], Any], tasks: list[Any], scheduler: str) -> Generator[Outcome, None, None]:
    distributed = import_extra("distributed", "cluster")
    with distributed.Client(scheduler, set_as_default=False) as client:
        index = {client.submit(_call, function, task, pure=False): position for position, task in enumerate(tasks)}
        yield from _outcomes(distributed.as_completed(list(index), loop=client.loop), index)
