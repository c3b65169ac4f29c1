"""A schedule as ordinary Brian2 objects, on one clock and in one explicit order."""

import ast
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import brian2 as b2
import numpy as np
from brian2.groups.group import CodeRunner
from brian2.groups.neurongroup import Thresholder

from spikingsorn.compiler import functions
from spikingsorn.compiler.lowering import syntax
from spikingsorn.compiler.lowering.equations import BRIAN2_NAMES, blamed
from spikingsorn.compiler.lowering.noise import Noise, is_white_noise
from spikingsorn.compiler.lowering.schedule import Schedule
from spikingsorn.compiler.lowering.syntax import Code, Tree, expression
from spikingsorn.compiler.lowering.tasks import Task
from spikingsorn.errors import InputError, unknown

_HEADER = Path(__file__).parents[1] / "templates" / "sorn" / "functions.h"
_SIGNATURES = {
    "noise_stream": "int64_t noise_stream(int64_t, int64_t, int64_t)",
    "keyed_rand": "double keyed_rand(int64_t, int, int)",
    "keyed_randn": "double keyed_randn(int64_t, int, int)",
    "keyed_poisson": "double keyed_poisson(int64_t, int, int, double)",
    "not_finite": "double not_finite(double)",
    "choose": "double choose(double, double, double)",
}
_COUNTERS = ("noise_key", "first_step", "symbol")

type Runner = tuple[Task, Any]


def added_functions() -> dict[str, Any]:
    """Return our functions as Brian2's, for each of its targets."""
    namespace, header = {}, _HEADER.read_text(encoding="utf-8")
    for name, signature in _SIGNATURES.items():
        python, count = getattr(functions, name), signature.count(",") + 1
        any_unit = name in ("choose", "not_finite")
        function = namespace[name] = b2.Function(
            python,
            arg_units=[None if any_unit else 1] * count,
            return_unit=(lambda _, first, second: first) if name == "choose" else 1,
            arg_types=["any"] * count,
            return_type={"noise_stream": "integer", "choose": "highest"}.get(name, "float"),
        )
        declaration = f'cdef extern from *:\n    """\n{header}\n    """\n    {signature}\n'
        cython = f"from libc.stdint cimport int64_t\n{declaration}"
        for target, code in {"numpy": python, "cpp": header, "cython": cython}.items():
            function.implementations.add_implementation(target, code)
    return namespace


