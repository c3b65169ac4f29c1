"""Map a function over tasks, on this machine's cores or on a Dask cluster.

Every task runs with one BLAS thread wherever it runs, so results do not depend on the number of
workers. In a worker the simulator, too, is held to one thread, so that the cores are not
oversubscribed.
"""

import asyncio
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any

import loky
from loky.process_executor import TerminatedWorkerError
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from spikingsorn.display import watched
from spikingsorn.errors import InputError, SimulationError, import_extra
from spikingsorn.pickling import Parcel, dumps

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_ONE_THREAD = dict.fromkeys([*_THREAD_LIMITS, "SPIKINGSORN_MAX_THREADS"], "1")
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
) -> Generator[Outcome]:
    """Yield one `Outcome` per task as it finishes; a failed task does not stop the others.

    `function` may be a lambda or come from a notebook. `workers` is the number of local processes
    (default: one per core; 1 runs in this process, unless `isolate` is set). A process that dies
    fails only its own task. With `scheduler`, the address of a Dask scheduler, that cluster does
    the work. `progress=None` shows a bar named `label` in a terminal or a notebook. Closing the
    iterator ends the remaining tasks.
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
    hidden = not (watched() if progress is None else progress)
    with (
        closing(outcomes),
        tqdm(total=len(tasks), desc=label, unit="task", disable=hidden, leave=False) as bar,
    ):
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


def _in_process(function: Callable[[Any], Any], tasks: list[Any]) -> Generator[Outcome]:
    for position, task in enumerate(tasks):
        yield _outcome(position, partial(_call, function, task))


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""

    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The bar's own lock is a semaphore, which a killed worker would leak.
    tqdm.set_lock(threading.RLock())
    threading.Thread(target=follow, daemon=True).start()


def _new_pool() -> loky.ProcessPoolExecutor:
    """Return a pool of one process.

    A pool fails all its tasks when a process dies, so it gets one task at a time.
    """
    return loky.ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(),), env=_ONE_THREAD)


def _on_cores(function: Callable[[Any], Any], tasks: list[Any], workers: int) -> Generator[Outcome]:
    pools = [_new_pool() for _ in range(workers)]
    waiting = deque(enumerate(tasks))
    running: dict[Future, tuple[int, int]] = {}

    def feed(slot: int) -> None:
        if waiting:
            position, task = waiting.popleft()
            future = pools[slot].submit(_call, Parcel(function), Parcel(task))
            running[future] = position, slot

    try:
        for slot in range(workers):
            feed(slot)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                position, slot = running.pop(future)
                outcome = _outcome(position, future.result)
                if isinstance(outcome.error, BrokenExecutor):
                    pools[slot].shutdown(kill_workers=True)
                    pools[slot] = _new_pool()
                if isinstance(outcome.error, TerminatedWorkerError):
                    outcome = Outcome(position, error=SimulationError(_DIED))
                feed(slot)
                yield outcome
    finally:
        # Idle workers exit by themselves, side by side, so that what they have printed is not lost.
        with ThreadPoolExecutor(max(workers, 1)) as threads:
            list(threads.map(lambda pool: pool.shutdown(kill_workers=bool(running)), pools))


# On a Dask worker, each thread hands its tasks to a process of its own, which serves one map. So a
# task that crashes takes no other task with it, a task may start processes, and the user's modules
# are imported afresh for each map.
_helpers: dict[int, tuple[str, loky.ProcessPoolExecutor]] = {}


def _call_pickled(function: bytes, task: bytes) -> bytes:
    try:
        return dumps(_call(pickle.loads(function), pickle.loads(task)))
    finally:
        # This process will be killed, and what the task printed belongs in the worker's log.
        sys.stdout.flush()


def _call_on_cluster(map_id: str, function: bytes, task: bytes) -> bytes:
    # Dask starts its workers as daemons, which may not have children.
    multiprocessing.current_process().daemon = False
    thread = threading.get_ident()
    served, pool = _helpers.get(thread, ("", None))
    if pool is None or served != map_id:
        _end_helper(thread)
        pool = _new_pool()
        _helpers[thread] = map_id, pool
    try:
        return pool.submit(_call_pickled, function, task).result()
    except BrokenExecutor as error:
        _end_helper(thread)
        if isinstance(error, TerminatedWorkerError):
            raise SimulationError(_DIED) from None
        raise


def _end_helper(thread: int) -> None:
    _, pool = _helpers.pop(thread, ("", None))
    if pool is not None:
        pool.shutdown(kill_workers=True)


def _end_helpers(map_id: str) -> None:
    for thread, (served, _) in _helpers.copy().items():
        if served == map_id:
            _end_helper(thread)


def _connect(distributed: ModuleType, scheduler: str) -> Any:
    """Return a client. Certificates for a tls:// address come from Dask's configuration."""
    security = distributed.Security()

    async def knock() -> None:
        arguments = security.get_connection_args("client")
        connection = await distributed.comm.connect(
            scheduler, timeout=_CONNECT_SECONDS, **arguments
        )
        await connection.close()

    if scheduler.startswith("tls://") and not security.tls_ca_file:
        raise InputError(
            f"{scheduler} needs certificates: set distributed.comm.tls in Dask's configuration"
        )
    try:
        # A Client that fails to connect hangs the exit of Python, so the address is tried first,
        # away from any event loop that a notebook runs.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, knock()).result()
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"no Dask scheduler answers at {scheduler!r} ({error}). "
            "Give the address that `dask scheduler` prints"
        ) from error
    return distributed.Client(scheduler, security=security, set_as_default=False)


def _on_dask(
    function: Callable[[Any], Any], tasks: list[Any], scheduler: str
) -> Generator[Outcome]:
    distributed = import_extra("distributed", "cluster")
    map_id, pickled = uuid.uuid4().hex, [dumps(task) for task in tasks]
    call = partial(_call_on_cluster, map_id, dumps(function))
    futures: dict[Any, int] = {}

    def gathered(positions: list[int]) -> Generator[Outcome]:
        submitted = client.map(call, [pickled[k] for k in positions], pure=False)
        futures.update(zip(submitted, positions, strict=True))
        for future in distributed.as_completed(list(futures), loop=client.loop):
            outcome = _outcome(futures.pop(future), partial(_unpickled_result, future))
            future.release()  # or Dask would compute it again when its worker retires
            yield outcome

    with _connect(distributed, scheduler) as client:
        if not client.nthreads():
            warnings.warn(
                f"the scheduler at {scheduler} has no workers yet; waiting for some", stacklevel=2
            )
        try:
            suspects = []
            for outcome in gathered(list(range(len(tasks)))):
                if isinstance(outcome.error, distributed.KilledWorker):
                    suspects.append(outcome.index)
                else:
                    yield outcome
            # When a whole worker dies, Dask blames the tasks queued on it too. Only one that does
            # it alone is guilty.
            for position in suspects:
                (outcome,) = gathered([position])
                died = isinstance(outcome.error, distributed.KilledWorker)
                yield Outcome(position, error=SimulationError(_DIED)) if died else outcome
        finally:
            with suppress(OSError):  # the scheduler may be what was lost
                client.cancel(list(futures))
                client.run(_end_helpers, map_id, on_error="ignore")


def _unpickled_result(future: Any) -> Any:
    return pickle.loads(future.result())
