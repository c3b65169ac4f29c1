"""The pass that makes `rand()`, `randn()`, `poisson()` and white noise counter-based.

Each call gets a site of its own. Sites are counted within one rule's code on one owner, so leaving
a rule out does not change another's draws. Stored runs go on with the same noise, so the way of
counting is part of the file format.
"""

import ast
import itertools
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from spikingsorn.compiler.lowering import syntax
from spikingsorn.compiler.lowering.syntax import Assignment, Code, Tree, expression
from spikingsorn.compiler.lowering.tasks import Task

if TYPE_CHECKING:
    from spikingsorn.compiler.lowering.schedule import Schedule

RANDOM = {"rand", "randn", "poisson"}


class Sites:
    """Hands out the sites of a network's random calls."""

    def __init__(self) -> None:
        self._counters: defaultdict[str, Iterator[int]] = defaultdict(itertools.count)

    def next(self, place: str) -> int:
        """Return a new site in some place of the code."""
        return zlib.crc32(f"{place} {next(self._counters[place])}".encode()) >> 1

    def keyed(self, tree: Tree, place: str, who: str) -> Tree:
        """Return an expression whose random calls draw for `who`, two numbers such as "i, j"."""
        for functions in ({"rand", "randn"}, {"poisson"}):

            def key(node: Tree, functions: set[str] = functions) -> Tree:
                if isinstance(node, ast.Call) and (name := ast.unparse(node.func)) in functions:
                    return keyed_call(name, self.next(place), who, node.args)
                return node

            tree = syntax.rebuilt(tree, key)
        return tree


def keyed_call(function: str, site: int, who: str, arguments: list[Tree]) -> Tree:
    """Return the counter-based form of one call."""
    call = expression(f"keyed_{function}(noise_stream(noise_key, {site}, t_in_timesteps), {who})")
    assert isinstance(call, ast.Call)
    return ast.Call(call.func, [*call.args, *arguments], [])


def is_white_noise(name: str) -> bool:
    """Whether Brian2 takes a name for white noise."""
    return name == "xi" or name.startswith("xi_")


class Noise:
    """Applies the pass to a schedule, and later to the code that integrates its white noise."""

    def __init__(self, schedule: Schedule) -> None:
        self._schedule, self._sites = schedule, Sites()
        self._white: dict[tuple[str, str], int] = {}
        for name in schedule.owners:
            self._key_equations(name)
        for name, units in schedule.units.items():
            if units.refractory:
                units.refractory = self._sites.keyed(units.refractory, f"{name} refractory", "i, 0")
        for tasks in schedule.phases.values():
            tasks[:] = map(self._keyed_task, tasks)

    def integrated(self, owner: str, code: Code) -> Code:
        """Return Brian2's integration step with a keyed draw for each white noise."""

        def keyed(statement: Assignment) -> Assignment:
            noise = statement.name
            draw = keyed_call("randn", self._white[owner, noise], self._who(owner, noise), [])

            def drawn(node: Tree) -> Tree:
                return draw if ast.unparse(node) == "randn()" else node

            return statement._replace(value=syntax.rebuilt(statement.value, drawn))

        return [keyed(each) if is_white_noise(each.name) else each for each in code]

    def _key_equations(self, owner: str) -> None:
        equations = self._schedule.owners[owner].equations
        for name, equation in list(equations.items()):
            if equation.value is None:
                continue
            place, who = f"{owner} {equation.author}", self._who(owner, name)
            equations.set_value(name, self._sites.keyed(equation.value, place, who))
            for noise in sorted(filter(is_white_noise, syntax.names(equation.value))):
                if (owner, noise) not in self._white:  # one name is one noise, as in Brian2
                    self._white[owner, noise] = self._sites.next(place)

    def _keyed_task(self, task: Task) -> Task:
        within = f"event {task.event}" if task.kind == "detect" else task.rule
        place = f"{task.owner} {within}"
        code = [
            Assignment(name, operator, self._sites.keyed(value, place, self._who(task.owner, name)))
            for name, operator, value in task.code
        ]
        return replace(task, code=code)

    def _who(self, owner: str, variable: str) -> str:
        equation = self._schedule.owners[owner].equations.get(variable)
        shared = equation and "shared" in equation.flags
        if shared or variable in self._schedule.structure.parameters:
            return "0, 0"
        return "i, 0" if owner in self._schedule.units else "i, j"
