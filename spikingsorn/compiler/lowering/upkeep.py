"""What our own backends add to a schedule: a watch for undefined input, and the phases that edits need."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from brian2.core.namespace import DEFAULT_UNITS

from spikingsorn.compiler.lowering import syntax
from spikingsorn.compiler.lowering.schedule import Schedule
from spikingsorn.compiler.lowering.syntax import Assignment, Code, Tree, expression
from spikingsorn.compiler.lowering.tasks import Task

UNDEFINED = "undefined_inputs"

# Given finite arguments, these are finite.
_SAFE = {
    "int",
    "abs",
    "sign",
    "clip",
    "floor",
    "ceil",
    "sin",
    "cos",
    "tanh",
    "arctan",
    "timestep",
    "choose",
}
_SAFE |= {"noise_stream", "keyed_rand", "keyed_randn"}
_PLACES = {f"{name}{end}" for name in ("X", "Y", "border") for end in ("", "_pre", "_post")}


def watch_inputs(schedule: Schedule) -> None:
    """Keep, for the health check, any undefined value that decides whether units fire.

    A comparison would turn it into silence.
    """
    tasks: list[Task] = []
    for task in schedule.phases["step"]:
        units = schedule.units.get(task.owner)
        if units and not task.rule and task.kind in ("statements", "detect"):
            definitions = {
                name: e.value for name, e in units.equations.items() if e.value and not e.stored
            }
            watched = [
                (_counts(statement.value, definitions), statement) for statement in task.code
            ]
            if any(counts for counts, _ in watched):
                units.equations.declare(f"{UNDEFINED} : 1", units.author, hidden=True)
                if task.kind == "detect":
                    tasks.append(
                        Task(task.owner, "statements", [c for counts, _ in watched for c in counts])
                    )
                else:
                    task = replace(
                        task,
                        code=[
                            each for counts, statement in watched for each in (*counts, statement)
                        ],
                    )
        tasks.append(task)
    schedule.phases["step"] = tasks


def transient_variables(schedule: Schedule) -> list[str]:
    """Return the variables that hold activity, as opposed to what was learnt."""
    own = [
        f"{name}.{variable}"
        for name, units in schedule.units.items()
        for variable in units.transient
    ]
    of_rules = [
        f"{part.on}.{variable}" for part in schedule.parts for variable in part.declared.transient
    ]
    return list(dict.fromkeys([*own, *of_rules]))


def add_edit_phases(schedule: Schedule) -> None:
    """Add "reset", which gives activity its first values, and "places", which follows new positions."""
    transient = set(transient_variables(schedule))
    changing = {
        f"{task.owner}.{name}"
        for task in schedule.phases["step"]
        for name in syntax.assigned(task.code)
    }
    changing |= {
        f"{o}.{n}"
        for o, owner in schedule.owners.items()
        for n, e in owner.equations.items()
        if e.differential
    }
    reset, places = [], []
    for task in schedule.phases["setup"]:
        if not task.initial:
            continue
        of_activity = [s for s in task.code if f"{task.owner}.{s.name}" in transient]
        constant = [
            s
            for s in task.code
            if f"{task.owner}.{s.name}" not in changing and s.name not in _PLACES
        ]
        of_places = [
            s
            for s in constant
            if syntax.names(s.value) & _PLACES and s.name in schedule.owners[task.owner].equations
        ]
        reset += [replace(task, code=of_activity, shown=None)] if of_activity else []
        places += [replace(task, code=of_places, shown=None)] if of_places else []
    schedule.phases |= {"reset": reset, "places": places}


def _counts(tree: Tree, definitions: dict[str, Tree]) -> Code:
    risky = _risky(tree, definitions)
    return [
        Assignment(UNDEFINED, "+=", expression("not_finite(VALUE)", VALUE=value)) for value in risky
    ]


def _risky(node: Tree, definitions: dict[str, Tree]) -> Iterator[Tree]:
    """Yield the largest parts of an expression that may be undefined although all variables are finite."""
    children = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
    match node:
        case ast.Name(id=name) if name in definitions:
            yield from _risky(definitions[name], definitions)
        case ast.BoolOp(values=[first, *_]):  # the first condition may be there to guard the others
            yield from _risky(first, definitions)
        case ast.Call(func=ast.Name(id="choose"), args=[_, chosen, _]) if any(
            _risky(chosen, definitions)
        ):
            yield node
        case ast.Call(func=ast.Name(id=name)) if name not in _SAFE:
            yield node
        case ast.BinOp(op=ast.Pow(), right=power) if not (
            isinstance(power, ast.Constant) and isinstance(power.value, int)
        ):
            yield node
        case ast.BinOp(op=ast.Div() | ast.FloorDiv() | ast.Mod(), right=by) if (
            syntax.names(by) - DEFAULT_UNITS.keys()
        ):
            yield node
        case _:
            for child in children:
                yield from _risky(child, definitions)
