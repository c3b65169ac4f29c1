"""Expressions in C++, with NumPy's meaning.

That is true division, Python's `%` and `//`, and 64-bit integers.
"""

import ast
import math
from dataclasses import dataclass

from spikingsorn.compiler.effects import names
from spikingsorn.compiler.pointers import Pointers
from spikingsorn.compiler.program import OWN, POST, PRE, Block
from spikingsorn.compiler.staging import STAGED_EXP, Staged, stream_of

# sorn/maths.h and sorn/functions.h define those that the standard library lacks.
_STANDARD = "sin cos tan sinh cosh tanh exp log log10 log1p expm1 sqrt floor ceil"
_KEYED = "choose not_finite noise_stream keyed_rand keyed_randn keyed_poisson"
_BRIANS = "int abs sign clip exprel timestep"
FUNCTIONS = {name: f"std::{name}" for name in _STANDARD.split()}
FUNCTIONS |= {name: name for name in _KEYED.split()}
FUNCTIONS |= {f"arc{name}": f"std::a{name}" for name in ("sin", "cos", "tan")}
FUNCTIONS |= {name: f"sorn::{name}_of" for name in _BRIANS.split()}
SMALL_POWERS = range(1, 9)  # these are products, which vectorise
_VECTOR_FORMS = {"exp", "expm1", "exprel", "tanh"}  # in sorn/exponentials.h

