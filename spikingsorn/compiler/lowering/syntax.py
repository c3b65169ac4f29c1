"""Statements and expressions as syntax trees. Brian2's language is a subset of Python's."""

import ast
import copy
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from spikingsorn.compiler.effects import names as names
from spikingsorn.errors import InputError
from spikingsorn.units import is_quantity, quantity

Tree = ast.expr

_OPERATORS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
}


class Assignment(NamedTuple):
    """`name operator value`, as in `T += eta * x`."""

    name: str
    operator: str
    value: Tree

    def __str__(self) -> str:
        return f"{self.name} {self.operator} {ast.unparse(self.value)}"

    @property
    def result(self) -> Tree:
        """The value that the name has afterwards."""
        if self.operator == "=":
            return self.value
        operation = next(kind for kind, sign in _OPERATORS.items() if f"{sign}=" == self.operator)
        return ast.BinOp(ast.Name(self.name), operation(), self.value)


Code = list[Assignment]


def expression(text: str, /, **trees: Tree | str) -> Tree:
    """Parse an expression or a quantity such as "20 ms", and put `trees` in place of names."""
    try:
        tree = ast.parse(f"({text}\n)", mode="eval").body
    except SyntaxError, ValueError:
        if not is_quantity(text):
            raise InputError(
                f"{text.strip()!r} is neither an expression nor a quantity such as '20 ms'"
            ) from None
        value, unit = quantity(text)
        tree = expression(f"{value!r} * ({unit})")
    return substituted(tree, trees)


def statements(text: str, /, **trees: Tree | str) -> Code:
    """Parse statements, one to a line, and put `trees` in the place of their names."""
    try:
        module = ast.parse("\n".join(line.strip() for line in text.splitlines()))
    except (SyntaxError, ValueError) as error:
        line = getattr(error, "text", None) or text
        raise InputError(f"{line.strip()!r} is not a statement such as 'v += w'") from None

    code = []
    for node in module.body:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                code.append(Assignment(name, "=", value))
            case ast.AugAssign(ast.Name(name), operator, value) if type(operator) in _OPERATORS:
                code.append(Assignment(name, f"{_OPERATORS[type(operator)]}=", value))
            case _:
                raise InputError(f"{ast.unparse(node)!r} is not a statement such as 'v += w'")
    return renamed(code, trees)


def text_of(code: Iterable[Assignment]) -> str:
    """Return statements as Brian2 takes them."""
    return "\n".join(map(str, code))


def read(code: Iterable[Assignment]) -> set[str]:
    """Return the names that statements read."""
    return names(*(statement.result for statement in code))


def assigned(code: Iterable[Assignment]) -> set[str]:
    """Return the names that statements assign."""
    return {statement.name for statement in code}


def given(code: Iterable[Assignment]) -> set[str]:
    """Return the names that statements read before they assign them."""
    found, defined = set[str](), set[str]()
    for statement in code:
        found |= names(statement.result) - defined
        defined.add(statement.name)
    return found


def rebuilt(tree: Tree, change: Callable[[Tree], Tree]) -> Tree:
    """Return a new tree in which each node, from the leaves up, is replaced by `change(node)`."""
    node = copy.copy(tree)
    for field, child in ast.iter_fields(tree):
        if isinstance(child, ast.expr) and field != "func":
            setattr(node, field, rebuilt(child, change))
        elif isinstance(child, list):
            items = [rebuilt(item, change) if isinstance(item, Tree) else item for item in child]
            setattr(node, field, items)
    return change(node)


def substituted(tree: Tree, replacements: Mapping[str, Tree | str]) -> Tree:
    """Return an expression in which other names or expressions replace some variables."""

    def replace(node: Tree) -> Tree:
        new = replacements.get(node.id, node) if isinstance(node, ast.Name) else node
        return ast.Name(new) if isinstance(new, str) else new

    return rebuilt(tree, replace)


def renamed(code: Iterable[Assignment], replacements: Mapping[str, Tree | str]) -> Code:
    """Return statements with the same replacements. New names apply to what is assigned too."""
    targets = {old: new for old, new in replacements.items() if isinstance(new, str)}
    return [
        Assignment(targets.get(name, name), operator, substituted(value, replacements))
        for name, operator, value in code
    ]


def guarded(statement: Assignment, condition: Tree) -> Assignment:
    """Return a statement that does nothing where `condition` is zero, even if undefined there."""
    name, operator, value = statement
    neutral = {"+=": "0", "-=": "0", "*=": "1", "/=": "1"}.get(operator)
    if neutral is None:
        operator, value, neutral = "=", statement.result, name
    chosen = expression(f"choose(IF, VALUE, {neutral})", IF=condition, VALUE=value)
    return Assignment(name, operator, chosen)


def joined(operator: ast.operator, trees: Iterable[Tree]) -> Tree | None:
    """Return the sum or product of some expressions, from the left, or None if there are none."""
    total = None
    for tree in trees:
        total = tree if total is None else ast.BinOp(total, operator, tree)
    return total


def without_term(tree: Tree, name: str) -> Tree | None:
    """Return an expression in which a variable is zero, or None if all of it is.

    Writing 0 for the variable would not do: that number has no unit, and Brian2 would not add it
    to a voltage.
    """

    def absent(node: Tree) -> bool:
        return isinstance(node, ast.Name) and node.id == name

    def simplify(node: Tree) -> Tree:
        match node:
            case ast.BinOp(op=ast.Add() | ast.Sub(), left=left, right=right) if absent(right):
                return left
            case ast.BinOp(op=ast.Add(), left=left, right=right) if absent(left):
                return right
            case ast.BinOp(op=ast.Sub(), left=left, right=right) if absent(left):
                return ast.UnaryOp(ast.USub(), right)
            case ast.BinOp(op=ast.Mult(), left=left, right=right) if absent(left) or absent(right):
                return ast.Name(name)
            case ast.BinOp(inner, ast.Div()) | ast.UnaryOp(ast.USub(), inner) if absent(inner):
                return inner
        return node

    simplified = rebuilt(tree, simplify)
    return None if absent(simplified) else substituted(simplified, {name: ast.Constant(0)})
