"""A program as one C++ file with a C interface."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from spikingsorn.compiler import loops
from spikingsorn.compiler.effects import Effects
from spikingsorn.compiler.expressions import Staged, local
from spikingsorn.compiler.program import OWN, POST, PRE, Block, Program, Synapses
from spikingsorn.compiler.rendering import C_TYPES, Rendering


class Kept(NamedTuple):
    """A C++ object that lives from step to step, and that can be made again from the state."""

    member: str
    type: str
    arguments: str = ""


@dataclass
class Function:
    """A block's function, and how the model calls it. If it makes or removes synapses, `rewired` is their wiring."""

    block: Block
    name: str
    text: str
    arguments: list[str]
    rewired: str = ""


def write_source(program: Program, template: str = "model.cpp") -> str:
    """Return the C++ of a program. Parameters, wiring and state arrive at run time."""
    writer = _Writer(program)
    step = [writer.function(block, first) for first, block in loops.fused(program.step)]
    phases = [[writer.function(block) for block in blocks] for blocks in program.phases.values()]
    return _template(template).render(
        program=program,
        step=step,
        phases=phases,
        slots=writer.slots,
        kept=writer.kept.values(),
        pointer=writer.pointer,
        c_types=C_TYPES,
    )


def paths(program: Program) -> dict[str, str]:
    """Return the way that each block of a step takes."""
    return {block.name: loops.choose(block, Effects(block), program).path for block in program.step}


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )


def _template(name: str) -> jinja2.Template:
    return _environment().get_template(name)


