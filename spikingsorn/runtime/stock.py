"""A network as objects for unmodified Brian2, in the caller's process and on its device."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import brian2 as b2
import numpy as np
from numpy.typing import NDArray

from spikingsorn.compiler.layout import switch
from spikingsorn.compiler.lowering.noise import Noise
from spikingsorn.compiler.lowering.objects import Assembly
from spikingsorn.compiler.lowering.schedule import Schedule
from spikingsorn.compiler.lowering.syntax import expression
from spikingsorn.compiler.lowering.tasks import Task, detection
from spikingsorn.errors import require_memory
from spikingsorn.runtime.backend import Input, Job
from spikingsorn.runtime.delays import in_flight, longest_delay
from spikingsorn.runtime.growth import as_table
from spikingsorn.runtime.simulator import Simulator


def to_brian2(simulator: Simulator, job: Job) -> b2.Network:
    """Return a `brian2.Network` that holds the simulator's state.

    It shows the job's stimulus, and nothing after it.
    """
    simulator.require_declarations("be turned into Brian2's objects again")
    return _Translation(simulator).network(job)


class _Translation:
    def __init__(self, simulator: Simulator) -> None:
        self.layout, self.state, self.dt = simulator.layout, simulator.state, simulator.model.dt
        for name in self.layout.growing:  # stock Brian2 cannot add synapses during a run
            targets, sources = self.layout.shape(name)
            size = 16 * len(self.layout.synaptic(name)) * sources * targets
            require_memory(size, f"a table of all pairs of {name!r}", "Use fewer units")
            self.state = self.state | as_table(self.layout, self.state, name)
        self.schedule, self.first_step = Schedule(simulator.build.structure), simulator.step_count
        self.namespace: dict[str, Any] = {}

        noise, shared = Noise(self.schedule), self.schedule.shared()
        tasks = [
            task
            for task in self.schedule.phases["step"]
            if not task.rule or self.state[switch(task.rule)][0]
        ]
        tasks = list(self._on_one_clock(tasks))
        self.schedule.phases = {"step": list(self._with_spikes_in_flight(tasks))}
        self.assembly = Assembly(
            self.schedule, noise, shared, self.dt, self.namespace, self.first_step
        )

    def network(self, job: Job) -> b2.Network:
        assembly, state = self.assembly, self.state
        network = b2.Network(assembly.shared, *assembly.owners.values())
        for name in self.layout.connections:
            if len(state[f"{name}.i"]):
                assembly.owners[name].connect(i=state[f"{name}.i"], j=state[f"{name}.j"])
            else:
                network.remove(assembly.owners[name])

        assembly.shared.variables["first_step"].set_value(self.first_step)
        for name, variable in assembly.variables().items():
            last = name.rpartition(".")[2]
            if name not in ("step", "dt") and last not in ("i", "j") and len(state[name]):
                shift = self.first_step * self.dt if last in ("lastspike", "lastupdate") else 0
                variable.set_value(state[name] - shift if shift else state[name])
        for task, pathway in assembly.runners["step"]:
            if task.delayed and len(synapses := state[f"{task.owner}.i"]):
                delays = np.broadcast_to(state[f"{task.owner}.delay"], len(synapses))
                pathway.variables["delay"].set_value(delays)
        self._present(job)
        return network

    def _series(self, name: str, values: NDArray[Any], interval: float | None = None) -> str:
        """Add a TimedArray, which holds its last row for ever, and return its name."""
        array = b2.TimedArray(values, dt=(interval or self.dt) * b2.second, name=f"{name}*")
        self.namespace[name] = array
        return name

    def _present(self, job: Job) -> None:
        if job.symbols is None:
            lines = ["symbol = -1"]
        else:
            series = self._series("symbol_series", np.append(job.symbols, -1).astype(float))
            lines = [f"symbol = int({series}(t))"]
        for name, values in job.signals.items():
            series = self._series(f"{name}_series", np.append(values, self.state[name]))
            lines.append(f"{name} = {series}(t) * {self.layout.signals[name]}")
        self.assembly.shared.run_regularly(
            "\n".join(lines), when="before_start", order=0, name="shared_stimulus"
        )

        stimuli = {each.population: self._stimulus(each, job.steps) for each in job.inputs}
        for name in self.layout.groups:
            if f"{name}.stimulus" in self.state:
                code = f"stimulus = {stimuli.get(name, 0)}"
                self.assembly.owners[name].run_regularly(
                    code, when="before_start", order=1, name=f"{name}_stimulus"
                )

    def _stimulus(self, given: Input, steps: int) -> str:
        name, size = given.population, self.layout.groups[given.population].size
        if given.kind != "symbols":
            drive = np.vstack([given.stimulus(0, steps, size), np.zeros(size)])
            return f"{self._series(f'{name}_drive', drive)}(t, i)"
        each_symbol = dataclasses.replace(given, values=np.arange(-1, len(given.pools)))
        rows = each_symbol.stimulus(0, len(given.pools) + 1, size)
        table = self._series(f"{name}_pools", rows, interval=1)
        symbols = self._series(f"{name}_symbols", np.append(given.values, -1).astype(float))
        return f"{table}(({symbols}(t) + 1) * second, i)"

    def _on_one_clock(self, tasks: list[Task]) -> Iterator[Task]:
        """Turn rare work into the answer to an event that all units have at once.

        A second clock would drift.
        """
        defined = set()
        for task in tasks:
            if task.every == 1 or not task.code:
                yield task
                continue
            connection, event = self.layout.connections.get(task.owner), f"every_{task.every}"
            population = connection.source if connection else task.owner
            if (population, event) not in defined:
                defined.add((population, event))
                due = expression(f"(t_in_timesteps + 1) % {task.every} == 0")
                yield detection(population, due, event)
            yield dataclasses.replace(
                task, kind="on_pre" if connection else "on_event", event=event, every=1
            )

    def _with_spikes_in_flight(self, tasks: list[Task]) -> Iterator[Task]:
        """Give each delayed pathway a twin that delivers the spikes under way at the start."""
        for task in tasks:
            source = self.schedule.listened(task) if task.delayed else ""
            if source and in_flight(self.layout, self.state, source):
                longest = longest_delay(self.layout, self.state, source)
                if f"{source}_fired" not in self.namespace:
                    self._series(f"{source}_fired", self._last_spikes(source, longest))
                    early = expression(f"t_in_timesteps - first_step < {longest}")
                    yield detection(source, early, "early_step")
                sent = f"(t_in_timesteps - first_step + {longest} + 0.25) * dt - delay"
                fired = expression(f"{source}_fired({sent}, i)")
                code = self.schedule.links[task.owner].only_if(fired, task.code)
                yield dataclasses.replace(task, code=code, event="early_step", delayed=False)
            yield task

    def _last_spikes(self, population: str, steps: int) -> NDArray[np.float64]:
        """Return the raster of the last steps, followed by a row of silence."""
        size = self.layout.groups[population].size
        history = self.state[f"{population}.history"].reshape(-1, size + 1)
        raster = np.zeros((steps + 1, size))
        for k in range(steps):
            row = history[(self.first_step - steps + k) % len(history)]
            raster[k, row[: row[-1]]] = 1
        return raster
