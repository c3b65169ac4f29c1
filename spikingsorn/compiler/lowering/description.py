"""A schedule as text: its variables, and the user's own statements in the order they run."""

import ast
import textwrap
from collections.abc import Iterable, Iterator

from spikingsorn.compiler.lowering.equations import Equation
from spikingsorn.compiler.lowering.schedule import Schedule
from spikingsorn.compiler.lowering.tasks import Task
from spikingsorn.units import unit_name


def describe(schedule: Schedule) -> str:
    """Return the part of `spikingsorn describe` that follows the parameters."""
    lines: list[str] = []
    for name, units in schedule.units.items():
        lines += ["", f"Population {name}, {units.declared.size:,} units"]
        lines += _equations(units.equations.values())
    for name, links in schedule.links.items():
        lines += ["", f"Projection {name}, from {links.source.name} to {links.target.name}"]
        lines.append(f"  w : {links.unit}")
        lines += _equations(each for each in links.equations.values() if each.name != "w")
    for title, phase in (("At the start", "setup"), ("Each step, in this order", "step")):
        lines += ["", title]
        for task in schedule.phases[phase]:
            if task.shown is not None:
                lines.append(f"  {_heading(task, schedule)}")
                lines += textwrap.indent(task.shown, " " * 6).splitlines()
    return "\n".join(lines)


def _equations(equations: Iterable[Equation]) -> Iterator[str]:
    for equation in equations:
        if not equation.hidden:
            flags = f" ({', '.join(equation.flags)})" if equation.flags else ""
            yield f"  {_definition(equation)} : {unit_name(equation.parsed.dim)}{flags}"


def _definition(equation: Equation) -> str:
    left = f"d{equation.name}/dt" if equation.differential else equation.name
    return f"{left} = {ast.unparse(equation.value)}" if equation.value else left


def _heading(task: Task, schedule: Schedule) -> str:
    of_links = "every pair" if task.all_pairs else "every synapse"
    what = {
        "integrate": "advance the differential equations",
        "statements": "every unit" if task.owner in schedule.units else of_links,
        "detect": f"the event {task.event!r} is",
        "on_event": f"units with {task.event!r}",
        "on_pre": f"synapses whose source has {task.event!r}",
        "on_post": f"synapses whose target has {task.event!r}",
    }[task.kind]
    if task.delayed:
        what += ", after the delay"
    elif task.every > 1:
        what += f", every {task.every:,} steps"
    rule = f"[{task.rule}] " if task.rule else ""
    return f"{rule}{task.owner}: {what}"
