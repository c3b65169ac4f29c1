"""Expressions in C++, with NumPy's meaning: true division, Python's `%` and `//`, and 64-bit integers."""

import ast
import math
from collections.abc import Callable
from dataclasses import dataclass, field

from spikingsorn.compiler.program import OWN, POST, PRE, Access, Block

# sorn/maths.h and sorn/functions.h define those that the standard library lacks.
_STANDARD = "sin cos tan sinh cosh tanh exp log log10 log1p expm1 sqrt floor ceil".split()  # noqa: SIM905
_OURS = "choose not_finite noise_stream keyed_rand keyed_randn keyed_poisson".split()  # noqa: SIM905
FUNCTIONS = {name: f"std::{name}" for name in _STANDARD} | {name: name for name in _OURS}
FUNCTIONS |= {f"arc{name}": f"std::a{name}" for name in ("sin", "cos", "tan")}
FUNCTIONS |= {
    name: f"sorn::{name}_of" for name in ("int", "abs", "sign", "clip", "exprel", "timestep")
}
SMALL_POWERS = range(1, 9)  # these are products, which vectorise
_VECTOR_FORMS = {"exp", "expm1", "exprel", "tanh"}  # in sorn/exponentials.h

_INFIX = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.And: "&", ast.Or: "|"}
_INFIX |= {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_PREFIX = {ast.Not: "!", ast.USub: "-", ast.UAdd: "+"}
_CALLED = {
    ast.FloorDiv: "sorn::floor_quotient",
    ast.Mod: "sorn::remainder_of",
    ast.Pow: "sorn::power",
}


@dataclass
class Staged:
    """What a loop over units prepares for its body, as `sorn::Staged` explains.

    Attributes:
        flags: The arrays of booleans, with whether the loop needs their values and whether it sets them.
        streams: The C++ variables of the streams from which each unit draws, with whether it draws a Gaussian.
    """

    flags: dict[str, tuple[bool, bool]]
    streams: list[tuple[str, bool]] = field(default_factory=list)

    def place_of(self, stream: str, normal: bool) -> int:
        """Return a stream's number, after adding it if it is new."""
        if (stream, normal) not in self.streams:
            self.streams.append((stream, normal))
        return self.streams.index((stream, normal))


class Expressions:
    """Translates the expressions of one block.

    Attributes:
        in_vectors: The loop takes several units or synapses at once, so functions need their vector forms.
    """

    def __init__(
        self,
        block: Block,
        once: set[str],
        pointer: Callable[[str], str],
        staged: Staged | None,
        suffix: str,
    ) -> None:
        self._block, self._once, self._pointer = block, once, pointer
        self._staged, self._suffix, self.in_vectors = staged, suffix, False

    def local(self, name: str) -> str:
        """Return the C++ variable for one of the block's names."""
        return local(name) + self._suffix

    def text(self, node: ast.expr) -> str:
        """Return an expression in C++."""
        text = self.text
        match node:
            case ast.Name(id=name) if name.startswith("_table") and name in self._block.arrays:
                return self._pointer(self._block.arrays[name])
            case ast.Name(id=name):
                return (
                    name
                    if name in (OWN, PRE, POST) and name not in self._block.accesses
                    else self.local(name)
                )
            case ast.Constant(value=bool() | int() | float() as value):
                return literal(value)
            case ast.Compare(ast.Call(ast.Name("timestep"), [time, dt]), [ast.GtE()], [steps]) if (
                self._is_whole(steps)
            ):
                return f"sorn::has_lasted({text(time)}, {text(dt)}, {text(steps)})"
            case ast.Call(
                ast.Name("keyed_rand" | "keyed_randn" as name),
                [ast.Name(stream), ast.Name(who), ast.Constant(0)],
            ) if (
                self._staged and self.in_vectors and self._is_scalar(stream) and self._is_unit(who)
            ):
                place = self._staged.place_of(self.local(stream), normal=name == "keyed_randn")
                return f"sorn::{name.replace('keyed', 'staged')}(_draws[{place} * sorn::kBlock])"
            case ast.Call(ast.Name("exp"), [argument]) if self._recurs(argument):
                return f"sorn::remembered_exp({text(argument)})"
            case ast.Call(ast.Name("_double"), [unit]):
                return f"double(int32_t({text(unit)}))"
            case ast.IfExp(test=condition, body=first, orelse=second):
                return f"choose({text(condition)}, {text(first)}, {text(second)})"
            case ast.Call(func=ast.Name(id=name), args=arguments):
                function = (
                    f"sorn::vector_{name}"
                    if self.in_vectors and name in _VECTOR_FORMS
                    else FUNCTIONS.get(name)
                )
                return f"{self._block.functions.get(name, function)}({', '.join(map(text, arguments))})"
            case ast.BinOp(left=base, op=ast.Pow(), right=ast.Constant(value=exponent)) if (
                exponent in SMALL_POWERS
            ):
                return f"sorn::power<{int(exponent)}>({text(base)})"  # type: ignore[arg-type]
            case ast.BinOp(
                left=base, op=ast.Pow(), right=ast.UnaryOp(ast.USub(), ast.Constant(n) as size)
            ) if n in SMALL_POWERS:
                return f"(1 / {text(ast.BinOp(base, ast.Pow(), size))})"
            case ast.BinOp(left=left, op=ast.Div(), right=right):
                return f"(1.0 * {text(left)} / {text(right)})"
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _CALLED:
                return f"{_CALLED[type(operator)]}({text(left)}, {text(right)})"
            case ast.BinOp(left=left, op=operator, right=right) | ast.Compare(
                left, [operator], [right]
            ):
                return f"({text(left)} {_INFIX[type(operator)]} {text(right)})"
            case ast.BoolOp(
                op=operator, values=values
            ):  # without a branch, so that loops vectorise
                return f"bool({f' {_INFIX[type(operator)]} '.join(f'bool({text(value)})' for value in values)})"
            case ast.UnaryOp(op=operator, operand=operand):
                return f"({_PREFIX[type(operator)]}{text(operand)})"
        raise NotImplementedError(f"{ast.unparse(node)} has no form in C++")

    def _recurs(self, argument: ast.expr) -> bool:
        """Whether an argument follows the time since an event. That is whole steps, so the same values come again."""
        names = {node.id for node in ast.walk(argument) if isinstance(node, ast.Name)}
        varying = [name for name in names if name not in self._once and not self._is_scalar(name)]
        in_pathway = self._block.kind == "pathway" and "exp" not in self._block.functions
        return in_pathway and "t" in names and len(set(varying) - self._block.constants.keys()) == 1

    def as_doubles(self, node: ast.expr) -> ast.expr:
        """Return an expression in which a unit's number is a double wherever that changes no value.

        AVX2 cannot convert 64-bit integers, so `0.1 * i` would keep a loop from being vectorised.
        """
        match node:
            case ast.Name(id=name) if self._is_unit(name):
                return ast.Call(ast.Name("_double"), [node], [])
            case ast.BinOp(
                left, ast.Add() | ast.Sub() | ast.Mult() | ast.Div() | ast.Pow() as operator, right
            ):
                return ast.BinOp(self.as_doubles(left), operator, self.as_doubles(right))
            case ast.Compare(left, operators, [right]):
                return ast.Compare(self.as_doubles(left), operators, [self.as_doubles(right)])
            case ast.UnaryOp(operator, operand):
                return ast.UnaryOp(operator, self.as_doubles(operand))
            case ast.BoolOp(operator, values):
                return ast.BoolOp(operator, list(map(self.as_doubles, values)))
            case ast.Call(ast.Name(name) as function, [argument]) if (
                name in _VECTOR_FORMS - self._block.functions.keys()
            ):
                return ast.Call(function, [self.as_doubles(argument)], [])
        return node

    def _is_scalar(self, name: str) -> bool:
        return [
            statement.scalar for statement in self._block.statements if statement.name == name
        ] == [True]

    def _is_unit(self, name: str) -> bool:
        return name == OWN or self._block.accesses.get(name) == Access("", OWN)

    def _is_whole(self, node: ast.expr) -> bool:
        match node:
            case ast.Name(id=name):
                return any(
                    s.name == name and s.dtype.startswith("int") for s in self._block.statements
                )
        return isinstance(node, ast.Call) and ast.unparse(node.func) == "timestep"


def local(name: str) -> str:
    """Return the C++ variable for a name. The underscore keeps it apart from keywords, macros and our names."""
    return f"{name}_"


def literal(value: bool | int | float) -> str:
    """Return a number in C++."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return f"{value}L" if abs(value) < 2**63 else repr(float(value))
    return (
        repr(value)
        if math.isfinite(value)
        else "double(NAN)"
        if math.isnan(value)
        else f"({math.copysign(1, value)} * INFINITY)"
    )
