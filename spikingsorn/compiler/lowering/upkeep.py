"""What our backends add to a schedule: a watch for undefined input, and the phases for edits."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from brian2.core.namespace import DEFAULT_UNITS

from spikingsorn.compiler.lowering import syntax
from spikingsorn.compiler.lowering.populations import Units
from spikingsorn.compiler.lowering.schedule import Schedule
from spikingsorn.compiler.lowering.syntax import Assignment, Code, Tree, expression
from spikingsorn.compiler.lowering.tasks import Task

UNDEFINED = "undefined_inputs"

# Given finite arguments, these are finite.
_SAFE = {"int", "abs", "sign", "clip", "floor", "ceil", "sin", "cos", "tanh", "arctan"}
_SAFE |= {"timestep", "choose", "noise_stream", "keyed_rand", "keyed_randn"}
_PLACES = {f"{name}{end}" for name in ("X", "Y", "border") for end in ("", "_pre", "_post")}


def watch_inputs(schedule: Schedule) -> None:
    """Keep, for the health check, any undefined value that decides whether units fire.

    A comparison would turn it into silence.
    """
    tasks: list[Task] = []
    for task in schedule.phases["step"]:
        units = schedule.units.get(task.owner)
        own_input = not task.rule and task.kind in ("statements", "detect")
        tasks += _watched(task, units) if units and own_input else [task]
    schedule.phases["step"] = tasks


def transient_variables(schedule: Schedule) -> list[str]:
    """Return the variables that hold activity, as opposed to what was learnt."""
    lists = [(name, units.transient) for name, units in schedule.units.items()]
    lists += [(part.on, list(part.declared.transient)) for part in schedule.parts]
    return list(dict.fromkeys(f"{owner}.{name}" for owner, names in lists for name in names))


def add_edit_phases(schedule: Schedule) -> None:
    """Add "reset", which gives activity its first values, and "places", for new positions."""
    transient, changing = set(transient_variables(schedule)), _changing(schedule)
    phases: dict[str, list[Task]] = {"reset": [], "places": []}
    for task in (task for task in schedule.phases["setup"] if task.initial):
        variables = schedule.owners[task.owner].equations.keys() - _PLACES
        chosen: dict[str, Code] = {"reset": [], "places": []}
        for statement in task.code:
            name = f"{task.owner}.{statement.name}"
            constant = statement.name in variables and name not in changing
            if name in transient:
                chosen["reset"].append(statement)
            if constant and syntax.names(statement.value) & _PLACES:
                chosen["places"].append(statement)
        for phase, code in chosen.items():
            phases[phase] += [replace(task, code=code, shown=None)] if code else []
    schedule.phases |= phases


def _changing(schedule: Schedule) -> set[str]:
    """Return the variables that a step changes."""
    changing: set[str] = set()
    for task in schedule.phases["step"]:
        changing |= {f"{task.owner}.{name}" for name in syntax.assigned(task.code)}
    for name, owner in schedule.owners.items():
        changing |= {f"{name}.{e.name}" for e in owner.equations.values() if e.differential}
    return changing


def _watched(task: Task, units: Units) -> list[Task]:
    """Return tasks that also add up the values in a task which are not finite."""
    definitions = {e.name: e.value for e in units.equations.values() if e.value and not e.stored}
    code: Code = []
    for statement in task.code:
        for value in _risky(statement.value, definitions):
            code.append(Assignment(UNDEFINED, "+=", expression("not_finite(VALUE)", VALUE=value)))
        code.append(statement)
    if len(code) == len(task.code):
        return [task]
    units.equations.declare(f"{UNDEFINED} : 1", units.author, hidden=True)
    if task.kind == "detect":  # whose one statement is its condition
        return [Task(task.owner, "statements", code[:-1]), task]
    return [replace(task, code=code)]


def _risky(node: Tree, definitions: dict[str, Tree]) -> Iterator[Tree]:
    """Yield the largest parts of an expression that may be undefined for finite variables."""
    match node:
        case ast.Name(name) if name in definitions:
            yield from _risky(definitions[name], definitions)
        case ast.BoolOp(values=[first, *_]):  # the first condition may be there to guard the others
            yield from _risky(first, definitions)
        case ast.Call(ast.Name("choose"), [_, chosen, _]) if any(_risky(chosen, definitions)):
            yield node
        case _ if _may_be_undefined(node):
            yield node
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _risky(child, definitions) if isinstance(child, Tree) else ()


def _may_be_undefined(node: Tree) -> bool:
    match node:
        case ast.Call(ast.Name(name)):
            return name not in _SAFE
        case ast.BinOp(_, ast.Pow(), power):
            return not (isinstance(power, ast.Constant) and isinstance(power.value, int))
        case ast.BinOp(_, ast.Div() | ast.FloorDiv() | ast.Mod(), divisor):
            return bool(syntax.names(divisor) - DEFAULT_UNITS.keys())
    return False
