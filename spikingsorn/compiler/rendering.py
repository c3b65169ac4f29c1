"""A block's statements as the lines of a C++ loop: what is read, worked out and written back."""

import ast
from collections.abc import Iterable
from dataclasses import replace

from spikingsorn.compiler.effects import Effects
from spikingsorn.compiler.expressions import Expressions, literal
from spikingsorn.compiler.loops import Loop
from spikingsorn.compiler.pointers import C_TYPES, Pointers
from spikingsorn.compiler.program import OWN, SCALAR, Block, Statement
from spikingsorn.compiler.staging import STAGED_EXP, Staged, staged_exps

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

    As in Brian2's own code, each array's entry is read into a local variable first and written
    back last.

    Args:
        supplied: The names that the loop defines itself.
        suffix: Keeps the variables apart from those of another block in the same function.
    """

    def __init__(
        self,
        block: Block,
        loop: Loop,
        pointer: Pointers,
        staged: Staged | None = None,
        supplied: Iterable[str] = (),
        suffix: str = "",
    ) -> None:
        self._block, self._loop, self._effects = block, loop, Effects(block)
        self._pointer, self._supplied = pointer, set(supplied)
        self._flags = list(staged.flags) if staged else []
        self._once = self._effects.read_once()
        self._plain = Expressions(block, self._once, pointer, suffix)
        self._in_loop = replace(self._plain, in_vectors=loop.in_vectors, staged=staged)
        self.local = self._plain.local

    def once(self) -> list[str]:
        """Return the lines that run before the loop."""
        constants = self._block.constants.items()
        lines = [f"const auto {self.local(name)} = {literal(value)};" for name, value in constants]
        lines += self._loads(scalar=True)
        lines += [self._line(*each, self._plain) for each in self._statements(scalar=True)]
        return [*lines, *self._stores(scalar=True)]

    def each(self) -> list[str]:
        """Return the loop's body. What follows its guard runs only if that is not zero."""
        lines, closing = self._loads(), []
        for statement, tree in self._statements():
            lines.append(self._line(statement, tree, self._in_loop))
            if statement.name == self._loop.guard:
                lines.append(f"if ({self.local(statement.name)} != 0) {{")
                closing = ["}"]
        if staged_exps(self._block):
            closing.append(f"if (!{STAGED_EXP}.kReady) return false;")
        return [*lines, *closing, *self._stores()]

    def probe(self) -> list[str]:
        """Return the lines of a function that works out the loop's probe for a vacant pair."""
        lines, in_vectors = self._loads(vacant=True), replace(self._plain, in_vectors=True)
        for statement, tree in self._statements():
            if statement.name == self._loop.probe:
                return [*lines, f"return {in_vectors.text(tree)};"]
            lines.append(self._line(statement, tree, in_vectors))
        raise KeyError(self._loop.probe)

    def vacant(self) -> list[str]:
        """Return the body for a vacant pair, which has no entries of its own."""
        lines = self._loads(vacant=True)
        for statement, tree in self._statements():
            if statement.name == self._loop.probe:
                lines.append(f"const double {self.local(statement.name)} = _probed;")
            else:
                lines.append(self._line(statement, tree, self._plain))
        return [*lines, *self._stores(vacant=True)]

    def _statements(self, scalar: bool = False) -> list[tuple[Statement, ast.expr]]:
        pairs = zip(self._block.statements, self._effects.trees, strict=True)
        return [(statement, tree) for statement, tree in pairs if statement.scalar == scalar]

    def _names(self, scalar: bool) -> list[str]:
        """Return the names that a section loads. Each index comes before the names that use it."""
        names = [name for name in self._block.accesses if name not in self._supplied]
        return [name for name in names if (name in self._once) == scalar]

    def _loads(self, scalar: bool = False, vacant: bool = False) -> list[str]:
        lines = []
        for name in self._names(scalar):
            kind = "auto" if name in self._effects.written else "const auto"
            lines.append(f"{kind} {self.local(name)} = {self._load(name, vacant)};")
        return lines

    def _stores(self, scalar: bool = False, vacant: bool = False) -> list[str]:
        written = [name for name in self._names(scalar) if name in self._effects.written]
        absent = [name for name in written if vacant and self._block.accesses[name].index == OWN]
        return [self._store(name) for name in written if name not in absent]

    def _load(self, name: str, vacant: bool) -> str:
        access = self._block.accesses[name]
        if vacant and access.index == OWN:
            return f"sorn::wide(sorn::blank({self._pointer(access.array)}))"
        if self._is_flag(name):
            return f"{self._entry(name)} != 0"
        if self._loop.in_lanes and access.index != SCALAR:
            return f"sorn::read({self._pointer(access.array)}, {access.index})"
        return f"sorn::wide({self._entry(name)})"

    def _store(self, name: str) -> str:
        access, value = self._block.accesses[name], self.local(name)
        if self._is_flag(name):
            return f"{self._entry(name)} = sorn::mask_of({value});"
        if self._loop.in_lanes:
            return f"sorn::write({self._pointer(access.array)}, {access.index}, {value});"
        return f"{self._entry(name)} = {value};"

    def _is_flag(self, name: str) -> bool:
        access = self._block.accesses[name]
        return access.array in self._flags and access.index == OWN

    def _entry(self, name: str) -> str:
        access = self._block.accesses[name]
        if self._is_flag(name):
            return f"_flags[{self._flags.index(access.array)} * sorn::kBlock]"
        index = self.local(access.index) if access.index in self._block.accesses else access.index
        return self._pointer.entry(access.array, index) if access.array else index

    def _line(self, statement: Statement, tree: ast.expr, expressions: Expressions) -> str:
        if expressions.staged and "int" not in statement.dtype:
            tree = expressions.as_doubles(tree)
        name, value = self.local(statement.name), expressions.text(new_value(statement, tree))
        if statement.operator == ":=":
            return f"{self._type(statement)} {name} = {value};"
        access = self._block.accesses.get(statement.name)
        if not (access and access.guard):
            return f"{name} = {value};"

        guard = self.local(access.guard)
        adds = statement.operator in ("+=", "-=") and statement.dtype == "float64"
        if adds and self._block.on_synapses and not self._loop.in_lanes:
            sign = "" if statement.operator == "+=" else "-1.0 * "
            return f"{name} = sorn::add_if({guard}, {name}, {sign}{expressions.text(tree)});"
        return f"{name} = choose({guard}, {value}, {name});"

    def _type(self, temporary: Statement) -> str:
        if self._loop.in_lanes and not temporary.scalar:
            return f"sorn::Real<decltype({OWN})>"
        return "int64_t" if "int" in temporary.dtype else C_TYPES[temporary.dtype]
