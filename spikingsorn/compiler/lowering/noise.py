"""The pass that turns `rand()`, `randn()`, `poisson()` and white noise into counter-based functions.

Each call gets a site of its own. Sites are counted within one rule's code on one owner, so leaving a rule out does
not change another's draws. Stored runs go on with the same noise, so the way of counting is part of the file format.
"""

import ast
import itertools
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from spikingsorn.compiler.lowering import syntax
from spikingsorn.compiler.lowering.syntax import Code, Tree, expression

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
                if (
                    isinstance(node, ast.Call)
                    and isinstance(node.func, ast.Name)
                    and node.func.id in functions
                ):
                    return keyed_call(node.func.id, self.next(place), who, node.args)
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
    """Applies the pass to a schedule, and later to the code in which Brian2 integrates its white noise."""

    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self._white: dict[tuple[str, str], int] = {}
        sites = Sites()
        for name, owner in schedule.owners.items():
            for equation in list(owner.equations.values()):
                if equation.value is None:
                    continue
                place = f"{name} {equation.author}"
                owner.equations.set_value(
                    equation.name,
                    sites.keyed(equation.value, place, self._who(name, equation.name)),
                )
                for noise in sorted(filter(is_white_noise, syntax.names(equation.value))):
                    if (
                        name,
                        noise,
                    ) not in self._white:  # equal names stand for the same noise, as in Brian2
                        self._white[name, noise] = sites.next(place)
        for name, units in schedule.units.items():
            units.refractory = units.refractory and sites.keyed(
                units.refractory, f"{name} refractory", "i, 0"
            )
        for tasks in schedule.phases.values():
            for k, task in enumerate(tasks):
                place = (
                    f"{task.owner} event {task.event}"
                    if task.kind == "detect"
                    else f"{task.owner} {task.rule}"
                )
                code = [
                    s._replace(value=sites.keyed(s.value, place, self._who(task.owner, s.name)))
                    for s in task.code
                ]
                tasks[k] = replace(task, code=code)

    def integrated(self, owner: str, code: Code) -> Code:
        """Return Brian2's integration step with a keyed draw for each white noise."""

        def keyed(noise: str, tree: Tree) -> Tree:
            draw = keyed_call("randn", self._white[owner, noise], self._who(owner, noise), [])
            return syntax.rebuilt(
                tree, lambda node: draw if ast.unparse(node) == "randn()" else node
            )

        return [
            s._replace(value=keyed(s.name, s.value)) if is_white_noise(s.name) else s for s in code
        ]

    def _who(self, owner: str, variable: str) -> str:
        equation = self._schedule.owners[owner].equations.get(variable)
        if variable in self._schedule.structure.parameters or (
            equation and "shared" in equation.flags
        ):
            return "0, 0"
        return "i, 0" if owner in self._schedule.units else "i, j"
