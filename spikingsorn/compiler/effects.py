"""What a block of Brian2 statements reads and writes, and when it does nothing at all."""

import ast
from collections.abc import Iterable

from spikingsorn.compiler.program import SCALAR, Block, Program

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
        """Return the first temporary integer, such as a flag for a rare birth, after whose zero the rest is idle."""
        assigned = [statement.name for statement in self.statements]
        for k, statement in enumerate(self.statements):
            flag = (
                statement.operator == ":="
                and not statement.scalar
                and statement.dtype.startswith("int")
            )
            if flag and assigned.count(statement.name) == 1 and self.idle([statement.name], k + 1):
                return statement.name
        return None

    def probes(self) -> list[str]:
        """Return the temporaries before anything is written, after whose zero the rest is idle."""
        found, assigned = [], [statement.name for statement in self.statements]
        for k, statement in enumerate(self.statements):
            if statement.scalar:
                continue
            if statement.name in self.written:
                break
            if assigned.count(statement.name) == 1 and self.idle([statement.name], k + 1):
                found.append(statement.name)
        return found

    def idle(self, zeros: Iterable[str], first: int = 0) -> bool:
        """Whether the statements from `first` on are sure to change nothing, given these zeros and finite values."""
        known = set(zeros)
        for statement, tree in zip(self.statements[first:], self.trees[first:], strict=True):
            zero = _is_zero(tree, known)
            if statement.name in self.written:
                adds_nothing = zero and statement.operator in ("+=", "-=")
                if not (
                    adds_nothing
                    or (statement.operator == "=" and _is_same(tree, statement.name, known))
                ):
                    return False
            elif zero and statement.operator in (":=", "="):
                known.add(statement.name)
            else:
                known.discard(statement.name)
        return True

    def _arrays(self, names: Iterable[str]) -> set[str]:
        return {name for name in names if name in self.accesses and self.accesses[name].array}


def arrays_of(block: Block) -> tuple[set[str], set[str]]:
    """Return the arrays that a block reads, and those of a network's state that it writes."""
    effects = Effects(block)
    read = {
        access.array
        for name, access in block.accesses.items()
        if name not in effects.written - effects.read
    }
    written = {block.accesses[name].array for name in effects.written}
    written |= {
        block.arrays[role] for role in _WRITTEN_ROLES.get(block.kind, ()) if role in block.arrays
    }
    return {*read, *block.arrays.values(), block.switch} - {""}, written


def arrays_used(program: Program) -> tuple[set[str], set[str]]:
    """Return the arrays that a step of an `ss.Network` reads, and those that it writes."""
    used = [arrays_of(block) for block in program.step]
    written = {
        "symbol",
        *program.stimuli,
        *(name for clock in program.clocks for name in (clock.step, clock.t)),
    }
    written |= {name for synapses in program.synapses.values() for name in synapses.columns}
    return {name for read, _ in used for name in read}, written.union(*(each for _, each in used))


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
