"""A block's statements as the lines of a C++ loop: what is read, worked out and written back."""

import ast
from collections.abc import Callable, Iterable

from spikingsorn.compiler.effects import Effects
from spikingsorn.compiler.expressions import Expressions, Staged, literal
from spikingsorn.compiler.program import OWN, Block, Statement

C_TYPES = {"bool": "bool", "float32": "float", "float64": "double"}
C_TYPES |= {
    f"{sign}int{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)
}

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
        self._staged = staged
        self._flags = list(staged.flags) if staged else []
        self._block, self._effects, self._pointer, self._supplied = (
            block,
            effects,
            pointer,
            set(supplied),
        )
        self._once = effects.read_once()
        self._expressions = Expressions(block, self._once, pointer, staged, suffix)
        self._local = self._expressions.local

    def once(self) -> list[str]:
        """Return the lines that run before the loop."""
        lines = [
            f"const auto {self._local(name)} = {literal(value)};"
            for name, value in self._block.constants.items()
        ]
        self._expressions.in_vectors = False
        return [*lines, *self._section(scalar=True)]

    def each(self, guard: str | None = None, in_vectors: bool = False) -> list[str]:
        """Return the lines of the loop's body. Those after the statement for `guard` run only if that is not zero."""
        self._expressions.in_vectors = in_vectors or self._block.kind in ("units", "detect")
        return self._section(scalar=False, guard=guard)

    def probe(self, name: str) -> list[str]:
        """Return the lines of a function that works out the temporary `name` for a vacant pair."""
        lines = self._loads(scalar=False, vacant=True)
        self._expressions.in_vectors = True
        for statement, tree in self._statements(scalar=False):
            if statement.name == name:
                return [*lines, f"return {self._expressions.text(tree)};"]
            lines.append(self._statement(statement, tree))
        raise KeyError(name)

    def vacant(self, probe: str | None) -> list[str]:
        """Return the body for a vacant pair, which has no entries of its own. The loop supplies the probe's value."""
        lines = self._loads(scalar=False, vacant=True)
        self._expressions.in_vectors = False
        for statement, tree in self._statements(scalar=False):
            probed = statement.name == probe
            lines.append(
                f"const double {self._local(statement.name)} = _probed;"
                if probed
                else self._statement(statement, tree)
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
        return [
            name
            for name in self._block.accesses
            if (name in self._once) == scalar and name not in self._supplied
        ]

    def _loads(self, scalar: bool, vacant: bool = False) -> list[str]:
        lines = []
        for name in self._names(scalar):
            access = self._block.accesses[name]
            absent = vacant and access.index == OWN
            value = (
                f"sorn::wide(sorn::blank({self._pointer(access.array)}))"
                if absent
                else self._loaded(name)
            )
            lines.append(
                f"{'' if name in self._effects.written else 'const '}auto {self._local(name)} = {value};"
            )
        return lines

    def _stores(self, scalar: bool, vacant: bool = False) -> list[str]:
        written = [name for name in self._names(scalar) if name in self._effects.written]
        stored = [
            name for name in written if not (vacant and self._block.accesses[name].index == OWN)
        ]
        return [f"{self._entry(name)} = {self._stored(name)};" for name in stored]

    def _is_flag(self, name: str) -> bool:
        return (
            self._block.accesses[name].array in self._flags
            and self._block.accesses[name].index == OWN
        )

    def _loaded(self, name: str) -> str:
        return (
            f"{self._entry(name)} != 0"
            if self._is_flag(name)
            else f"sorn::wide({self._entry(name)})"
        )

    def _stored(self, name: str) -> str:
        return f"sorn::mask_of({self._local(name)})" if self._is_flag(name) else self._local(name)

    def _entry(self, name: str) -> str:
        access = self._block.accesses[name]
        if self._is_flag(name):
            return f"_flags[{self._flags.index(access.array)} * sorn::kBlock]"
        index = self._local(access.index) if access.index in self._block.accesses else access.index
        return f"{self._pointer(access.array)}[{index}]" if access.array else index

    def _statement(self, statement: Statement, tree: ast.expr) -> str:
        if self._staged and self._expressions.in_vectors and "int" not in statement.dtype:
            tree = self._expressions.as_doubles(tree)
        name, value = (
            self._local(statement.name),
            self._expressions.text(new_value(statement, tree)),
        )
        if statement.operator == ":=":
            kind = "int64_t" if "int" in statement.dtype else C_TYPES[statement.dtype]
            return f"{kind} {name} = {value};"
        access = self._block.accesses.get(statement.name)
        return (
            f"{name} = choose({self._local(access.guard)}, {value}, {name});"
            if access and access.guard
            else f"{name} = {value};"
        )
