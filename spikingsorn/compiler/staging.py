"""What a vector loop over units prepares for its body, as `sorn::Staged` explains."""

import ast
from dataclasses import dataclass
from typing import NamedTuple, Self

from spikingsorn.compiler.effects import Effects
from spikingsorn.compiler.program import OWN, Block, Program


class Flags(NamedTuple):
    """Whether a loop needs the values of an array of booleans, and whether it sets them."""

    read: bool
    written: bool


class Stream(NamedTuple):
    """A block's variable for a stream of noise, from which each unit draws one number."""

    block: str
    name: str
    normal: bool


@dataclass(frozen=True)
class Staged:
    """The arrays of booleans and the streams of one loop, in the order of their numbers."""

    flags: dict[str, Flags]
    streams: list[Stream]

    @classmethod
    def of(cls, blocks: list[Block], program: Program) -> Self:
        """Return what a loop needs that runs these blocks for each unit in turn."""
        flags: dict[str, Flags] = {}
        streams: list[Stream] = []
        for block in blocks:
            effects = Effects(block)
            for name, access in block.accesses.items():
                of_unit = access.array and access.index == OWN
                if of_unit and program.arrays[access.array].dtype == "bool":
                    read, written = flags.get(access.array, Flags(False, False))
                    read = read or not (written or effects.set_before_use(name))
                    flags[access.array] = Flags(read, written or name in effects.written)
            nodes = (node for tree in effects.trees for node in ast.walk(tree))
            streams += filter(None, (stream_of(node, block) for node in nodes))
        return cls(flags, list(dict.fromkeys(streams)))


def stream_of(node: ast.AST, block: Block) -> Stream | None:
    """Return the stream if an expression draws a unit's one number from it."""
    match node:
        case ast.Call(
            ast.Name("keyed_rand" | "keyed_randn" as function),
            [ast.Name(stream), ast.Name(unit), ast.Constant(0)],
        ) if block.is_scalar_temporary(stream) and block.is_own_index(unit):
            return Stream(block.name, stream, normal=function == "keyed_randn")
    return None
