"""The run loop: a state advances in chunks, with checks, progress, checkpoints and interrupts."""

import shlex
import signal
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from spikingsorn.compiler.layout import switch
from spikingsorn.display import watched
from spikingsorn.errors import InputError, SimulationError, require_memory
from spikingsorn.runtime.feed import Feed, ShownSymbols
from spikingsorn.runtime.simulator import Simulator
from spikingsorn.storage.recording import Recording
from spikingsorn.storage.signals import signals_deferred
from spikingsorn.storage.tap import Tap
from spikingsorn.units import Duration, quantity

if TYPE_CHECKING:
    from tqdm import tqdm

    from spikingsorn.storage.runfile import RunWriter

Rows = list[NDArray[Any]]  # what each tap took

CHECKPOINT_SECONDS = 20.0
# Short enough to answer Ctrl-C, and long enough to hide the checks between chunks.
_CHUNK_SECONDS = 0.25
_LONGEST_CHUNK_SECONDS = 2.0  # for a state so large that those checks take longer


class Interrupted(KeyboardInterrupt):
    """A run was stopped by Ctrl-C or SIGTERM between two steps. The network is usable.

    Attributes:
        recording: What a run in memory had recorded by then.
    """

    exit_status = 130
    recording: Recording | None = None


def checkpoint_interval(given: Duration) -> float:
    """Return the seconds between two checkpoints."""
    seconds, unit = quantity(given)
    if unit not in ("1", "second") or not seconds >= 0:
        raise InputError(f"checkpoint_every must be a time of 0 s or more, not {given!r}")
    return seconds


@contextmanager
def frozen(simulator: Simulator, rules: Iterable[str]) -> Iterator[None]:
    """Skip some rules for a while."""
    for rule in rules:
        simulator.state[switch(rule)][0] = 0
    try:
        yield
    finally:
        simulator.thaw()


def to_memory(simulator: Simulator, feed: Feed, progress: bool | None) -> Recording:
    """Run to the end of the feed, and return the recording."""
    plan = feed.plan
    shown = {}
    if feed.symbolic and "symbol" in plan.taps:
        shown["symbol"] = ShownSymbols(feed.symbolic)
    recorded = {name: tap for name, tap in plan.taps.items() if name not in shown}
    taps = list(recorded.values())
    counts = [0 if tap.kind == "spikes" else tap.rows(plan.first_step, plan.steps) for tap in taps]
    size = sum(
        n * tap.empty(1).nbytes * (9 if tap.kind == "bits" else 1)
        for tap, n in zip(taps, counts, strict=True)
    )
    remedy = "Stream it to a file with to='run.h5', or record less"
    require_memory(size, f"recording {plan.steps:,} steps", remedy)
    streams = [tap.empty(count) for tap, count in zip(taps, counts, strict=True)]
    filled = [0] * len(taps)

    def keep(rows: Rows) -> None:
        for k, new in enumerate(rows):
            end = filled[k] + len(new)
            if end > len(streams[k]):  # spikes, whose number is not known beforehand
                what = f"at step {simulator.step_count:,}, the recording"
                require_memory(2 * (streams[k].nbytes + new.nbytes), what, remedy)
                streams[k] = np.resize(streams[k], (2 * end, 2))
            streams[k][filled[k] : end] = new
            filled[k] = end

    with signals_deferred(signal.SIGINT) as caught:
        _advance(simulator, feed, taps, keep, caught, progress)
    kept = {
        name: stream[:rows] for name, stream, rows in zip(recorded, streams, filled, strict=True)
    }
    recording = Recording(plan, kept | shown, simulator.snapshot())
    if caught:
        interrupt = Interrupted(f"interrupted; the network stands at step {simulator.step_count:,}")
        interrupt.recording = recording
        raise interrupt
    return recording


def to_file(
    simulator: Simulator, feed: Feed, writer: RunWriter, interval: float, progress: bool | None
) -> None:
    """Run to the end of the feed, with a checkpoint every `interval` seconds and at any stop."""
    due = time.monotonic() + interval
    resume = f"Continue with: spikingsorn resume {shlex.quote(str(writer.path))}"

    def keep(rows: Rows) -> None:
        nonlocal due
        writer.append(rows)
        if time.monotonic() >= due:
            writer.commit(simulator.state)
            due = time.monotonic() + interval

    with signals_deferred(signal.SIGINT, signal.SIGTERM) as caught:
        try:
            try:
                _advance(simulator, feed, list(feed.plan.taps.values()), keep, caught, progress)
            except SimulationError:
                writer.finish(simulator.state)
                raise
            writer.finish(simulator.state)
        except OSError as error:
            raise SimulationError(
                f"writing {writer.path} failed at step {simulator.step_count:,}: "
                f"{error.strerror or error}. Its last checkpoint is intact. {resume}"
            ) from None
    if caught:
        done = simulator.step_count - feed.plan.first_step
        interrupt = Interrupted(
            f"stopped and saved after {done:,} of {feed.plan.steps:,} steps. {resume}"
        )
        interrupt.exit_status = 128 + caught[0]
        raise interrupt


def _advance(
    simulator: Simulator,
    feed: Feed,
    taps: list[Tap],
    keep: Callable[[Rows], None],
    caught: list[int],
    progress: bool | None,
) -> None:
    steps, began, bar = feed.plan.steps, time.monotonic(), None
    largest = feed.largest_job
    with ExitStack() as stack:
        while (done := simulator.step_count - feed.plan.first_step) < steps and not caught:
            if bar is None and _wants_bar(progress, began):
                bar = stack.enter_context(_bar(steps, done))
            job = feed.job(done, min(steps, done + min(simulator.chunk, largest)))
            job.taps = taps
            copying = time.monotonic()
            before = {name: simulator.state[name].copy() for name in simulator.written}
            started = time.monotonic()
            try:
                taken, rows = simulator.backend.advance(job)
            except MemoryError as error:
                simulator.restore(before)
                raise SimulationError(
                    f"{error}. The network is back at step {simulator.step_count:,}"
                ) from None
            seconds = min(max(_CHUNK_SECONDS, 30 * (started - copying)), _LONGEST_CHUNK_SECONDS)
            fitting = taken * seconds / (time.monotonic() - started + 1e-6)
            if taken < simulator.chunk:  # a short job's overhead says nothing against a full one
                fitting = max(fitting, simulator.chunk)
            simulator.chunk = max(1, int(fitting))
            simulator.check(before)
            del before  # two copies of a large state should not live at once
            keep(rows)
            if bar is not None:
                bar.update(taken)


def _wants_bar(progress: bool | None, began: float) -> bool:
    if progress is None:
        return time.monotonic() > began + 1 and watched()
    return progress


def _bar(steps: int, done: int) -> tqdm:
    from tqdm import tqdm  # tqdm.auto warns in a notebook that has no ipywidgets

    pause = 0.2 if watched() else 10
    return tqdm(total=steps, initial=done, unit="step", unit_scale=True, mininterval=pause)
