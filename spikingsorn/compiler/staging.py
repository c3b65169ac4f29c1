"""What a vector loop over units prepares for its body, as `sorn::Staged` explains."""

import ast
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from spikingsorn.compiler.effects import Effects, names
from spikingsorn.compiler.program import OWN, Block, Program

STAGED_EXP = "_exps"
_MOST_EXPS = 6  # more would not stay in the first-level cache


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
    """One loop's arrays of booleans and streams, in order, and its number of calls of `exp`."""

    flags: dict[str, Flags]
    streams: list[Stream]
    exps: int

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
        return cls(flags, list(dict.fromkeys(streams)), sum(map(staged_exps, blocks)))


def stream_of(node: ast.AST, block: Block) -> Stream | None:
    """Return the stream if an expression draws a unit's one number from it."""
    match node:
        case ast.Call(
            ast.Name("keyed_rand" | "keyed_randn" as function),
            [ast.Name(stream), ast.Name(unit), ast.Constant(0)],
        ) if block.is_scalar_temporary(stream) and block.is_own_index(unit):
            return Stream(block.name, stream, normal=function == "keyed_randn")
    return None


def with_staged_exps(block: Block) -> Block:
    """Return a block whose calls of `exp` are numbered, where no argument needs another's result.

    The block must be the first of its loop.
    """
    if block.functions:  # the user's own might not bear being called twice
        return block
    statements, calls = [], 0
    needs_results = {STAGED_EXP}
    for statement, tree in zip(block.statements, Effects(block).trees, strict=True):
        found = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
        for node in reversed(found):  # from the inside out
            is_exp = ast.unparse(node.func) == "exp" and not statement.scalar
            if is_exp and calls < _MOST_EXPS and not names(node) & needs_results:
                node.func, node.args = ast.Name(STAGED_EXP), [ast.Constant(calls), *node.args]
                calls += 1
        guard = block.accesses[statement.name].guard if statement.name in block.accesses else ""
        if {guard, *names(tree)} & needs_results:
            needs_results.add(statement.name)
        statements.append(replace(statement, expression=ast.unparse(tree)))
    return replace(block, statements=statements) if calls else block


def staged_exps(block: Block) -> int:
    """Return how many calls of `exp` a block has had numbered."""
    nodes = (node for tree in Effects(block).trees for node in ast.walk(tree))
    return sum(isinstance(node, ast.Name) and node.id == STAGED_EXP for node in nodes)