_INFIX = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.And: "&", ast.Or: "|"}
_INFIX |= {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_PREFIX = {ast.Not: "!", ast.USub: "-", ast.UAdd: "+"}
_CALLED = {ast.FloorDiv: "floor_quotient", ast.Mod: "remainder_of", ast.Pow: "power"}


@dataclass(frozen=True)
class Expressions:
    """Translates the expressions of one section of a block.

    Attributes:
        once: The names that are read before the loop.
        suffix: Keeps the variables apart from those of another block in the same function.
        in_vectors: Several units or synapses are taken at once, so functions need their vector
            forms.
    """

    block: Block
    once: set[str]
    pointer: Pointers
    suffix: str = ""
    in_vectors: bool = False
    staged: Staged | None = None

    def local(self, name: str) -> str:
        """Return the C++ variable for one of the block's names."""
        return local(name) + self.suffix

    def text(self, node: ast.expr) -> str:
        """Return an expression in C++."""
        text = self.text
        match node:
            case ast.Name(name):
                return self._name(name)
            case ast.Constant(bool() | int() | float() as value):
                return literal(value)
            case ast.Call(ast.Name(name), arguments):
                return self._draw(node) or self._call(name, arguments)
            case ast.IfExp(condition, first, second):
                return self._call("choose", [condition, first, second])
            case ast.Compare(ast.Call(ast.Name("timestep"), [time, dt]), [ast.GtE()], [steps]) if (
                self._is_whole(steps)
            ):
                return f"sorn::has_lasted({text(time)}, {text(dt)}, {text(steps)})"
            case ast.BinOp(base, ast.Pow(), exponent) if product := self._product(base, exponent):
                return product
            case ast.BinOp(left, ast.Div(), right):
                return f"(1.0 * {text(left)} / {text(right)})"
            case ast.BinOp(left, operator, right) if type(operator) in _CALLED:
                return f"sorn::{_CALLED[type(operator)]}({text(left)}, {text(right)})"
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                return f"({text(left)} {_INFIX[type(operator)]} {text(right)})"
            case ast.BoolOp(operator, values):  # without a branch, so that loops vectorise
                truths = [f"bool({text(value)})" for value in values]
                return f"bool({f' {_INFIX[type(operator)]} '.join(truths)})"
            case ast.UnaryOp(operator, operand):
                return f"({_PREFIX[type(operator)]}{text(operand)})"
        raise NotImplementedError(f"{ast.unparse(node)} has no form in C++")

    def as_doubles(self, node: ast.expr) -> ast.expr:
        """Return an expression in which a unit's number is a double wherever that changes no value.

        AVX2 cannot convert 64-bit integers, so `0.1 * i` would keep a loop from being vectorised.
        """
        again = self.as_doubles
        match node:
            case ast.Name(name) if self.block.is_own_index(name):
                return ast.Call(ast.Name("_double"), [node])
            case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Div() | ast.Pow(), right):
                return ast.BinOp(again(left), node.op, again(right))
            case ast.Compare(left, operators, [right]):
                return ast.Compare(again(left), operators, [again(right)])
            case ast.UnaryOp(operator, operand):
                return ast.UnaryOp(operator, again(operand))
            case ast.BoolOp(operator, values):
                return ast.BoolOp(operator, list(map(again, values)))
            case ast.Call(ast.Name(name), [argument]) if self._has_vector_form(name):
                return ast.Call(node.func, [again(argument)])
            case ast.Call(ast.Name(name), [number, argument]) if name == STAGED_EXP:
                return ast.Call(node.func, [number, again(argument)])
        return node

    def _name(self, name: str) -> str:
        if name.startswith("_table") and name in self.block.arrays:
            return self.pointer(self.block.arrays[name])
        from_loop = name in (OWN, PRE, POST) and name not in self.block.accesses
        return name if from_loop else self.local(name)

    def _draw(self, node: ast.expr) -> str | None:
        """Return a random number that the loop has drawn beforehand."""
        if not (self.staged and (stream := stream_of(node, self.block))):
            return None
        function = "staged_randn" if stream.normal else "staged_rand"
        return f"sorn::{function}(_draws[{self.staged.streams.index(stream)} * sorn::kBlock])"

    def _call(self, name: str, arguments: list[ast.expr]) -> str:
        listed = ", ".join(map(self.text, arguments))
        if name == STAGED_EXP:
            return f"{name}({listed})"
        if name == "_double":
            return f"double(int32_t({listed}))"
        if name == "exp" and self._recurs(arguments[0]):
            return f"sorn::remembered_exp({listed})"
        if self.in_vectors and self._has_vector_form(name):
            return f"sorn::vector_{name}({listed})"
        return f"{self.block.functions.get(name) or FUNCTIONS[name]}({listed})"

    def _product(self, base: ast.expr, exponent: ast.expr) -> str | None:
        """Return a small whole power."""
        match exponent:
            case ast.Constant(int() | float() as factors) if factors in SMALL_POWERS:
                return f"sorn::power<{int(factors)}>({self.text(base)})"
            case ast.UnaryOp(ast.USub(), size) if isinstance(size, ast.Constant):
                product = self._product(base, size)
                return product and f"(1 / {product})"
        return None

    def _recurs(self, argument: ast.expr) -> bool:
        """Whether the argument of `exp` follows the time since an event.

        That is whole steps, so the same values come again.
        """
        block, used = self.block, names(argument)
        fixed = {*self.once, *block.constants, *filter(block.is_scalar_temporary, used)}
        in_pathway = block.kind == "pathway" and "exp" not in block.functions
        return in_pathway and "t" in used and len(used - fixed) == 1

    def _has_vector_form(self, function: str) -> bool:
        return function in _VECTOR_FORMS and function not in self.block.functions

    def _is_whole(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Name):
            statements = self.block.statements
            return any(s.name == node.id and s.dtype.startswith("int") for s in statements)
        return isinstance(node, ast.Call) and ast.unparse(node.func) == "timestep"


def local(name: str) -> str:
    """Return the C++ variable for a name, kept apart from keywords, macros and our own names."""
    return f"{name}_"


def literal(value: bool | int | float) -> str:
    """Return a number in C++."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return f"{value}L" if abs(value) < 2**63 else repr(float(value))
    if math.isinf(value):
        return f"({math.copysign(1, value)} * INFINITY)"
    return "double(NAN)" if math.isnan(value) else repr(value)
