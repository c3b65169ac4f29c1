"""The pass over a script's statements: constants become arrays, and Brian2's functions ours."""

import ast
import inspect
import zlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import brian2 as b2
import numpy as np
from brian2.core.variables import Constant
from brian2.input.timedarray import _find_K
from numpy.typing import NDArray
from scipy.special import bdtr

from spikingsorn.compiler.expressions import FUNCTIONS
from spikingsorn.compiler.lowering.syntax import Tree, expression, rebuilt
from spikingsorn.compiler.program import OWN, SCALAR, Access, Block, Statement
from spikingsorn.compiler.reading import Captured

_RANDOM = ("rand", "randn", "poisson")
# As Brian2 defines them. A script may put functions of its own under these names.
_STANDARD = {
    id(function): name
    for name, function in b2.DEFAULT_FUNCTIONS.items()
    if name in (*FUNCTIONS, *_RANDOM)
}
_ORIGINALS = list(b2.DEFAULT_FUNCTIONS.values())  # so that their ids stay theirs
_TABLE_SIZES = (16, 32)
_CERTAIN = 2**31 - 1  # the bound that no 32-bit draw exceeds


class NotCompilableError(Exception):
    """An object needs Python or Brian2's own code; the message says why."""


class NoiseArrays(NamedTuple):
    """The names of the arrays that a block's random numbers depend on."""

    key: str
    step: str
    origin: str  # the step from which noise counts


