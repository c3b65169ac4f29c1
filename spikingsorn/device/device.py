"""The Brian2 device: Brian2's runtime mode, with the whole step in one compiled library."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import brian2 as b2
import numpy as np
from brian2.codegen.runtime.numpy_rt import NumpyCodeObject
from brian2.core.namespace import get_local_namespace
from brian2.core.network import TextReport
from brian2.core.variables import ArrayVariable
from brian2.devices.device import RuntimeDevice
from brian2.units.fundamentalunits import fail_for_dimension_mismatch
from brian2.utils.logger import get_logger

from spikingsorn.compiler import toolchain
from spikingsorn.compiler.reading import capturing
from spikingsorn.compiler.scripts.script import Script, clocks_of, does_something
from spikingsorn.device.noise import NoiseKey
from spikingsorn.device.stepping import Stepping, library_of
from spikingsorn.errors import SimulationError, whole_number
from spikingsorn.runtime.state import aligned

_logger = get_logger("brian2.devices.spikingsorn")

Report = Callable[..., None]


class Device(RuntimeDevice):
    """Selected by `brian2.set_device("spikingsorn")`, optionally with `threads=2`.

    Attributes:
        left_to_brian2: The objects of the last run that were not compiled, by name, each with the
            reason.
    """

    def __init__(self) -> None:
        super().__init__()
        self.left_to_brian2: dict[str, str] = {}
        self._threads, self._noise, self._for_a_run = 1, NoiseKey(), False
        self._running: dict[b2.Network, Stepping] = {}

    def activate(self, build_on_run: bool = True, **options: Any) -> None:
        self._threads = whole_number(options.get("threads", 1), "threads", 1, 1024)
        super().activate(build_on_run=build_on_run, **options)

    def code_object_class(
        self, codeobj_class: type | None = None, fallback_pref: str = "codegen.target"
    ) -> type:
        # Code that runs once, such as that of `connect`, is done in NumPy long before Cython would
        # have compiled it.
        if codeobj_class is None and b2.prefs[fallback_pref] == "auto" and not self._for_a_run:
            return NumpyCodeObject
        return super().code_object_class(codeobj_class, fallback_pref)

    def add_array(self, var: ArrayVariable) -> None:
        super().add_array(var)
        if isinstance(self.arrays[var], np.ndarray):
            self.arrays[var] = aligned(self.arrays[var])

    def seed(self, seed: int | None = None) -> None:
        super().seed(seed)
        self._noise = NoiseKey()

    def get_random_state(self) -> dict[str, Any]:
        return super().get_random_state() | {"noise_key": vars(self._noise).copy()}

    def set_random_state(self, state: dict[str, Any]) -> None:
        super().set_random_state(state)
        self._noise = NoiseKey(**state.get("noise_key", {}))

    def network_store(self, network: b2.Network, *arguments: Any, **options: Any) -> None:
        """What `brian2.Network.store` calls, perhaps from a callback in the middle of a run."""
        if network in self._running:
            self._running[network].return_spikes()
        b2.Network.store.original_function(network, *arguments, **options)

    def network_restore(self, network: b2.Network, *arguments: Any, **options: Any) -> None:
        """Likewise for `restore`."""
        b2.Network.restore.original_function(network, *arguments, **options)
        if network in self._running:
            self._running[network].take_spikes()

    def network_run(
        self,
        network: b2.Network,
        duration: b2.Quantity,
        report: Report | str | None = None,
        report_period: b2.Quantity = 10 * b2.second,
        namespace: dict[str, Any] | None = None,
        profile: bool | None = None,
        level: int = 0,
    ) -> None:
        """What `brian2.Network.run` calls, with its arguments."""
        for given in (duration, report_period):
            fail_for_dimension_mismatch(
                given, b2.second, "run takes its duration and report_period as times"
            )
        namespace = get_local_namespace(level=level + 2) if namespace is None else namespace
        objects, compiler = network.sorted_objects, toolchain.find_compiler()
        clocks = clocks_of(objects)

        profiling = self.build_options.get("profile") if profile is None else profile
        obstacles = {
            "no C++ compiler was found": not compiler,
            "profiling times Brian2's own code": profiling,
            "a clock has irregular steps": any(type(clock) is not b2.Clock for clock in clocks),
        }
        obstacle = next(filter(obstacles.get, obstacles), None)
        if obstacle or not objects or duration < 0:
            self._note({network.name: obstacle} if obstacle else {})
            with self._generating_for_a_run():
                run = b2.Network.run.original_function
                return run(
                    network,
                    duration,
                    report=report,
                    report_period=report_period,
                    namespace=namespace,
                    profile=profile,
                )

        start, end = network.t, network.t + duration
        network._clocks = set(clocks)
        for clock in clocks:
            clock.set_interval(start, end)
        with capturing():
            network.before_run(namespace)
        acting = [obj for obj in objects if does_something(obj)]
        # A function that reports progress may look at the network too.
        script, library = _compiled(acting, clocks, compiler or [], alone=not callable(report))
        self._leave_to_brian2(script, namespace)

        draws = any("_noise_key" in block.accesses for block in script.program.step)
        if draws:
            script.start_noise(self._noise.for_run(network), self._noise.since)
        stepping = Stepping(network, script, clocks, library, self._threads)
        self._run(network, stepping, duration, _reporter(report), float(report_period))
        self._noise.ran(network)

    def _run(
        self,
        network: b2.Network,
        stepping: Stepping,
        duration: b2.Quantity,
        report: Report,
        period: float,
    ) -> None:
        start, began = network.t, time.time()
        limit = np.inf if self._maximum_run_time is None else began + float(self._maximum_run_time)
        next_report = began + period

        def between_chunks() -> float:
            nonlocal next_report
            now = time.time()
            if now > next_report and duration > 0:
                completed = float((network.t - start) / duration)
                report((now - began) * b2.second, completed, start, duration)
                next_report = now + period
            network._stopped |= now > limit
            return min(next_report, limit) - now

        report(0 * b2.second, 0.0, start, duration)
        b2.Network._globally_running, self._running[network] = True, stepping
        try:
            stepping.run(between_chunks)
        finally:
            b2.Network._globally_running = False
            del self._running[network]
        if not stepping.stopped:
            network.t_ = float(start + duration)

        self._last_run_time = time.time() - began
        self._last_run_completed_fraction = (network.t - start) / duration if duration > 0 else 1.0
        for obj in network.sorted_objects:
            if isinstance(obj, b2.Group):
                obj._check_for_invalid_states()
        report(self._last_run_time * b2.second, self._last_run_completed_fraction, start, duration)
        stepping.end()
        network.after_run()
        network._profiling_info = None

    def _leave_to_brian2(self, script: Script, namespace: dict[str, Any] | None) -> None:
        """Have Brian2 generate its own code for the objects that are not compiled."""
        hosted = script.hosted.values()
        for obj in (obj for obj, _ in hosted if obj.code_objects):
            try:
                try:
                    with self._generating_for_a_run():
                        obj.before_run(namespace)
                except NotImplementedError:
                    # A function is written in Python alone, which only NumPy can call.
                    obj.before_run(namespace)
            except Exception as error:
                message = "An error occurred when preparing an object."
                raise b2.BrianObjectException(message, obj) from error
        self._note({obj.name: reason for obj, reason in hosted})

    def _note(self, reasons: dict[str, str]) -> None:
        self.left_to_brian2 = reasons
        for name, reason in reasons.items():
            message = f"{name!r} is not compiled and runs through Brian2: {reason}."
            _logger.info(message, "not_compiled", once=True)

    @contextmanager
    def _generating_for_a_run(self) -> Iterator[None]:
        before, self._for_a_run = self._for_a_run, True
        try:
            yield
        finally:
            self._for_a_run = before


def _compiled(
    objects: list[b2.BrianObject], clocks: list[b2.Clock], compiler: list[str], alone: bool
) -> tuple[Script, Path]:
    script = Script(objects, clocks)
    try:
        return script, library_of(script.program, compiler, alone)
    except SimulationError:
        if not script.program.support:
            raise
    # The user's C++ counts on something that only Brian2's build has.
    script = Script(objects, clocks, users_cpp=False)
    return script, library_of(script.program, compiler, alone)


def _reporter(report: Report | str | None) -> Report:
    if report is None:
        return lambda *_: None
    if report in ("text", "stdout", "stderr"):
        return TextReport(sys.stderr if report == "stderr" else sys.stdout)
    if not callable(report):
        kind = ValueError if isinstance(report, str) else TypeError
        raise kind(f"report must be 'text', 'stdout', 'stderr' or a function, not {report!r}")
    return report
