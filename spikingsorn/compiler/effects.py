"""What a block of Brian2 statements reads and writes, and when it does nothing at all."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from spikingsorn.compiler.program import SCALAR, Block, Program, Statement

_ZERO_AT_ZERO = {
    "int",
    "abs",
    "sqrt",
    "sign",
    "sin",
    "tanh",
    "floor",
    "ceil",
    "keyed_poisson",
}  # in the last argument
_WRITTEN_ROLES = {
    "detect": ("events", "not_refractory", "lastspike"),
    "remember": ("history",),
    "replay": ("events", "next"),
    "total": ("total",),
}


def names(*trees: ast.expr | None) -> set[str]:
    """Return the variables and functions that some expressions name."""
    nodes = (node for tree in trees if tree for node in ast.walk(tree))
    return {node.id for node in nodes if isinstance(node, ast.Name)}


class Effects:
    """The effects of one block's statements.

    Attributes:
        read, written: Names that stand for entries of arrays.
    """

    def __init__(self, block: Block) -> None:
        self.statements, self.accesses = block.statements, block.accesses
        self.trees = [ast.parse(each.expression, mode="eval").body for each in self.statements]
        guards = {access.guard for access in self.accesses.values()}
        self.read = self._arrays(names(*self.trees) | guards)
        self.written = self._arrays(statement.name for statement in self.statements)

    def writes_only_through(self, *indices: str) -> bool:
        """Whether each array that is written uses one of these indices, and no other."""
        return all(
            self.accesses[name].index in indices and other.index == self.accesses[name].index
            for name in self.written
            for other in self.accesses.values()
            if other.array == self.accesses[name].array
        )

    def unchanged(self, index: str) -> list[str]:
        """Return the arrays that are read through `index` and that no statement writes."""
        written = {self.accesses[name].array for name in self.written}
        return sorted(
            name
            for name in self.read
            if self.accesses[name].index == index and self.accesses[name].array not in written
        )

    def set_before_use(self, name: str) -> bool:
        """Whether the statements give a variable a new value before they look at its old one."""
        for statement, tree in zip(self.statements, self.trees, strict=True):
            guard = self.accesses[statement.name].guard if statement.name in self.accesses else ""
            if guard == name or name in names(tree):
                return False
            if statement.name == name:
                return statement.operator == "=" and not guard
        return False

    def read_once(self) -> set[str]:
        """Return the single numbers that are read, and perhaps written, before the loop."""
        each_time = {statement.name for statement in self.statements if not statement.scalar}
        return {
            name for name, access in self.accesses.items() if access.index == SCALAR
        } - each_time

    def switches(self) -> list[str]:
        """Return the network-wide variables whose zero makes the statements idle."""
        return [name for name in self.unchanged(SCALAR) if self.idle([name])]

    def guard(self) -> str | None:
        """Return the first deciding temporary that is an integer, such as a flag for a birth."""
        flags = (each for each in self._deciding() if each.dtype.startswith("int"))
        return next((flag.name for flag in flags), None)

    def probes(self) -> list[str]:
        """Return the deciding temporaries that are known before anything is written."""
        each_time = (statement for statement in self.statements if not statement.scalar)
        early = list(takewhile(lambda statement: statement.name not in self.written, each_time))
        return [statement.name for statement in self._deciding() if statement in early]

    def idle(self, zeros: Iterable[str], first: int = 0) -> bool:
        """Whether the statements from `first` on change nothing, given zeros and finite values."""
        known = set(zeros)
        for statement, tree in zip(self.statements[first:], self.trees[first:], strict=True):
            zero = is_zero(tree, known)
            if statement.name in self.written:
                adds_nothing = statement.operator in ("+=", "-=") and zero
                keeps = statement.operator == "=" and _is_same(tree, statement.name, known)
                if not (adds_nothing or keeps):
                    return False
            elif zero and statement.operator in (":=", "="):
                known.add(statement.name)
            else:
                known.discard(statement.name)
        return True

    def _deciding(self) -> Iterator[Statement]:
        """Yield the statements that define a temporary after whose zero the rest is idle."""
        assignments = Counter(statement.name for statement in self.statements)
        for k, statement in enumerate(self.statements):
            defines = statement.operator == ":=" and assignments[statement.name] == 1
            if defines and not statement.scalar and self.idle([statement.name], k + 1):
                yield statement

    def _arrays(self, candidates: Iterable[str]) -> set[str]:
        return {name for name in candidates if name in self.accesses and self.accesses[name].array}


class Used(NamedTuple):
    """The arrays that are read, and those of a network's state that are written."""

    read: set[str]
    written: set[str]


def arrays_of(block: Block) -> Used:
    """Return the arrays that a block uses."""
    effects = Effects(block)
    only_written = effects.written - effects.read
    read = {access.array for name, access in block.accesses.items() if name not in only_written}
    written = {block.accesses[name].array for name in effects.written}
    roles = block.arrays.keys() & _WRITTEN_ROLES.get(block.kind, ())
    written |= {block.arrays[role] for role in roles}
    return Used({*read, *block.arrays.values(), block.switch} - {""}, written)


def arrays_used(program: Program) -> Used:
    """Return the arrays that a step of an `ss.Network` uses."""
    read, written = set[str](), {"symbol", *program.stimuli}
    written |= {name for clock in program.clocks for name in (clock.step, clock.t)}
    written |= {name for synapses in program.synapses.values() for name in synapses.columns}
    for used in map(arrays_of, program.step):
        read |= used.read
        written |= used.written
    return Used(read, written)


def _is_same(node: ast.expr, name: str, zeros: set[str]) -> bool:
    """Whether an expression is sure to be the variable `name`, given variables that are zero."""
    match node:
        case ast.Call(ast.Name("choose"), [condition, first, second]):
            first_is_harmless = is_zero(condition, zeros) or _is_same(first, name, zeros)
            return first_is_harmless and _is_same(second, name, zeros)
    return isinstance(node, ast.Name) and node.id == name


def is_zero(node: ast.expr, zeros: set[str]) -> bool:
    """Whether an expression is sure to be zero, or false, given variables that are."""

    def zero(part: ast.expr) -> bool:
        return is_zero(part, zeros)

    match node:
        case ast.Name(name):
            return name in zeros
        case ast.Constant(value):
            return not value
        case ast.UnaryOp(ast.USub() | ast.UAdd(), inner) | ast.BinOp(inner, ast.Div()):
            return zero(inner)
        case ast.BinOp(left, ast.Mult(), right):
            return zero(left) or zero(right)
        case ast.BinOp(left, ast.Add() | ast.Sub(), right):
            return zero(left) and zero(right)
        case ast.Compare(left, [ast.NotEq() | ast.Gt() | ast.Lt()], [right]):
            return zero(left) and zero(right)
        case ast.BoolOp(ast.And(), values):
            return any(map(zero, values))
        case ast.BoolOp(ast.Or(), values):
            return all(map(zero, values))
        case ast.Call(ast.Name("choose"), [condition, first, second]):
            return zero(second) and (zero(condition) or zero(first))
        case ast.Call(ast.Name(name), [*_, last]) if name in _ZERO_AT_ZERO:
            return zero(last)
    return False
