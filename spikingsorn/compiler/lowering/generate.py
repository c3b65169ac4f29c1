"""From a structure to a program. It changes Brian2's settings, so a child does it."""

import logging
from collections.abc import Iterator
from typing import Any

import brian2 as b2

from spikingsorn.compiler.effects import arrays_used
from spikingsorn.compiler.layout import Group, Layout, Variable, switch
from spikingsorn.compiler.lowering import upkeep
from spikingsorn.compiler.lowering.description import describe
from spikingsorn.compiler.lowering.growth import REACH
from spikingsorn.compiler.lowering.noise import Noise
from spikingsorn.compiler.lowering.objects import Assembly, Runner
from spikingsorn.compiler.lowering.schedule import Schedule
from spikingsorn.compiler.lowering.tasks import Task
from spikingsorn.compiler.program import POST, PRE, Array, Block, Clock, Program
from spikingsorn.compiler.reading import Reader, capturing
from spikingsorn.compiler.structure import Structure
from spikingsorn.units import unit_name


def generate(structure: Structure) -> tuple[Program, Layout, str]:
    """Return a structure's program, its layout, and the text that describes it."""
    b2.BrianLogger.console_handler.setLevel(logging.ERROR)
    b2.prefs.reset_to_defaults()
    b2.prefs.codegen.target = "numpy"
    with capturing():
        schedule = Schedule(structure)
        description, noise = describe(schedule), Noise(schedule)
        upkeep.watch_inputs(schedule)
        upkeep.add_edit_phases(schedule)
        # The step's length arrives at run time.
        assembly = Assembly(schedule, noise, schedule.shared(), dt=1, namespace={})
        assembly.prepare()
        reader = _ModelReader(assembly)
        return reader.program, reader.layout(), description


class _ModelReader(Reader):
    def __init__(self, assembly: Assembly) -> None:
        super().__init__()
        self.assembly, self.schedule = assembly, assembly.schedule
        self._declared = assembly.variables()
        for name, variable in self._declared.items():
            self.name(variable, name)
        time = self.name(assembly.clock.variables["t"], "t", scratch=True)
        self.program.clocks.append(Clock("step", time, "dt"))

        for name in self.schedule.units:
            self._read_population(name)
        for name in self.schedule.links:
            self._read_projection(name)
        for phase, runners in assembly.runners.items():
            blocks = [self._block(task, runner, phase) for task, runner in self._needed(runners)]
            if phase == "step":
                self.program.step = blocks
            elif blocks:
                self.program.phases[phase] = blocks

    def layout(self) -> Layout:
        schedule, signals = self.schedule, self.schedule.structure.signals
        read, written = arrays_used(self.program)
        groups = {
            name: Group(units.declared.size, units.declared.binary, schedule.listens(name))
            for name, units in schedule.units.items()
        }
        variables = {}
        for name in self.program.state:
            array, declared = self.program.arrays[name], self._declared.get(name)
            variables[name] = Variable(
                array.dtype,
                unit="1" if declared is None else unit_name(declared.dim),
                scalar=array.scalar,
                read=name in read,
                written=name in written or name in signals,
                hidden=self._hidden(name),
            )
        connections = {name: links.storage for name, links in schedule.links.items()}
        transient = upkeep.transient_variables(schedule)
        defined = [f"{n}.{e}" for n, owner in schedule.owners.items() for e in owner.equations]
        unstored = [name for name in defined if name not in variables and not self._hidden(name)]
        phases = list(self.program.phases)
        return Layout(groups, connections, variables, signals, transient, phases, unstored)

    def _read_population(self, name: str) -> None:
        units, owner = self.schedule.units[name], self.assembly.owners[name]
        for event in owner.events:
            self.name(owner.variables[f"_{event}space"], f"{name}.{event}_events", scratch=True)
        if "stimulus" in units.equations:
            self.program.stimuli.append(f"{name}.stimulus")
        if not units.declared.binary:
            self.program.arrays[f"{name}.history"] = Array("int32")

    def _read_projection(self, name: str) -> None:
        storage, owner = self.schedule.links[name].storage, self.assembly.owners[name]
        alive = f"{name}.alive" if storage.mortal else ""
        # Brian2 updates event-driven variables without our guard for vacant pairs.
        dense = storage.dense and owner.event_driven is None
        arrays = [key for key, variable in self._declared.items() if not variable.scalar]
        own = [key for key in arrays if key.startswith(f"{name}.")]
        in_order = dict.fromkeys([f"{name}.i", f"{name}.j", alive, *own])
        columns = tuple(in_order) if storage.grows else ()
        self.synapses(owner, alive=alive, table=storage.table, dense=dense, columns=columns)

    def _needed(self, runners: list[Runner]) -> Iterator[Runner]:
        """Leave out what has no code, and the events that nothing answers."""
        answers = [task for task, _ in runners if task.kind.startswith(("on_", "remember"))]
        heard = {(self.schedule.listened(task), task.event) for task in answers}
        for task, runner in runners:
            unheard = task.kind == "detect" and (task.owner, task.event) not in heard
            if not unheard and (runner is None or runner.codeobj):
                yield task, runner

    def _block(self, task: Task, runner: Any, phase: str) -> Block:
        if runner is None:
            arrays = {"events": f"{task.owner}.spike_events", "history": f"{task.owner}.history"}
            size = len(self.assembly.owners[task.owner])
            return Block(f"{task.owner}_remember", "remember", task.owner, size, arrays=arrays)
        block = self.block(runner.codeobj, runner.name)
        block.all_pairs, block.only_vacant = task.all_pairs, task.only_vacant
        if task.kind == "total":
            block = self._total(block)
        elif task.only_vacant and task.code[0].name == REACH:
            for name in ("X_pre", "Y_pre", "X_post", "Y_post"):
                block.arrays[name] = block.accesses[name].array
        if phase == "step":
            block.switch = switch(task.rule) if task.rule else ""
            block.every, block.offset = task.every, 1
        if task.delayed:
            block.arrays["history"] = f"{self.schedule.listened(task)}.history"
            block.arrays["delay"] = f"{task.owner}.delay"
            block.numbers["uniform"] = self.schedule.links[task.owner].storage.delays == "uniform"
        return block

    def _total(self, sweep: Block) -> Block:
        """Return the block that does `a_pre += b_post` for all pairs without visiting them."""
        ends = {access.index: access.array for access in sweep.accesses.values()}
        synapses = self.program.synapses[sweep.owner]
        arrays, numbers = {"total": ends[PRE], "terms": ends[POST]}, {"count": synapses.sources}
        return Block(sweep.name, "total", size=synapses.targets, arrays=arrays, numbers=numbers)

    def _hidden(self, name: str) -> bool:
        owner, _, variable = name.rpartition(".")
        structure = self.schedule.structure
        if not owner:
            return name not in (*structure.parameters, *structure.signals, "symbol")
        if equation := self.schedule.owners[owner].equations.get(variable):
            return equation.hidden
        return variable not in ("i", "j", "lastspike", "not_refractory")
