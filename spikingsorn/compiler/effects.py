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


class Effects:
    """The effects of one block's statements.

    Attributes:
        read, written: Names that stand for entries of arrays.
    """

    def __init__(self, block: Block) -> None:
        self.statements, self.accesses = block.statements, block.accesses
        self.trees = [
            ast.parse(statement.expression, mode="eval").body for statement in self.statements
        ]
        names = {
            node.id for tree in self.trees for node in ast.walk(tree) if isinstance(node, ast.Name)
        }
        self.read = self._arrays(names | {access.guard for access in self.accesses.values()})
        self.written = self._arrays(statement.name for statement in self.statements)

    def writes_only_through(self, *indices: str) -> bool:
        """Whether every array that is written uses one of these indices and is never reached by another."""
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
            if guard == name or any(
                isinstance(node, ast.Name) and node.id == name for node in ast.walk(tree)
            ):
                return False
            if statement.name == name:
                return statement.operator == "=" and not guard
        return False

    def read_once(self) -> set[str]:
        """Return the names of single numbers that are read, and perhaps written, before the loop."""
        each_time = {statement.name for statement in self.statements if not statement.scalar}
        return {
            name for name, access in self.accesses.items() if access.index == SCALAR
        } - each_time

    def switches(self) -> list[str]:
        """Return the network-wide variables, any of which makes the statements idle by being zero."""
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
            zero = _is_zero(tree, known)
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

    def _arrays(self, names: Iterable[str]) -> set[str]:
        return {name for name in names if name in self.accesses and self.accesses[name].array}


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
        case ast.Call(func=ast.Name(id="choose"), args=[condition, first, second]):
            return _is_same(second, name, zeros) and (
                _is_zero(condition, zeros) or _is_same(first, name, zeros)
            )
    return isinstance(node, ast.Name) and node.id == name


def _is_zero(node: ast.expr, zeros: set[str]) -> bool:
    """Whether an expression is sure to be zero, or false, given variables that are."""
    match node:
        case ast.Name(id=name):
            return name in zeros
        case ast.Constant(value=value):
            return not value
        case (
            ast.UnaryOp(op=ast.USub() | ast.UAdd(), operand=inner)
            | ast.BinOp(op=ast.Div(), left=inner)
        ):
            return _is_zero(inner, zeros)
        case ast.BinOp(op=ast.Mult(), left=left, right=right):
            return _is_zero(left, zeros) or _is_zero(right, zeros)
        case ast.BinOp(op=ast.Add() | ast.Sub(), left=left, right=right):
            return _is_zero(left, zeros) and _is_zero(right, zeros)
        case ast.Compare(ops=[ast.NotEq() | ast.Gt() | ast.Lt()], left=left, comparators=[right]):
            return _is_zero(left, zeros) and _is_zero(right, zeros)
        case ast.BoolOp(op=operator, values=values):
            return (any if isinstance(operator, ast.And) else all)(
                _is_zero(value, zeros) for value in values
            )
        case ast.Call(func=ast.Name(id="choose"), args=[condition, first, second]):
            return _is_zero(second, zeros) and (
                _is_zero(condition, zeros) or _is_zero(first, zeros)
            )
        case ast.Call(func=ast.Name(id=name), args=[*_, last]) if name in _ZERO_AT_ZERO:
            return _is_zero(last, zeros)
    return False
