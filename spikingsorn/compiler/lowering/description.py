"""A schedule as text: its variables, and the user's own statements in the order they run."""

import ast
import textwrap
from collections.abc import Iterator

from spikingsorn.compiler.lowering.equations import Equation, Equations
from spikingsorn.compiler.lowering.schedule import Schedule
from spikingsorn.compiler.lowering.tasks import Task
from spikingsorn.units import unit_name


def describe(schedule: Schedule) -> str:
    """Return the part of `spikingsorn describe` that follows the parameters."""
    lines: list[str] = []
    for name, units in schedule.units.items():
        lines += [
            "",
            f"Population {name}, {units.declared.size:,} units",
            *_equations(units.equations),
        ]
    for name, links in schedule.links.items():
        lines += [
            "",
            f"Projection {name}, from {links.source.name} to {links.target.name}",
            f"  w : {links.unit}",
        ]
        lines += _equations(
            Equations({key: each for key, each in links.equations.items() if key != "w"})
        )
    for title, phase in (("At the start", "setup"), ("Each step, in this order", "step")):
        lines += ["", title]
        for task in schedule.phases[phase]:
            if task.shown is not None:
                lines += [
                    f"  {_heading(task, schedule)}",
                    *textwrap.indent(task.shown, " " * 6).splitlines(),
                ]
    return "\n".join(lines)


def _equations(equations: Equations) -> Iterator[str]:
    for equation in equations.values():
        if not equation.hidden:
            flags = f" ({', '.join(equation.flags)})" if equation.flags else ""
            yield f"  {_definition(equation)} : {unit_name(equation.parsed.dim)}{flags}"


def _definition(equation: Equation) -> str:
    left = f"d{equation.name}/dt" if equation.differential else equation.name
    return f"{left} = {ast.unparse(equation.value)}" if equation.value else left


def _heading(task: Task, schedule: Schedule) -> str:
    every = (
        "every unit"
        if task.owner in schedule.units
        else "every pair"
        if task.all_pairs
        else "every synapse"
    )
    what = {
        "integrate": "advance the differential equations",
        "statements": every,
        "detect": f"the event {task.event!r} is",
        "on_event": f"units with {task.event!r}",
        "on_pre": f"synapses whose source has {task.event!r}",
        "on_post": f"synapses whose target has {task.event!r}",
    }[task.kind]
    timing = (
        ", after the delay"
        if task.delayed
        else f", every {task.every:,} steps"
        if task.every > 1
        else ""
    )
    return f"{f'[{task.rule}] ' if task.rule else ''}{task.owner}: {what}{timing}"
