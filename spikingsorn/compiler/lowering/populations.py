"""A population with the parts of rules that act on it: its variables, input and firing."""

import ast
from typing import NamedTuple

from spikingsorn.compiler.layout import switch
from spikingsorn.compiler.lowering import syntax
from spikingsorn.compiler.lowering.equations import Equations, blamed, parse
from spikingsorn.compiler.lowering.syntax import Assignment, Code, Tree, expression, statements
from spikingsorn.compiler.lowering.tasks import (
    ParsedPart,
    Task,
    detection,
    expressions_of,
    initial_values,
)
from spikingsorn.errors import InputError
from spikingsorn.model import Population
from spikingsorn.units import unit_name

_PLACES = "X : metre (constant)\nY : metre (constant)\nborder : 1 (constant)"
ACTIVE = "active"  # the event of binary units that were on when the step began


class Input(NamedTuple):
    """A variable that adds to a binary unit's `synaptic`, once it is divided by any `scale`."""

    sign: int
    name: str
    scale: str


class Units:
    """A population on its way to a `brian2.NeuronGroup`."""

    def __init__(self, declared: Population, parts: list[ParsedPart]) -> None:
        self.declared, self.parts = declared, parts
        self.name, self.author = declared.name, repr(declared.name)
        aliases: dict[str, Tree | str] = dict(declared.aliases)

        self.equations = Equations()
        if declared.binary:
            self.equations.declare("x : 1\nx_old : 1", self.author)
        self.equations.add(parse(declared.equations, self.author, aliases))
        self._own = list(self.equations)
        if declared.sheet:
            self.equations.declare(_PLACES, self.author)
        for part in parts:
            self.equations.add(part.equations)

        with blamed(self.author):
            self.initial = initial_values(declared.initial, aliases)
            self.update = syntax.renamed(statements(declared.update), aliases)
            self.reset = syntax.renamed(statements(declared.reset), aliases)
            self.refractory: Tree | None = None
            self._threshold: Tree | None = None
            if declared.refractory:
                self.refractory = expression(declared.refractory, **aliases)
            if not declared.binary:
                self._threshold = syntax.substituted(self._firing(), aliases)
            self._insert_current(expression(declared.current, **aliases))
        if "rank" in syntax.read(self.initial):
            self.equations.declare("rank : 1 (constant)", self.author)

    @property
    def transient(self) -> list[str]:
        """The variables that hold the population's own activity."""
        changed = syntax.assigned([*self.update, *self.reset])
        changed |= {"x", "x_old"} if self.declared.binary else set()
        return [name for name in self._own if self.equations[name].differential or name in changed]

    def firing(self) -> Task:
        """Return the task that finds the units which fire in this step."""
        if (condition := self._threshold) is None:
            return detection(self.name, expression("x > 0"))
        if allowed := [ast.UnaryOp(ast.Not(), silenced) for silenced in self._silencers]:
            condition = ast.BoolOp(ast.And(), [condition, *allowed])
        return detection(self.name, condition, shown=ast.unparse(condition))

    def new_state(self, inputs: list[Input]) -> Task:
        """Return a binary population's update."""
        synaptic: Tree = ast.Constant(0)
        for place, (sign, name, _) in enumerate(inputs):
            form = ("-INPUT", "INPUT") if place == 0 else ("SUM - INPUT", "SUM + INPUT")
            synaptic = expression(form[sign > 0], SUM=synaptic, INPUT=name)

        of_rules = [statement for part in self.parts for statement in part.code]
        used = syntax.read([*self.update, *of_rules]) | self.equations.read()
        for _, name, _ in inputs:
            if not {"synaptic", name} & used:
                fault = f"its `update` reads neither `synaptic` nor {name!r}"
                raise InputError(f"{self.author}: {fault}")

        update = self.update
        if "synaptic" not in self.equations:
            update = syntax.renamed(update, {"synaptic": synaptic})
        update = [*statements("x_old = x"), *update, *self.silencing(syntax.assigned(update))]
        divisions = [Assignment(name, "/=", ast.Name(scale)) for _, name, scale in inputs if scale]
        return Task(self.name, "statements", [*divisions, *update], shown=syntax.text_of(update))

    def silencing(self, assigned: set[str]) -> Code:
        """Return the statements that keep silenced binary units off, whatever set their state."""
        outputs = sorted({"x", "x_pseudo"} & assigned)
        return [
            Assignment(output, "*=", expression("1 - int(SILENCED)", SILENCED=condition))
            for condition in self._silencers
            for output in outputs
        ]

    @property
    def _silencers(self) -> list[Tree]:
        return [silenced for _, silenced in expressions_of(self.parts, "silenced")]

    def _firing(self) -> Tree:
        if self.declared.rate:
            return expression("rand() < RATE * dt", RATE=expression(self.declared.rate))
        return expression("stimulus > 0" if self.declared.trains else self.declared.threshold)

    def _insert_current(self, own: Tree) -> None:
        """Put the sum of all currents wherever the population's own strings say `current`."""
        terms = [] if isinstance(own, ast.Constant) and own.value == 0 else [own]
        currents = expressions_of(self.parts, "current")
        terms += [_switched(current, part.rule) for part, current in currents]
        total = syntax.joined(ast.Add(), terms)

        equations = [self.equations[name] for name in self._own]
        used = syntax.names(self._threshold, *(equation.value for equation in equations))
        used |= syntax.read([*self.update, *self.reset])
        if "current" not in used or "current" in self.equations:
            if total:
                raise InputError(
                    "it is given a current, but its equations do not use the word `current` for it"
                )
            return

        def inserted(tree: Tree, zero: str = "0") -> Tree:
            if total:
                return syntax.substituted(tree, {"current": total})
            return syntax.without_term(tree, "current") or expression(zero)

        for equation in equations:
            if equation.value:
                per_second = " / second" if equation.differential else ""
                zero = f"0 * {unit_name(equation.parsed.dim)}{per_second}"
                self.equations.set_value(equation.name, inserted(equation.value, zero))
        self._threshold = self._threshold and inserted(self._threshold)
        self.update, self.reset = (
            [statement._replace(value=inserted(statement.value)) for statement in code]
            for code in (self.update, self.reset)
        )


def _switched(term: Tree, rule: str) -> Tree:
    """Return a rule's current such that it is exactly zero while the rule is frozen.

    The switch is a factor, so that Brian2 can still solve linear equations and tell noise apart.
    Zero times an undefined value is undefined, so whatever could be undefined is taken for 1
    meanwhile.
    """

    def or_one(tree: Tree) -> Tree:
        return expression("choose(ON, VALUE, 1)", ON=switch(rule), VALUE=tree)

    def defined(node: Tree) -> Tree:
        match node:
            case ast.BinOp(op=ast.Div() | ast.FloorDiv() | ast.Mod(), left=left, right=right):
                return ast.BinOp(defined(left), node.op, or_one(right))
            case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mult(), left=left, right=right):
                return ast.BinOp(defined(left), node.op, defined(right))
            case ast.UnaryOp(operand=operand):
                return ast.UnaryOp(node.op, defined(operand))
            case ast.BinOp() | ast.Call(args=[_, *_]):
                return or_one(node)
        return node

    return ast.BinOp(ast.Name(switch(rule)), ast.Mult(), defined(term))
