"""A block's statements in NumPy, with the meaning and order of operations of the generated C++."""

import ast
import math
from collections.abc import Mapping
from types import CodeType
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import exprel

from spikingsorn.compiler import functions
from spikingsorn.compiler.effects import Effects
from spikingsorn.compiler.expressions import FUNCTIONS, SMALL_POWERS
from spikingsorn.compiler.program import OWN, POST, PRE, SCALAR, Block
from spikingsorn.compiler.rendering import new_value

_FUNCTIONS: dict[str, Any] = {
    name: getattr(functions, name, None) or getattr(np, name, None) for name in FUNCTIONS
}
_FUNCTIONS |= {
    "exprel": exprel,
    "int": lambda value: np.asarray(value).astype(np.int64),
    "timestep": lambda t, dt: np.asarray((t + 1e-3 * dt) / dt).astype(np.int64),
    "number": lambda value: np.asarray(value)[()],
    "power": np.float_power,
    "product": lambda base, count: math.prod([np.asarray(base, float)] * int(count)),
    "all": np.logical_and,
    "any": np.logical_or,
    "negation": np.logical_not,
}
_GLOBALS: dict[str, Any] = {f"call {name}": function for name, function in _FUNCTIONS.items()}
_GLOBALS["__builtins__"] = {}


class _ToNumpy(ast.NodeTransformer):
    """Turns what Python's operators would do otherwise into calls.

    No variable can have a function's new name.
    """

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.BinOp(base, ast.Pow(), ast.Constant(n) as size) if n in SMALL_POWERS:
                return _call("product", self.visit(base), size)
            case ast.BinOp(base, ast.Pow(), ast.UnaryOp(ast.USub(), ast.Constant(n) as size)) if (
                n in SMALL_POWERS
            ):
                product = _call("product", self.visit(base), size)
                return ast.BinOp(ast.Constant(1), ast.Div(), product)
        match self.generic_visit(node):
            case ast.Call(func=ast.Name(id=name), args=arguments):
                return _call(name, *arguments)
            case ast.IfExp(test=condition, body=first, orelse=second):
                return _call("choose", condition, first, second)
            case ast.Constant() as constant:
                return _call("number", constant)
            case ast.BinOp(op=ast.Pow(), left=base, right=exponent):
                return _call("power", base, exponent)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return _call("negation", operand)
            case ast.BoolOp(op=operator, values=[joined, *others]):
                for other in others:
                    joined = _call("all" if isinstance(operator, ast.And) else "any", joined, other)
                return joined
        return node


def _call(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(f"call {name}", ast.Load()), list(arguments), [])


def _compiled(tree: ast.expr) -> CodeType:
    fresh = ast.parse(ast.unparse(tree), mode="eval")
    return compile(ast.fix_missing_locations(_ToNumpy().visit(fresh)), "<statement>", "eval")


class Statements:
    """Runs a block's statements for some units or synapses: at once, unless order matters."""

    def __init__(self, block: Block) -> None:
        self._block, effects = block, Effects(block)
        self._written, self._once = effects.written, effects.read_once()
        self._added = {name for name in effects.written if _only_added_to(name, effects)}
        own = [block.accesses[name] for name in effects.written - self._added - self._once]
        self._at_once = all(
            access.index == OWN and other.index == OWN
            for access in own
            for other in block.accesses.values()
            if other.array == access.array
        )
        self._code = [
            _compiled(tree if self._at_once and each.name in self._added else new_value(each, tree))
            for each, tree in zip(block.statements, effects.trees, strict=True)
        ]

    def run(
        self,
        arrays: Mapping[str, NDArray[Any]],
        own: NDArray[Any],
        pre: NDArray[Any] | None = None,
        post: NDArray[Any] | None = None,
    ) -> dict[str, Any]:
        """Run them for the entries `own`, with ends `pre` and `post`. Return their last values."""
        constants = self._block.constants
        values: dict[str, Any] = {name: np.asarray(value)[()] for name, value in constants.items()}
        values[SCALAR] = 0
        self._section(arrays, values, scalar=True)
        indices = {OWN: own} if pre is None or post is None else {OWN: own, PRE: pre, POST: post}
        for some in [slice(None)] if self._at_once else (slice(k, k + 1) for k in range(len(own))):
            values |= {name: index[some].astype(np.int64) for name, index in indices.items()}
            self._section(arrays, values, scalar=False)
        return values

    def _section(self, arrays: Mapping[str, Any], values: dict[str, Any], scalar: bool) -> None:
        accesses = {
            name: access
            for name, access in self._block.accesses.items()
            if (name in self._once) == scalar
        }
        for name, each in accesses.items():
            entries = arrays[each.array][values[each.index]] if each.array else values[each.index]
            values[name] = entries.astype(np.int64) if entries.dtype.kind in "iu" else entries

        added: dict[str, list[Any]] = {
            name: [] for name in self._added if self._at_once and name in accesses
        }
        for statement, code in zip(self._block.statements, self._code, strict=True):
            if statement.scalar != scalar:
                continue
            value, access = eval(code, _GLOBALS, values), accesses.get(statement.name)
            if access and statement.name in added:
                value = np.where(values[access.guard], value, 0) if access.guard else value
                term = np.broadcast_to(value, values[access.index].shape).astype(float)
                added[statement.name].append(term if statement.operator == "+=" else -term)
                continue
            if access and access.guard:
                value = np.where(values[access.guard], value, values[statement.name])
            dtype = "int64" if "int" in statement.dtype else statement.dtype
            values[statement.name] = np.asarray(value).astype(dtype)

        for name, terms in added.items():  # one synapse's terms, then the next one's
            units = np.repeat(values[accesses[name].index], len(terms))
            np.add.at(arrays[accesses[name].array], units, np.column_stack(terms).ravel())
        for name in (accesses.keys() & self._written) - added.keys():
            arrays[accesses[name].array][values[accesses[name].index]] = values[name]


def _only_added_to(name: str, effects: Effects) -> bool:
    """Whether statements only add to a unit's variable, and none reads it.

    NumPy can then add in Brian2's order.
    """
    access = effects.accesses[name]
    sharing = [other for other, each in effects.accesses.items() if each.array == access.array]
    writes = [statement for statement in effects.statements if statement.name == name]
    adds = all(each.operator in ("+=", "-=") and each.dtype == "float64" for each in writes)
    return adds and access.index in (PRE, POST) and sharing == [name] and name not in effects.read
