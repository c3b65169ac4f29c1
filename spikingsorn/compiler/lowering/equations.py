"""The variables of a population or projection, as Brian2 parsed their equations."""

import ast
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import brian2 as b2
from brian2.core.namespace import DEFAULT_CONSTANTS, DEFAULT_FUNCTIONS, DEFAULT_UNITS
from brian2.core.variables import Constant, Variable
from brian2.equations.equations import (
    DIFFERENTIAL_EQUATION,
    SUBEXPRESSION,
    SingleEquation,
    parse_string_equations,
)
from brian2.parsing.expressions import parse_expression_dimensions

from spikingsorn.compiler.lowering.syntax import Tree, expression, names, substituted
from spikingsorn.errors import InputError, unknown
from spikingsorn.units import unit_name

BRIAN2_NAMES = {*DEFAULT_UNITS, *DEFAULT_CONSTANTS, *DEFAULT_FUNCTIONS}


@dataclass(frozen=True)
class Equation:
    """One line of equations.

    Attributes:
        parsed: Brian2's reading of it: its kind, unit, type and flags.
        value: Its right-hand side, if it has one.
        author: Who wrote it, for messages.
        hidden: The compiler added it for its own use.
    """

    parsed: Any
    value: Tree | None
    author: str
    hidden: bool = False

    @property
    def name(self) -> str:
        """The variable that it defines."""
        return self.parsed.varname

    @property
    def flags(self) -> list[str]:
        """Such as "shared" or "event-driven"."""
        return self.parsed.flags

    @property
    def differential(self) -> bool:
        """Whether it is a differential equation."""
        return self.parsed.type == DIFFERENTIAL_EQUATION

    @property
    def integrated(self) -> bool:
        """Whether it is a differential equation that advances at every step."""
        return self.differential and "event-driven" not in self.flags

    @property
    def stored(self) -> bool:
        """Whether the variable has an array, as a subexpression has not."""
        return self.parsed.type != SUBEXPRESSION

    def for_brian2(self, name: str, value: Tree | None) -> Any:
        """Return Brian2's object for this equation, with another name and right-hand side."""
        parsed = self.parsed
        code = None if value is None else b2.equations.codestrings.Expression(ast.unparse(value))
        return SingleEquation(parsed.type, name, parsed.dim, parsed.var_type, code, parsed.flags)


def parse(
    text: str, author: str, aliases: Mapping[str, Tree | str] = {}, hidden: bool = False
) -> list[Equation]:
    """Have Brian2 parse equations, and put `aliases` in the place of their names."""
    with blamed(author):
        parsed = parse_string_equations(text).values()
        values = [each.expr and substituted(expression(each.expr.code), aliases) for each in parsed]
    return [
        Equation(each, value, author, hidden) for each, value in zip(parsed, values, strict=True)
    ]


class Equations(dict[str, Equation]):
    """The equations of one population or projection, by the name of their variable."""

    def add(self, equations: Iterable[Equation]) -> None:
        """Add equations. Two rules may bring the same one, but not two for one variable."""
        for equation in equations:
            first = self.setdefault(equation.name, equation)
            if str(first.parsed) != str(equation.parsed):
                clash = f"{equation.author} defines {equation.name!r}, as {first.author} does"
                raise InputError(f"{clash}; rename it")

    def declare(self, text: str, author: str, hidden: bool = False, **trees: Tree | str) -> None:
        """Add equations that the compiler wrote."""
        self.add(parse(text, author, trees, hidden))

    def set_value(self, name: str, value: Tree) -> None:
        """Give an equation another right-hand side."""
        self[name] = replace(self[name], value=value)

    def read(self) -> set[str]:
        """Return the names that the right-hand sides read."""
        return names(*(equation.value for equation in self.values()))

    def dimensions(self, suffix: str = "") -> dict[str, Any]:
        """Return the dimensions of each variable."""
        return {name + suffix: equation.parsed.dim for name, equation in self.items()}


def dimensions_of(unit: str) -> Any:
    """Return Brian2's dimensions for the name of an SI unit."""
    return parse_string_equations(f"x : {unit}")["x"].dim


def unit_of(tree: Tree, dimensions: Mapping[str, Any], author: str) -> str:
    """Have Brian2 work out the SI unit of an expression whose variables have these dimensions."""
    for name in sorted(names(tree) - dimensions.keys() - BRIAN2_NAMES):
        raise unknown("variable", name, dimensions, author)
    known: dict[str, Any] = DEFAULT_FUNCTIONS | DEFAULT_CONSTANTS
    for name in names(tree) & DEFAULT_UNITS.keys():
        known[name] = Constant(name, float(DEFAULT_UNITS[name]), DEFAULT_UNITS[name].dim)
    known |= {name: Variable(name, dimension) for name, dimension in dimensions.items()}
    with blamed(author):
        return unit_name(parse_expression_dimensions(ast.unparse(tree), known))


@contextmanager
def blamed(author: str) -> Iterator[None]:
    """Turn whatever is raised about some equations into an error that says whose they are."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(author):
            raise
        raise type(error)(f"{author}: {error}") from None
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        reason = " ".join(str(cause).split())
        raise InputError(f"{author}: Brian2 rejects the equations: {reason}") from None
