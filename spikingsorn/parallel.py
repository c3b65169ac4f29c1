"""Map a function over tasks, on this machine's cores or on a Dask cluster.

Every task runs with one BLAS thread wherever it runs, so results do not depend on the number of workers.
In a worker the simulator, too, is held to one thread, so that the cores are not oversubscribed.
"""

import asyncio
import os
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import loky
from loky.process_executor import TerminatedWorkerError
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from spikingsorn.errors import InputError, SimulationError, import_extra

_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "SPIKINGSORN_MAX_THREADS"], "1"
)
_CONNECT_SECONDS = 10
_DIED = "the worker process died: it crashed, or was killed, perhaps for lack of memory"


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
    isolate: bool = False,
    progress: bool | None = None,
    label: str | None = None,
) -> Generator[Outcome, None, None]:
    """Yield one `Outcome` per task as it finishes; a failed task does not stop the others.

    `function` may be a lambda or come from a notebook. `workers` is the number of local processes (default: one
    per core; 1 runs in this process, unless `isolate` is set). A process that dies fails only its own task.
    With `scheduler`, the address of a Dask scheduler, that cluster does the work.
    `progress=None` shows a bar named `label` on a terminal only. Closing the iterator ends the remaining tasks.
    """
    tasks = list(tasks)
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}")
    workers = min(workers or loky.cpu_count(), len(tasks))
    if scheduler is not None and tasks:
        outcomes = _on_dask(function, tasks, scheduler)
    elif workers > 1 or isolate:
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


def _outcome(position: int, result: Callable[[], Any]) -> Outcome:
    try:
        return Outcome(position, result())
    except Exception as error:
        return Outcome(position, error=error)


def _in_process(function: Callable[[Any], Any], tasks: list[Any]) -> Generator[Outcome, None, None]:
    for position, task in enumerate(tasks):
        yield _outcome(position, partial(_call, function, task))


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""

    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tqdm.set_lock(threading.RLock())  # its own lock is a semaphore, which a killed worker would leak
    threading.Thread(target=follow, daemon=True).start()


def _on_cores(function: Callable[[Any], Any], tasks: list[Any], workers: int) -> Generator[Outcome, None, None]:
    # A pool fails all its tasks when one process dies, so each process is a pool of its own, with one task at a time.
    new_pool = partial(loky.ProcessPoolExecutor, 1, initializer=_serve, initargs=(os.getpid(),), env=_ONE_THREAD)
    pools = [new_pool() for _ in range(workers)]
    waiting = deque(enumerate(tasks))
    running: dict[Future, tuple[int, int]] = {}

    def feed(slot: int) -> None:
        if waiting:
            position, task = waiting.popleft()
            running[pools[slot].submit(_call, function, task)] = position, slot

    try:
        for slot in range(workers):
            feed(slot)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                position, slot = running.pop(future)
                outcome = _outcome(position, future.result)
                if isinstance(outcome.error, BrokenExecutor):
                    pools[slot].shutdown(kill_workers=True)
                    pools[slot] = new_pool()
                if isinstance(outcome.error, TerminatedWorkerError):
                    outcome = Outcome(position, error=SimulationError(_DIED))
                feed(slot)
                yield outcome
    finally:
        # Idle workers exit by themselves, side by side, so that what they have printed is not lost.
        with ThreadPoolExecutor(max(workers, 1)) as threads:
            list(threads.map(lambda pool: pool.shutdown(kill_workers=bool(running)), pools))


def _call_on_cluster(call: Callable[[], Any]) -> Any:
    os.environ.update(_ONE_THREAD)
    return call()


def _on_dask(function: Callable[[Any], Any], tasks: list[Any], scheduler: str) -> Generator[Outcome, None, None]:
    distributed = import_extra("distributed", "cluster")

    async def knock() -> None:
        await (await distributed.comm.connect(scheduler, timeout=_CONNECT_SECONDS)).close()

    try:
        # A Client that fails to connect hangs the exit of Python, so the address is tried first, away from any
        # event loop that a notebook runs.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, knock()).result()
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {scheduler!r} ({error}). Give the address that `dask scheduler` prints"
        ) from error
    with distributed.Client(scheduler, set_as_default=False) as client:
        if not client.nthreads():
            warnings.warn(f"the scheduler at {scheduler} has no workers yet; waiting for some", stacklevel=2)
        # Inside a partial, a task is safe from Dask's habit of reading tuples and strings as references to others.
        calls = [partial(_call, function, task) for task in tasks]
        index = {future: k for k, future in enumerate(client.map(_call_on_cluster, calls, pure=False))}
        for future in distributed.as_completed(list(index), loop=client.loop):
            outcome = _outcome(index.pop(future), future.result)
            died = isinstance(outcome.error, distributed.KilledWorker)
            yield Outcome(outcome.index, error=SimulationError(_DIED)) if died else outcome