class Calls:
    """Rewrites one block.

    Args:
        add: Adds an array to the program, and returns its name. It takes the values, a word for
            them, and Brian2's constant if they are one.
        support: The program's C++ for the user's functions, or None if there is to be none.
    """

    def __init__(
        self,
        block: Block,
        code: Captured,
        add: Callable[..., str],
        noise: NoiseArrays,
        support: list[str] | None,
    ) -> None:
        self._block, self._code, self._add, self._support = block, code, add, support
        self._noise = {f"_noise_{role}": array for role, array in noise._asdict().items()}
        self._first: list[Statement] = []
        self._constants: dict[str, Tree] = {}
        self._scalar = True

    def rewrite(self) -> None:
        """Rewrite the block's statements."""
        statements = []
        for statement in self._block.statements:
            self._scalar = statement.scalar
            tree = rebuilt(expression(statement.expression), self._node)
            statements.append(replace(statement, expression=ast.unparse(tree)))
        self._block.statements = [*self._first, *statements]

    def _node(self, node: Tree) -> Tree:
        variables = self._code.variables
        match node:
            case ast.Name(id=name) if self._is_scripts_constant(name):
                if name not in self._constants:
                    self._constants[name] = self._number(variables[name].value, variables[name])
                return self._constants[name]
            case ast.Constant(value=float() as value) if self._scalar:
                return self._number(value)  # such as a refractory period
            # SymPy writes exp(v / 18) so, and a general power does not vectorise.
            case ast.BinOp(
                ast.Call(ast.Name("exp"), [argument]), ast.Pow(), ast.Constant() as exponent
            ) if "exp" not in self._block.functions:
                return expression("exp(EXPONENT * ARGUMENT)", EXPONENT=exponent, ARGUMENT=argument)
            case ast.Call(func=ast.Name(id=name), args=arguments):
                return self._call(name, variables[name], arguments)
        return node

    def _is_scripts_constant(self, name: str) -> bool:
        constant = isinstance(self._code.variables.get(name), Constant)
        return constant and name not in self._code.owner.variables

    def _number(self, value: float, constant: Constant | None = None) -> Tree:
        """Return a name for a number that arrives at run time, so that no value is compiled."""
        name = f"_number{len(self._block.accesses)}"
        array = self._add(np.array([value]), "number", constant)
        self._block.accesses[name] = Access(array, SCALAR)
        return ast.Name(name)

    def _table(self, values: NDArray[Any]) -> str:
        role = f"_table{len(self._block.arrays)}"
        self._block.arrays[role] = self._add(values, "table")
        return role

    def _call(self, name: str, function: b2.Function, arguments: list[Tree]) -> Tree:
        standard = _STANDARD.get(id(function))
        if standard in _RANDOM:
            return self._draw(standard, arguments)
        if standard:
            return ast.Call(ast.Name(standard), arguments, [])
        if type(function) is b2.TimedArray:
            return self._timed_value(function, *arguments)
        if type(function) is b2.BinomialFunction:
            return self._binomial(function)
        self._block.functions[name] = self._users_function(name, function)
        return ast.Call(ast.Name(name), arguments, [])

    def _stream(self) -> dict[str, Tree | str]:
        """Return the stream of a new place in the code, and who draws from it."""
        name = f"_stream{len(self._first)}"
        site = zlib.crc32(f"{self._block.name} {name}".encode()) >> 1
        stream = f"noise_stream(_noise_key, {site}, _noise_step - _noise_origin)"
        self._first.append(Statement(name, ":=", stream, "int64", scalar=True))
        self._block.accesses |= {name: Access(array, SCALAR) for name, array in self._noise.items()}
        return {"STREAM": name, "WHO": ast.Constant(0) if self._scalar else OWN}

    def _draw(self, distribution: str, arguments: list[Tree]) -> Tree:
        if distribution == "poisson":
            draw = "int(keyed_poisson(STREAM, WHO, 0, MEAN))"
            return expression(draw, MEAN=arguments[0], **self._stream())
        return expression(f"keyed_{distribution}(STREAM, WHO, 0)", **self._stream())

    def _timed_value(self, array: b2.TimedArray, time: Tree, column: Tree | None = None) -> Tree:
        parts = _find_K(self._code.owner.clock.dt_, array.dt)
        rows, columns = array.values.reshape(len(array.values), -1).shape
        self._block.functions |= {name: f"sorn::{name}" for name in ("timed_value", "timed_row")}
        return expression(
            "timed_value(VALUES, timed_row(TIME, FINE, PARTS, ROWS), COLUMNS, COLUMN)",
            VALUES=self._table(array.values.reshape(-1)),
            TIME=time,
            FINE=self._number(array.dt / parts),
            PARTS=self._number(float(parts)),
            ROWS=self._number(rows),
            COLUMNS=self._number(columns),
            COLUMN=column or ast.Constant(0),
        )

    def _binomial(self, function: b2.BinomialFunction) -> Tree:
        # Brian2 keeps the distribution only inside the function that draws from it.
        given = inspect.getclosurevars(function.implementations["numpy"].get_code(None)).nonlocals
        if "scale" in given:
            normal = {key.upper(): self._number(float(given[key])) for key in ("loc", "scale")}
            return expression("LOC + SCALE * NORMAL", NORMAL=self._draw("randn", []), **normal)

        trials, chance = int(given["n"]), float(given["p"])
        bounds = _binomial_bounds(trials, chance)
        self._block.functions["tabled_count"] = f"sorn::tabled_count<{len(bounds)}>"
        table = self._table(bounds)
        count = expression("tabled_count(TABLE, STREAM, WHO)", TABLE=table, **self._stream())
        if chance <= 0.5:
            return count
        return expression("TRIALS - COUNT", TRIALS=self._number(trials), COUNT=count)

    def _users_function(self, name: str, function: b2.Function) -> str:
        """Add a function's own C++ to the program, and return its name there."""
        try:
            implementation = function.implementations["cpp"]
        except KeyError:
            raise NotCompilableError(f"the function {name!r} is not written in C++") from None
        owner = self._code.owner
        needs_more = (
            implementation.get_namespace(owner)
            or implementation.compiler_kwds
            or implementation.dependencies
        )
        if self._support is None or needs_more or function.auto_vectorise or not function.stateless:
            raise NotCompilableError(f"the function {name!r} needs Brian2's own build")
        code = implementation.get_code(owner) or ""
        if isinstance(code, str):
            code = {"support_code": code}
        pieces = [code.get("hashdefine_code"), code.get("support_code")]
        self._support += [piece for piece in pieces if piece and piece not in self._support]
        python_name = getattr(function.pyfunc, "__name__", name).replace("<lambda>", name)
        return implementation.name or python_name


def _binomial_bounds(trials: int, chance: float) -> NDArray[np.int32]:
    """Return the cumulative distribution of the rarer outcome's count, as 32-bit bounds."""
    counts = np.arange(min(trials, _TABLE_SIZES[-1]) + 1)
    bounds = np.round(bdtr(counts, trials, min(chance, 1 - chance)) * 2**32) - 2**31 - 1
    if not 0 <= chance <= 1 or bounds[-1] < _CERTAIN:
        mean = trials * chance
        raise NotCompilableError(f"it draws exact binomial counts with a mean of {mean:g}")
    size = next(size for size in _TABLE_SIZES if size >= np.count_nonzero(bounds < _CERTAIN))
    padded = np.pad(bounds[:size], (0, max(0, size - len(bounds))), "edge")
    return padded.clip(-(2**31)).astype(np.int32)
