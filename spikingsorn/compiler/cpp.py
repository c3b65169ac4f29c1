"""A program as one C++ file with a C interface."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from spikingsorn.compiler import loops, thresholds
from spikingsorn.compiler.effects import Effects
from spikingsorn.compiler.expressions import local
from spikingsorn.compiler.interleaving import interleaved
from spikingsorn.compiler.kept import Kept, kept_by
from spikingsorn.compiler.pointers import Pointers
from spikingsorn.compiler.program import OWN, POST, PRE, Block, Program, Synapses
from spikingsorn.compiler.rendering import Rendering
from spikingsorn.compiler.staging import Staged, with_staged_exps


@dataclass
class Function:
    """A block's function, and how the model calls it.

    Attributes:
        rewired: The wiring whose synapses it makes or removes, if any.
    """

    block: Block
    name: str
    text: str = ""
    arguments: list[str] = field(default_factory=list)
    rewired: str = ""


def write_source(program: Program, template: str = "model.cpp", alone: bool = False) -> str:
    """Return the C++ of a program. Parameters, wiring and state arrive at run time.

    `alone` promises that nothing else looks at the synapses until the library is closed.
    """
    writer = _Writer(program, Pointers(program, interleaved(program) if alone else {}))
    passes = thresholds.fused(program.step)
    step = [writer.function(each.block, each.update) for each in passes]
    phases = [[writer.function(block) for block in blocks] for blocks in program.phases.values()]
    return _template(template).render(
        program=program,
        step=step,
        phases=phases,
        kept=writer.kept.values(),
        pointer=writer.pointer,
        slots=writer.pointer.slots,
        known_lists=[thresholds.list_from_last_step(each, program) for each in passes],
    )


def paths(program: Program) -> dict[str, str]:
    """Return the way that each block of a step takes."""
    chosen = {block.name: loops.choose(block, Effects(block), program) for block in program.step}
    return {name: loop.path + " in lanes" * loop.in_lanes for name, loop in chosen.items()}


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
    def __init__(self, program: Program, pointer: Pointers) -> None:
        self.program, self.pointer = program, pointer
        self.kept: dict[str, Kept] = {}
        self._functions = 0

    def function(self, block: Block, update: Block | None = None) -> Function:
        """Return a block's function. A threshold's may do an `update` first."""
        self._functions += 1
        name = f"{block.name}_block{self._functions}"
        if block.kind == "host":
            return Function(block, name)

        program, pointer, effects = self.program, self.pointer, Effects(block)
        loop = loops.choose(block, effects, program)
        synapses = program.synapses[block.owner] if block.on_synapses else None
        is_staged = loop.independent and not synapses
        if update:
            update = with_staged_exps(update)
        elif is_staged:
            block = with_staged_exps(block)
        blocks = [update, block] if update else [block]
        arrays = _arrays(blocks, synapses, program)
        kept = kept_by(name, block, loop, program, pointer)
        self.kept |= {each.member: each for each in kept.values()}

        staged = Staged.of(blocks, program) if is_staged else None
        alive = block.names_of(synapses.alive) if synapses else []
        rendering = Rendering(block, loop, pointer, staged, supplied=alive)
        template: str = block.kind
        parts: dict[str, Any] = {}
        if update:
            template = "advance_and_detect"
            parts["update"] = Rendering(update, loop, pointer, staged, suffix="first")
        elif synapses and synapses.columns and block.all_pairs:
            template = "pairs"
            parts["columns"] = _columns_written(block, effects, synapses)

        ends = {"synapse": OWN, "source": PRE, "target": POST}
        text = _template(f"blocks/{template}.cpp").render(
            parts,
            name=name,
            block=block,
            way=loop,
            lines=rendering,
            staged=staged,
            synapses=synapses,
            alive=local(alive[0]) if alive else "",
            arrays=arrays,
            kept=kept,
            roles={role: pointer(array) for role, array in block.arrays.items()},
            step=pointer(program.clocks[block.clock].step),
            touched={end: block.arrays_through(index) for end, index in ends.items()},
            pointer=pointer,
            local=local,
        )
        arguments = [*map(pointer, arrays), *(each.member for each in kept.values())]
        rewired = kept["_wiring"].member if loop.rewires else ""
        return Function(block, name, text, arguments, rewired)


def _arrays(blocks: list[Block], synapses: Synapses | None, program: Program) -> list[str]:
    """Return the arrays that a function takes as its arguments."""
    arrays = [access.array for block in blocks for access in block.accesses.values()]
    arrays += [array for block in blocks for array in block.arrays.values()]
    arrays += [synapses.pre, synapses.post, synapses.alive] if synapses else []
    arrays += [program.clocks[block.clock].step for block in blocks]
    return list(dict.fromkeys(filter(None, arrays)))


def _columns_written(block: Block, effects: Effects, synapses: Synapses) -> dict[int, str]:
    """Return the names by which statements write a growing projection's columns."""
    accesses = {name: block.accesses[name] for name in sorted(effects.written)}
    own = {name: access.array for name, access in accesses.items() if access.index == OWN}
    return {synapses.columns.index(array): name for name, array in own.items()}
