"""A block's statements in C++, with NumPy's meaning: true division, Python's `%` and `//`, and 64-bit integers."""

import ast
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from spikingsorn.compiler.effects import Effects
from spikingsorn.compiler.program import OWN, POST, PRE, Access, Block, Statement

C_TYPES = {"bool": "bool", "float32": "float", "float64": "double"}
C_TYPES |= {f"{sign}int{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)}

# sorn/maths.h and sorn/functions.h define those that the standard library lacks.
_STANDARD = "sin cos tan sinh cosh tanh exp log log10 log1p expm1 sqrt floor ceil".split()  # noqa: SIM905
_OURS = "choose not_finite noise_stream keyed_rand keyed_randn keyed_poisson".split()  # noqa: SIM905
FUNCTIONS = {name: f"std::{name}" for name in _STANDARD} | {name: name for name in _OURS}
FUNCTIONS |= {f"arc{name}": f"std::a{name}" for name in ("sin", "cos", "tan")}
FUNCTIONS |= {name: f"sorn::{name}_of" for name in ("int", "abs", "sign", "clip", "exprel", "timestep")}
SMALL_POWERS = range(1, 9)  # these are products, which vectorise
_VECTOR_FORMS = {"exp", "expm1", "exprel", "tanh"}  # in sorn/exponentials.h

_INFIX = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.And: "&", ast.Or: "|"}
_INFIX |= {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_PREFIX = {ast.Not: "!", ast.USub: "-", ast.UAdd: "+"}
_CALLED = {ast.FloorDiv: "sorn::floor_quotient", ast.Mod: "sorn::remainder_of", ast.Pow: "sorn::power"}
_AUGMENTED = {
    "+=": ast.Add,
    "-=": ast.Sub,
    "*=": ast.Mult,
    "/=": ast.Div,
    "//=": ast.FloorDiv,
    "%=": ast.Mod,
    "**=": ast.Pow,
}


def new_value(statement: Statement, tree: ast.expr) -> ast.expr:
    """Return the expression for the value that a statement leaves in its variable."""
    operator = _AUGMENTED.get(statement.operator)
    return ast.BinOp(ast.Name(statement.name), operator(), tree) if operator else tree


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


class Rendering:
    """The lines of one block: those that run once, and those that run for each unit or synapse.

    As in Brian2's own code, each array's entry is read into a local variable first and written back last.
    """

    def __init__(
        self,
        block: Block,
        effects: Effects,
        pointer: Callable[[str], str],
        staged: Staged | None = None,
        supplied: Iterable[str] = (),
        suffix: str = "",
    ) -> None:
        """`pointer` names an array in C++. The loop has the `supplied` names and, if it is over units, `staged`.

        `suffix` keeps the variables apart from those of another block in the same function.
        """
        self._staged, self._suffix = staged, suffix
        self._flags = list(staged.flags) if staged else []
        self._block, self._effects, self._pointer, self._supplied = block, effects, pointer, set(supplied)
        self._once, self._in_vectors = effects.read_once(), False

    def once(self) -> list[str]:
        """Return the lines that run before the loop."""
        lines = [
            f"const auto {self._local(name)} = {_literal(value)};" for name, value in self._block.constants.items()
        ]
        self._in_vectors = False
        return [*lines, *self._section(scalar=True)]

    def each(self, guard: str | None = None, in_vectors: bool = False) -> list[str]:
        """Return the lines of the loop's body. Those after the statement for `guard` run only if that is not zero."""
        self._in_vectors = in_vectors or self._block.kind in ("units", "detect")
        return self._section(scalar=False, guard=guard)

    def probe(self, name: str) -> list[str]:
        """Return the lines of a function that works out the temporary `name` for a vacant pair."""
        lines = self._loads(scalar=False, vacant=True)
        self._in_vectors = True
        for statement, tree in self._statements(scalar=False):
            if statement.name == name:
                return [*lines, f"return {self._expression(tree)};"]
            lines.append(self._statement(statement, tree))
        raise KeyError(name)

    def vacant(self, probe: str | None) -> list[str]:
        """Return the body for a vacant pair, which has no entries of its own. The loop supplies the probe's value."""
        lines = self._loads(scalar=False, vacant=True)
        self._in_vectors = False
        for statement, tree in self._statements(scalar=False):
            probed = statement.name == probe
            lines.append(
                f"const double {self._local(statement.name)} = _probed;" if probed else self._statement(statement, tree)
            )
        return [*lines, *self._stores(scalar=False, vacant=True)]

    def _section(self, scalar: bool, guard: str | None = None) -> list[str]:
        lines, closing = self._loads(scalar), []
        for statement, tree in self._statements(scalar):
            lines.append(self._statement(statement, tree))
            if statement.name == guard:
                lines.append(f"if ({self._local(guard)} != 0) {{")
                closing = ["}"]
        return [*lines, *closing, *self._stores(scalar)]

    def _statements(self, scalar: bool) -> list[tuple[Statement, ast.expr]]:
        pairs = zip(self._block.statements, self._effects.trees, strict=True)
        return [(statement, tree) for statement, tree in pairs if statement.scalar == scalar]

    def _names(self, scalar: bool) -> list[str]:
        """Return the names that a section loads. The block lists each index before the names that use it."""
        return [name for name in self._block.accesses if (name in self._once) == scalar and name not in self._supplied]

    def _loads(self, scalar: bool, vacant: bool = False) -> list[str]:
        lines = []
        for name in self._names(scalar):
            access = self._block.accesses[name]
            absent = vacant and access.index == OWN
            value = f"sorn::wide(sorn::blank({self._pointer(access.array)}))" if absent else self._loaded(name)
            lines.append(f"{'' if name in self._effects.written else 'const '}auto {self._local(name)} = {value};")
        return lines

    def _stores(self, scalar: bool, vacant: bool = False) -> list[str]:
        written = [name for name in self._names(scalar) if name in self._effects.written]
        stored = [name for name in written if not (vacant and self._block.accesses[name].index == OWN)]
        return [f"{self._entry(name)} = {self._stored(name)};" for name in stored]

    def _local(self, name: str) -> str:
        return local(name) + self._suffix

    def _is_flag(self, name: str) -> bool:
        return self._block.accesses[name].array in self._flags and self._block.accesses[name].index == OWN

    def _loaded(self, name: str) -> str:
        return f"{self._entry(name)} != 0" if self._is_flag(name) else f"sorn::wide({self._entry(name)})"

    def _stored(self, name: str) -> str:
        return f"sorn::mask_of({self._local(name)})" if self._is_flag(name) else self._local(name)

    def _entry(self, name: str) -> str:
        access = self._block.accesses[name]
        if self._is_flag(name):
            return f"_flags[{self._flags.index(access.array)} * sorn::kBlock]"
        index = self._local(access.index) if access.index in self._block.accesses else access.index
        return f"{self._pointer(access.array)}[{index}]" if access.array else index

    def _statement(self, statement: Statement, tree: ast.expr) -> str:
        if self._staged and self._in_vectors and "int" not in statement.dtype:
            tree = self._as_doubles(tree)
        name, value = self._local(statement.name), self._expression(new_value(statement, tree))
        if statement.operator == ":=":
            kind = "int64_t" if "int" in statement.dtype else C_TYPES[statement.dtype]
            return f"{kind} {name} = {value};"
        access = self._block.accesses.get(statement.name)
        return (
            f"{name} = choose({self._local(access.guard)}, {value}, {name});"
            if access and access.guard
            else f"{name} = {value};"
        )

    def _expression(self, node: ast.expr) -> str:
        text = self._expression
        match node:
            case ast.Name(id=name) if name.startswith("_table") and name in self._block.arrays:
                return self._pointer(self._block.arrays[name])
            case ast.Name(id=name):
                return name if name in (OWN, PRE, POST) and name not in self._block.accesses else self._local(name)
            case ast.Constant(value=bool() | int() | float() as value):
                return _literal(value)
            case ast.Compare(ast.Call(ast.Name("timestep"), [time, dt]), [ast.GtE()], [steps]) if self._is_whole(steps):
                return f"sorn::has_lasted({text(time)}, {text(dt)}, {text(steps)})"
            case ast.Call(
                ast.Name("keyed_rand" | "keyed_randn" as name), [ast.Name(stream), ast.Name(who), ast.Constant(0)]
            ) if self._staged and self._in_vectors and self._is_scalar(stream) and self._is_unit(who):
                place = self._staged.place_of(self._local(stream), normal=name == "keyed_randn")
                return f"sorn::{name.replace('keyed', 'staged')}(_draws[{place} * sorn::kBlock])"
            case ast.Call(ast.Name("exp"), [argument]) if self._recurs(argument):
                return f"sorn::remembered_exp({text(argument)})"
            case ast.Call(ast.Name("_double"), [unit]):
                return f"double(int32_t({text(unit)}))"
            case ast.IfExp(test=condition, body=first, orelse=second):
                return f"choose({text(condition)}, {text(first)}, {text(second)})"
            case ast.Call(func=ast.Name(id=name), args=arguments):
                function = f"sorn::vector_{name}" if self._in_vectors and name in _VECTOR_FORMS else FUNCTIONS.get(name)
                return f"{self._block.functions.get(name, function)}({', '.join(map(text, arguments))})"
            case ast.BinOp(left=base, op=ast.Pow(), right=ast.Constant(value=exponent)) if exponent in SMALL_POWERS:
                return f"sorn::power<{int(exponent)}>({text(base)})"  # type: ignore[arg-type]
            case ast.BinOp(left=base, op=ast.Pow(), right=ast.UnaryOp(ast.USub(), ast.Constant(n) as size)) if (
                n in SMALL_POWERS
            ):
                return f"(1 / {text(ast.BinOp(base, ast.Pow(), size))})"
            case ast.BinOp(left=left, op=ast.Div(), right=right):
                return f"(1.0 * {text(left)} / {text(right)})"
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _CALLED:
                return f"{_CALLED[type(operator)]}({text(left)}, {text(right)})"
            case ast.BinOp(left=left, op=operator, right=right) | ast.Compare(left, [operator], [right]):
                return f"({text(left)} {_INFIX[type(operator)]} {text(right)})"
            case ast.BoolOp(op=operator, values=values):  # without a branch, so that loops vectorise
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

    def _as_doubles(self, node: ast.expr) -> ast.expr:
        """Return an expression in which a unit's number is a double wherever that changes no value.

        AVX2 cannot convert 64-bit integers, so `0.1 * i` would keep a loop from being vectorised.
        """
        match node:
            case ast.Name(id=name) if self._is_unit(name):
                return ast.Call(ast.Name("_double"), [node], [])
            case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Div() | ast.Pow() as operator, right):
                return ast.BinOp(self._as_doubles(left), operator, self._as_doubles(right))
            case ast.Compare(left, operators, [right]):
                return ast.Compare(self._as_doubles(left), operators, [self._as_doubles(right)])
            case ast.UnaryOp(operator, operand):
                return ast.UnaryOp(operator, self._as_doubles(operand))
            case ast.BoolOp(operator, values):
                return ast.BoolOp(operator, list(map(self._as_doubles, values)))
            case ast.Call(ast.Name(name) as function, [argument]) if (
                name in _VECTOR_FORMS - self._block.functions.keys()
            ):
                return ast.Call(function, [self._as_doubles(argument)], [])
        return node

    def _is_scalar(self, name: str) -> bool:
        return [statement.scalar for statement in self._block.statements if statement.name == name] == [True]

    def _is_unit(self, name: str) -> bool:
        return name == OWN or self._block.accesses.get(name) == Access("", OWN)

    def _is_whole(self, node: ast.expr) -> bool:
        match node:
            case ast.Name(id=name):
                return any(s.name == name and s.dtype.startswith("int") for s in self._block.statements)
        return isinstance(node, ast.Call) and ast.unparse(node.func) == "timestep"


def local(name: str) -> str:
    """Return the C++ variable for a name. The underscore keeps it apart from keywords, macros and our names."""
    return f"{name}_"


def _literal(value: bool | int | float) -> str:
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