class _Writer:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.slots = {name: slot for slot, name in enumerate(program.state)}
        self.kept: dict[str, Kept] = {}
        self._numbers = {name: number for number, name in enumerate(program.arrays)}
        self._functions = 0

    def pointer(self, array: str) -> str:
        """Return an array's name in C++. The number keeps "a.b_c" apart from "a_b.c"."""
        return f"{array.replace('.', '_').lstrip('_')}_{self._numbers[array]}"

    def length(self, array: str) -> str:
        return f"lengths[{self.slots[array]}]"

    def function(self, block: Block, first: Block | None = None) -> Function:
        """Return a block's function. A threshold's may do the update `first` too."""
        self._functions += 1
        name = f"{block.name}_block{self._functions}"
        if block.kind == "host":
            return Function(block, name, "", [])

        effects = Effects(block)
        loop = loops.choose(block, effects, self.program)
        synapses = self.program.synapses.get(block.owner) if block.on_synapses else None
        alive = [
            n
            for n, access in block.accesses.items()
            if synapses and access.array and access.array == synapses.alive
        ]
        in_vectors = loop.independent and not synapses
        flags = (
            loops.flags([first, block] if first else [block], self.program) if in_vectors else {}
        )
        staged = Staged(flags) if in_vectors else None
        rendering = Rendering(block, effects, self.pointer, staged, supplied=alive)

        clock = self.program.clocks[block.clock]
        arrays = [
            access.array for each in (first, block) if each for access in each.accesses.values()
        ]
        arrays += [array for each in (first, block) if each for array in each.arrays.values()]
        arrays += [synapses.pre, synapses.post, synapses.alive] if synapses else []
        arrays = list(dict.fromkeys(filter(None, [*arrays, clock.step])))
        kept = self._kept(block, loop, name)
        self.kept |= {each.member: each for each in kept.values()}

        def touched(index: str) -> list[str]:
            return list(
                dict.fromkeys(
                    a.array for a in block.accesses.values() if a.index == index and a.array
                )
            )

        update = first and Rendering(first, Effects(first), self.pointer, staged, suffix="first")
        vacant = _vacant(block, effects, loop, rendering, synapses) if synapses else None
        template = "advance_and_detect" if update else "pairs" if vacant else block.kind
        text = _template(f"blocks/{template}.cpp").render(
            vacant=vacant,
            first=update and {"once": update.once(), "each": update.each()},
            name=name,
            block=block,
            way=loop,
            synapses=synapses,
            alive=local(alive[0]) if alive else "",
            arrays={
                self.pointer(array): C_TYPES[self.program.arrays[array].dtype] for array in arrays
            },
            roles={role: self.pointer(array) for role, array in block.arrays.items()},
            step=self.pointer(clock.step),
            flags={self.pointer(array): uses for array, uses in flags.items()},
            streams=staged.streams if staged else [],  # the two bodies fill this in
            kept=kept,
            once=rendering.once(),
            each=rendering.each(loop.guard, loop.path == "vector sweep"),
            touched={"synapse": touched(OWN), "source": touched(PRE), "target": touched(POST)},
            pointer=self.pointer,
            local=local,
        )
        arguments = [*map(self.pointer, arrays), *(each.member for each in kept.values())]
        return Function(
            block, name, text, arguments, kept["_wiring"].member if loop.rewires else ""
        )

    def _kept(self, block: Block, loop: loops.Loop, name: str) -> dict[str, Kept]:
        """Return the objects that a block's loop needs, by their names in its template."""
        kept: dict[str, Kept] = {}
        roles: dict[str, Any] = block.arrays
        if history := roles.get("history"):
            arguments = f"{self.pointer(history)}, {self.length(history)}, {block.size}"
            kept["_history"] = Kept(f"{self.pointer(history)}_rows", "sorn::History", arguments)
        for role in roles.keys() & {"pending", "timebins", "indices"}:
            kept[f"_{role}_length"] = Kept(
                f"{self.pointer(roles[role])}_length", "const int64_t", self.length(roles[role])
            )
        if not block.on_synapses:
            return dict(sorted(kept.items()))

        synapses = self.program.synapses[block.owner]
        sizes = f"{synapses.sources}, {synapses.targets}"
        kept["_wiring"] = self._wiring(f"{block.owner}_wiring", synapses)
        if loop.summed:
            kept["_sum"] = Kept(f"{name}_sum", f"sorn::ExactSum<{sizes}>")
        if loop.gate:
            near_and_far = (
                sizes if loop.gate["outgoing"] else f"{synapses.targets}, {synapses.sources}"
            )
            kept["_gate"] = Kept(f"{name}_gate", f"sorn::Gate<{near_and_far}>")
        if delay := roles.get("delay"):
            delays, dt = (
                self.pointer(delay),
                f"*{self.pointer(self.program.clocks[block.clock].dt)}",
            )
            if block.numbers["uniform"]:
                kept["_lag"] = Kept(
                    f"{delays}_steps", "const int", f"sorn::whole_steps(*{delays}, {dt})"
                )
            else:
                kind = f"sorn::Arrivals<{C_TYPES[self.program.arrays[delay].dtype]}>"
                kept["_arrivals"] = Kept(f"{delays}_arrivals", kind, f"{delays}, {dt}")
        return dict(sorted(kept.items()))

    def _wiring(self, member: str, synapses: Synapses) -> Kept:
        sizes = f"{synapses.sources}, {synapses.targets}"
        if synapses.columns:
            columns = [
                f"{{{self.slots[name]}, sizeof *{self.pointer(name)}}}" for name in synapses.columns
            ]
            return Kept(member, f"sorn::Growing<{sizes}>", f"*this, {{{', '.join(columns)}}}")
        ends = f"{self.pointer(synapses.pre)}, {self.pointer(synapses.post)}, {self.length(synapses.pre)}"
        ends += f", {self.pointer(synapses.alive) if synapses.alive else 'nullptr'}"
        return Kept(member, f"sorn::Wiring<{sizes}, {str(synapses.table).lower()}>", ends)


def _vacant(
    block: Block, effects: Effects, loop: loops.Loop, rendering: Rendering, synapses: Synapses
) -> dict[str, Any] | None:
    """Return what the template needs for vacant pairs that are not stored, if the block visits any."""
    if not (synapses.columns and block.all_pairs):
        return None
    own = {
        block.accesses[name].array: name
        for name in sorted(effects.written)
        if block.accesses[name].index == OWN
    }
    return {
        "each": rendering.vacant(loop.probe),
        "probe": loop.probe and rendering.probe(loop.probe),
        "columns": {synapses.columns.index(array): name for array, name in own.items()},
    }