class Assembly:
    """The Brian2 objects of a schedule.

    Attributes:
        shared: A group of one unit that holds the network-wide variables, to which all other groups
            refer.
        owners: The populations and projections, by name.
        runners: For each phase, each task with its Brian2 object (none for "remember"), in running
            order.
    """

    def __init__(
        self,
        schedule: Schedule,
        noise: Noise,
        shared: dict[str, str],
        dt: float,
        namespace: dict[str, Any],
        first_step: int = 0,
    ) -> None:
        """Build the objects. Brian2's clock starts at zero, so its readings get `first_step`."""
        self.schedule, self._noise, self._first_step = schedule, noise, first_step
        self.namespace = namespace
        namespace.update(added_functions())
        self.clock = b2.Clock(dt * b2.second, name="clock")
        self._common = {"clock": self.clock, "namespace": self.namespace}

        units = shared | dict.fromkeys(_COUNTERS, "integer")
        with blamed("the parameters and signals"):
            lines = [f"{name} : {unit} (shared)" for name, unit in units.items()]
            equations = b2.Equations("\n".join(lines))
        dtypes = {"noise_key": np.int64, "first_step": np.int64}
        self.shared = b2.NeuronGroup(1, equations, dtype=dtypes, name="shared", **self._common)
        self._shared_names = sorted(units)

        numbered = {id(task): k for k, task in enumerate(schedule.tasks())}
        self._label = lambda task: f"{task.rule or task.kind}_{numbered[id(task)]}"
        self._renamed = {name: self._clashes(name) for name in schedule.owners}
        self.owners: dict[str, Any] = {}
        for name in schedule.units:
            self.owners[name] = self._population(name)
        for name in schedule.links:
            self.owners[name] = self._projection(name)

        self._detected: set[tuple[str, str]] = set()
        phases = schedule.phases.items()
        self.runners = {phase: list(self._runners(tasks)) for phase, tasks in phases}
        self.runners["step"][:0] = self._implicit()
        # Brian2 breaks ties by name, so every object gets its own place.
        for order, (_, runner) in enumerate(self.runners["step"]):
            if runner is not None:
                runner.when, runner.order = "groups", order

    def variables(self) -> dict[str, Any]:
        """Return the Brian2 variable behind each name in a network's state."""
        found = {"step": self.clock.variables["timestep"], "dt": self.clock.variables["dt"]}
        found |= {name: self.shared.variables[name] for name in self._shared_names}
        del found["first_step"]
        for name, owner in self.owners.items():
            equations = self.schedule.owners[name].equations.values()
            own = [e.name for e in equations if e.stored or "constant over dt" in e.flags]
            if name in self.schedule.links:
                owner.connect(False)  # the synapses arrive at run time
                own = ["i", "j", *own, *(["lastupdate"] if owner.event_driven else [])]
            elif self.schedule.units[name].refractory:
                own += ["lastspike", "not_refractory"]
            for each in own:
                found[f"{name}.{each}"] = owner.variables[self._in_brian2(name, each)]
        return found

    def prepare(self) -> None:
        """Have Brian2 check all code, and blame whatever it rejects on the rule that holds it."""
        for name, owner in self.owners.items():
            if name in self.schedule.links:
                owner.connect(False)  # the synapses arrive at run time
            for equation in self.schedule.owners[name].equations.values():
                if not equation.hidden or equation.name in owner.variables:
                    self._refuse_unknown(syntax.names(equation.value), name, equation.author)
            with blamed(self._authors(name)):
                owner.before_run({})
        for task, runner in (pair for runners in self.runners.values() for pair in runners):
            if runner is not None:
                self._refuse_unknown(syntax.given(task.code), task.owner, task.author)
                self._prepare_runner(task, runner)

    def _prepare_runner(self, task: Task, runner: Any) -> None:
        try:
            with blamed(task.author):
                runner.before_run({})
        except InputError as error:
            links = self.schedule.links.get(task.owner)
            if not (links and "dw" in syntax.assigned(task.code) and "unit" in str(error)):
                raise
            # Brian2 names our statement that adds `dw`, but the cause is usually a parameter.
            units = self.schedule.structure.parameters
            used = [f"{n} ({units[n]})" for n in sorted(syntax.read(task.code) & units.keys())]
            hint = f"`dw` must be in the weights' unit, {links.unit}"
            hint += f"; check the units of {', '.join(used)}" if used else ""
            raise InputError(f"{str(error).removesuffix('.')}. {hint}") from None

    def _authors(self, owner: str) -> str:
        equations = self.schedule.owners[owner].equations.values()
        return " or ".join(dict.fromkeys(equation.author for equation in equations))

    def _in_brian2(self, owner: str, variable: str) -> str:
        return self._renamed[owner].get(variable, variable)

    def _refuse_unknown(self, names: set[str], owner: str, author: str) -> None:
        variables = self.owners[owner].variables
        defined = {*variables, *self._renamed[owner], *self.namespace, *BRIAN2_NAMES}
        if missing := [name for name in names - defined if not is_white_noise(name)]:
            own = self.schedule.owners[owner].equations
            known = dict.fromkeys([*own, *self.schedule.structure.parameters, *variables])
            public = [name for name in known if not name.startswith("_")]
            raise unknown("variable", min(missing), public, author)

    def _clashes(self, owner: str) -> dict[str, str]:
        """Return other names for those of a synapse's variables that Brian2 or a neuron has too."""
        equations = self.schedule.owners[owner].equations
        for name in equations.keys() & {*self._shared_names, *self.schedule.structure.parameters}:
            author = equations[name].author
            raise InputError(f"{author}: {name!r} is both a variable and a parameter")
        if not (links := self.schedule.links.get(owner)):
            return {}
        taken = {"delay", *links.source.equations, *links.target.equations}
        return {name: f"{name}_of_synapse" for name in equations if name in taken}

    def _replacements(self, owner: str) -> dict[str, Tree | str]:
        replacements: dict[str, Tree | str] = {**self._renamed[owner]}
        if self._first_step:
            replacements["t_in_timesteps"] = expression("t_in_timesteps + first_step")
            replacements["t"] = expression("(t_in_timesteps + first_step) * dt")
        return replacements

    def _text(self, owner: str, code: Code) -> str:
        replacements = self._replacements(owner)
        if links := self.schedule.links.get(owner):
            # In a pathway, Brian2 would not update a subexpression after its variables changed.
            ours = [links.equations[name] for name in ("w", "w_total", "vacant")]
            code = syntax.renamed(code, {each.name: each.value for each in ours if each.value})
        # `lastupdate` belongs to Brian2, and stays on its clock.
        return syntax.text_of(
            old if old.name == "lastupdate" else new
            for old, new in zip(code, syntax.renamed(code, replacements), strict=True)
        )

    def _equations(self, owner: str) -> Any:
        replacements = self._replacements(owner)
        if self._first_step:  # an integration method evaluates `t` between two steps too
            replacements["t"] = expression("t + first_step * dt")
        used = self.schedule.names_in(owner)
        converted = []
        for name, equation in self.schedule.owners[owner].equations.items():
            if equation.stored or not equation.hidden or name in used:
                value = equation.value and syntax.substituted(equation.value, replacements)
                converted.append(equation.for_brian2(self._in_brian2(owner, name), value))
        return b2.Equations(converted)

    def _method(self, owner: str, name: str) -> Callable[..., str]:
        """Return Brian2's integration method, followed by our passes."""

        def method(equations: Any, variables: Any = None, method_options: Any = None) -> str:
            integrated = b2.StateUpdateMethod.apply_stateupdater(equations, variables, name)
            if not isinstance(integrated, str):
                remedy = "choose another, such as 'rk4'"
                raise InputError(f"the method {name!r} needs the GSL library; {remedy}")
            code = self._noise.integrated(owner, syntax.statements(integrated))
            if self._first_step:
                step = {"t_in_timesteps": expression("t_in_timesteps + first_step")}
                code = [syntax.renamed([s], step)[0] if is_white_noise(s.name) else s for s in code]
            for variable, switch in self.schedule.held_while_frozen(owner).items():
                held, is_on = self._in_brian2(owner, variable), ast.Name(switch)
                code = [syntax.guarded(s, is_on) if s.name == held else s for s in code]
            links = self.schedule.links.get(owner)
            return syntax.text_of(links.only_living(code) if links else code)

        return method

    def _population(self, name: str) -> Any:
        units, replacements = self.schedule.units[name], self._replacements(name)

        def text(tree: Tree) -> str:
            return ast.unparse(syntax.substituted(tree, replacements))

        events: dict[str, str] = {}
        for task in self.schedule.tasks():
            if task.kind == "detect" and task.owner == name:
                condition = text(task.code[0].value)
                if events.setdefault(task.event, condition) != condition:
                    raise InputError(
                        f"{task.author} defines the event {task.event!r} of {name!r} a second time"
                    )
        with blamed(units.author):
            population = b2.NeuronGroup(
                units.declared.size,
                self._equations(name),
                method=self._method(name, units.declared.method),
                threshold=events.pop("spike"),
                reset="",
                events=events,
                refractory=text(units.refractory) if units.refractory else False,
                name=name,
                **self._common,
            )
        population.variables.add_references(self.shared, self._shared_names)
        return population

    def _projection(self, name: str) -> Any:
        links = self.schedule.links[name]
        code: dict[str, dict[str, str]] = {"on_pre": {}, "on_post": {}}
        events = {}
        for task in self.schedule.tasks():
            if task.owner == name and task.kind in code:
                code[task.kind][self._label(task)] = self._text(name, task.code)
                events[self._label(task)] = task.event
        with blamed(self._authors(name)):
            return b2.Synapses(
                self.owners[links.source.name],
                self.owners[links.target.name],
                self._equations(name),
                on_pre=code["on_pre"],
                on_post=code["on_post"],
                on_event=events,
                method=self._method(name, "euler"),
                name=name,
                **self._common,
            )

    def _implicit(self) -> Iterator[Runner]:
        """Yield what Brian2 derives from equations' flags, in its order. This begins a step."""
        for name, owner in self.owners.items():
            if owner.subexpression_updater is not None:
                yield Task(name, "integrate"), owner.subexpression_updater
        for name in self.schedule.links:
            for updater in self.owners[name].summed_updaters.values():
                yield Task(name, "integrate"), updater

    def _runners(self, tasks: list[Task]) -> Iterator[Runner]:
        for task in tasks:
            owner = self.owners[task.owner]
            if task.kind == "remember":
                yield task, None
            elif task.kind == "integrate":
                yield from [(task, owner.state_updater)] if owner.state_updater is not None else []
            elif task.kind == "detect":
                yield task, self._thresholder(task, owner)
            elif task.kind in ("on_pre", "on_post"):
                yield task, getattr(owner, self._label(task))
            elif task.code:
                yield task, self._code_runner(task, owner)

    def _thresholder(self, task: Task, owner: Any) -> Any:
        if (task.owner, task.event) not in self._detected:
            self._detected.add((task.owner, task.event))
            return owner.thresholder[task.event]
        again = Thresholder(owner, event=task.event)
        again._name = f"{task.owner}_{self._label(task)}"  # Brian2 expects one for each event
        owner.contained_objects.append(again)
        return again

    def _code_runner(self, task: Task, owner: Any) -> Any:
        options: dict[str, Any] = {"template": "stateupdate"}
        if task.kind == "on_event":
            # Brian2's run_on_event allows one block per event. This is the object that it makes.
            events = f"_{task.event}space"
            options = {
                "template": "reset",
                "needed_variables": [events],
                "template_kwds": {"eventspace_variable": owner.variables[events]},
                "override_conditional_write": ["not_refractory"] if task.event == "spike" else [],
            }
        name = f"{task.owner}_{self._label(task)}"
        runner = CodeRunner(
            owner, code=self._text(task.owner, task.code), clock=self.clock, name=name, **options
        )
        owner.contained_objects.append(runner)
        return runner
