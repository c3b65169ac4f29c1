"""One run of a script's library, with the turns that it leaves to Python."""

import ctypes
import time
from collections.abc import Callable
from ctypes import c_int64, c_void_p
from functools import lru_cache
from pathlib import Path

import brian2 as b2
import numpy as np
from brian2.core.variables import DynamicArrayVariable
from brian2.spatialneuron.spatialneuron import SpatialStateUpdater

from spikingsorn.compiler import cpp, toolchain
from spikingsorn.compiler.program import Program
from spikingsorn.compiler.scripts.queues import Queue, step_of
from spikingsorn.compiler.scripts.script import Script, Staging
from spikingsorn.runtime.compiled import OpenModel

_PAUSED, _FINISHED = 0, -2  # as in sorn/clocks.h
_CHUNK_SECONDS = 0.1  # short enough to answer Ctrl-C
_THREADED_CHUNK = 20  # steps; threads start anew after each of Python's turns


class _Progress(ctypes.Structure):
    _fields_ = (("place", c_int64), ("steps", c_int64), ("threads", c_int64), ("ends", c_void_p))


def library_of(program: Program, compiler: list[str], alone: bool) -> Path:
    """Return the compiled library of a script's program. `write_source` explains `alone`."""
    return toolchain.compile_library(_source(_Keyed(program), alone), compiler)


class _Keyed(str):
    """A program as the key of a cache."""

    program: Program

    def __new__(cls, program: Program) -> _Keyed:
        key = super().__new__(cls, repr(program))
        key.program = program
        return key


@lru_cache(maxsize=32)
def _source(key: _Keyed, alone: bool) -> str:
    return cpp.write_source(key.program, "device.cpp", alone)


class Stepping:
    """Advances a network to the ends of its clocks, or until it is stopped."""

    def __init__(
        self,
        network: b2.Network,
        script: Script,
        clocks: list[b2.Clock],
        library: Path,
        threads: int,
    ) -> None:
        self._network, self._script, self._clocks, self._library = network, script, clocks, library
        self._ends = np.array([clock._i_end for clock in clocks], np.int64)
        self._times = [clock.variables["t"].get_value() for clock in clocks]
        self._growing = [
            variable for variable in script.names if isinstance(variable, DynamicArrayVariable)
        ]

        # A cable's solver touches only arrays of its own, which never move, so it needs nothing
        # handed over.
        self._cables = {
            place: obj.codeobj.run
            for place, (obj, _) in script.hosted.items()
            if type(obj) is SpatialStateUpdater
        }

        self._shortest_dt = min(clock.dt_ for clock in clocks)
        hosted_steps = [obj.clock.dt_ / self._shortest_dt for obj, _ in script.hosted.values()]
        threads = threads if min(hosted_steps, default=np.inf) >= _THREADED_CHUNK else 1
        self._progress = _Progress(0, 0, threads, self._ends.ctypes.data)
        self._open()

    @property
    def stopped(self) -> bool:
        """Whether `stop` has been called, by the script or for Ctrl-C."""
        return self._network._stopped or b2.Network._globally_stopped

    def run(self, between_chunks: Callable[[], float]) -> None:
        """Run to the end, or until stopped.

        `between_chunks` is called now and then, and returns the most seconds until its next call.
        """
        chunk, seconds = 1, between_chunks()
        try:
            while not self.stopped:
                began, self._progress.steps = time.perf_counter(), chunk
                outcome = self._chunk()
                self._hand_over()
                if outcome == _FINISHED:
                    break
                pace = (chunk - self._progress.steps) / (time.perf_counter() - began + 1e-7)
                seconds = between_chunks()
                chunk = max(1, min(16 * chunk, int(pace * min(seconds, _CHUNK_SECONDS))))
        finally:
            self._model.close()
            self._hand_over()
            self.return_spikes()

    def return_spikes(self) -> None:
        """Put the spikes in flight into Brian2's queues."""
        for queue in self._script.queues:
            queue.hand_back(self._next_step(queue))

    def take_spikes(self) -> None:
        """Go on with the spikes in Brian2's queues, after a callback has restored the network."""
        for queue in self._script.queues:
            self._script.added[queue.pending] = queue.take_over(self._next_step(queue))
        self._model.close()
        self._open()

    def _next_step(self, queue: Queue) -> int:
        """Return a pathway's next step. Python may be called in a step after the pathway's turn."""
        clock = queue.pathway.clock
        due = clock.t_ - self._now() < 1e-4 * self._shortest_dt
        had_its_turn = due and self._progress.place > queue.callbacks_before
        return step_of(clock) + bool(had_its_turn)

    def _now(self) -> float:
        return float(min(t[0] for t in self._times))

    def end(self) -> None:
        """Empty the lists of events, as Brian2's thresholds do after a run."""
        arrays = self._script.arrays()
        for block in self._script.program.step:
            if block.kind == "detect":
                arrays[block.arrays["events"]][-1] = 0

    def _open(self) -> None:
        self._sizes = [variable.size for variable in self._growing]
        self._model = OpenModel(self._library, self._script.arrays())

    def _chunk(self) -> int:
        run, progress = self._model.library.sorn_run, ctypes.byref(self._progress)
        while (place := run(self._model.handle, progress)) > 0:
            if solve := self._cables.get(place):
                solve()
                continue
            obj, _ = self._script.hosted[place]
            self._hand_over()
            obj.run()
            if self._sizes != [variable.size for variable in self._growing]:
                self._model.close()
                self._open()
            if self.stopped:
                self._progress.steps = 0
        if place not in (_PAUSED, _FINISHED):
            raise MemoryError("there is not enough memory for the index of the network's synapses")
        return place

    def _hand_over(self) -> None:
        """Bring the network's time and its monitors up to date, before Python looks at them."""
        self._network.t_ = self._now()
        for staging in self._script.stagings:
            if staging.staged[0]:
                _drain(staging)


def _drain(staging: Staging) -> None:
    monitor, count = staging.monitor, int(staging.staged[0])
    length = monitor.variables["N"].get_value()
    before = int(length[0])
    monitor.resize(before + count)
    for name, rows in staging.rows.items():
        monitor.variables[name].get_value()[before:] = rows[:count]
    length[0], staging.staged[0] = before + count, 0
