"""The whole way from a structure to a program and its layout. It changes Brian2's settings, so it runs in the child."""

import logging
from typing import Any

import brian2 as b2

from spikingsorn.compiler.effects import arrays_used
from spikingsorn.compiler.layout import Group, Layout, Variable, switch
from spikingsorn.compiler.lowering import upkeep
from spikingsorn.compiler.lowering.description import describe
from spikingsorn.compiler.lowering.growth import REACH
from spikingsorn.compiler.lowering.noise import Noise
from spikingsorn.compiler.lowering.objects import Assembly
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
        assembly = Assembly(
            schedule, noise, schedule.shared(), dt=1, namespace={}
        )  # the step's length arrives at run time
        assembly.prepare()
        reader = _ModelReader(assembly)
        return reader.program, reader.layout(), description


class _ModelReader(Reader):
    def __init__(self, assembly: Assembly) -> None:
        super().__init__()
        self.assembly, self.schedule, program = assembly, assembly.schedule, self.program
        self._declared = assembly.variables()
        for name, variable in self._declared.items():
            self.name(variable, name)
        program.clocks.append(
            Clock("step", self.name(assembly.clock.variables["t"], "t", scratch=True), "dt")
        )

        for name, units in self.schedule.units.items():
            owner = assembly.owners[name]
            for event in owner.events:
                self.name(owner.variables[f"_{event}space"], f"{name}.{event}_events", scratch=True)
            if "stimulus" in units.equations:
                program.stimuli.append(f"{name}.stimulus")
            if not units.declared.binary:
                program.arrays[f"{name}.history"] = Array("int32")
        for name, links in self.schedule.links.items():
            storage, alive = links.storage, f"{name}.alive" if links.storage.mortal else ""
            # Brian2 updates event-driven variables without our guard for vacant pairs.
            dense = storage.dense and assembly.owners[name].event_driven is None
            own = [
                key
                for key, each in self._declared.items()
                if key.startswith(f"{name}.") and not each.scalar
            ]
            columns = (
                tuple(dict.fromkeys([f"{name}.i", f"{name}.j", alive, *own]))
                if storage.grows
                else ()
            )
            self.synapses(
                assembly.owners[name],
                alive=alive,
                table=storage.table,
                dense=dense,
                columns=columns,
            )

        for phase, runners in assembly.runners.items():
            heard = {
                (self.schedule.listened(t), t.event)
                for t, _ in runners
                if t.kind.startswith("on_") or t.kind == "remember"
            }
            needed = [
                (t, runner)
                for t, runner in runners
                if t.kind != "detect" or (t.owner, t.event) in heard
            ]
            blocks = [
                self._block(t, runner, phase)
                for t, runner in needed
                if runner is None or runner.codeobj
            ]
            if phase == "step":
                program.step = blocks
            elif blocks:
                program.phases[phase] = blocks

    def _block(self, task: Task, runner: Any, phase: str) -> Block:
        if runner is None:
            arrays = {"events": f"{task.owner}.spike_events", "history": f"{task.owner}.history"}
            return Block(
                f"{task.owner}_remember",
                "remember",
                task.owner,
                len(self.assembly.owners[task.owner]),
                arrays=arrays,
            )
        block = self.block(runner.codeobj, runner.name)
        block.all_pairs, block.only_vacant = task.all_pairs, task.only_vacant
        if task.kind == "total":
            ends = {access.index: access.array for access in block.accesses.values()}
            synapses, arrays = (
                self.program.synapses[block.owner],
                {"total": ends[PRE], "terms": ends[POST]},
            )
            block = Block(
                block.name,
                "total",
                size=synapses.targets,
                arrays=arrays,
                numbers={"count": synapses.sources},
            )
        elif task.only_vacant and task.code[0].name == REACH:
            block.arrays |= {
                name: block.accesses[name].array for name in ("X_pre", "Y_pre", "X_post", "Y_post")
            }
        if phase == "step":
            block.switch, block.every, block.offset = (
                switch(task.rule) if task.rule else "",
                task.every,
                1,
            )
        if task.delayed:
            block.arrays |= {
                "history": f"{self.schedule.listened(task)}.history",
                "delay": f"{task.owner}.delay",
            }
            block.numbers["uniform"] = self.schedule.links[task.owner].storage.delays == "uniform"
        return block

    def layout(self) -> Layout:
        read, written = arrays_used(self.program)
        written |= self.schedule.structure.signals.keys()
        groups = {
            name: Group(units.declared.size, units.declared.binary, self.schedule.listens(name))
            for name, units in self.schedule.units.items()
        }
        variables = {}
        for name in self.program.state:
            array, declared = self.program.arrays[name], self._declared.get(name)
            unit = "1" if declared is None else unit_name(declared.dim)
            variables[name] = Variable(
                array.dtype, unit, array.scalar, name in read, name in written, self._hidden(name)
            )
        connections = {name: links.storage for name, links in self.schedule.links.items()}
        transient = upkeep.transient_variables(self.schedule)
        return Layout(
            groups,
            connections,
            variables,
            self.schedule.structure.signals,
            transient,
            list(self.program.phases),
        )

    def _hidden(self, name: str) -> bool:
        owner, _, variable = name.rpartition(".")
        structure = self.schedule.structure
        if not owner:
            return name not in (*structure.parameters, *structure.signals, "symbol")
        equation = self.schedule.owners[owner].equations.get(variable)
        return (
            equation.hidden
            if equation
            else variable not in ("i", "j", "lastspike", "not_refractory")
        )
