"""The one place that decides what happens when in a step.

1. Summed variables are taken, differential equations advance, and spiking neurons fire.
2. The early parts of rules run.
3. Spikes are delivered: those that arrive now, and those of binary units from the step before.
4. Binary populations take their new state in order, each after its same-step input.
5. The rules run, in listed order.
6. Spiking neurons reset.
"""

import ast
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from spikingsorn.compiler.layout import switch
from spikingsorn.compiler.lowering import syntax
from spikingsorn.compiler.lowering.equations import blamed, dimensions_of
from spikingsorn.compiler.lowering.growth import visits_vacant_pairs, within_reach
from spikingsorn.compiler.lowering.populations import ACTIVE, Units
from spikingsorn.compiler.lowering.projections import Links
from spikingsorn.compiler.lowering.sums import SUMS, scaling_by_running_total, with_sums
from spikingsorn.compiler.lowering.syntax import Assignment, Code, Tree, expression, statements
from spikingsorn.compiler.lowering.tasks import Kind, ParsedPart, Task, detection
from spikingsorn.compiler.structure import Structure
from spikingsorn.errors import InputError, unknown
from spikingsorn.model import Part, Rule

_ONLY_POPULATIONS = ("on_spike", "condition", "current", "silenced")
_ONLY_PROJECTIONS = ("on_pre", "on_post", "efficacy", "prune", "eligible", "reach")


class Schedule:
    """A model's populations and projections, with the tasks of each phase in the order they run.

    Attributes:
        phases: "step"; "setup", which gives variables their first values; and "audit", which counts the weights
            that lie outside their bounds.
    """

    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        parts = {rule.name: list(self._parsed(rule)) for rule in structure.rules}
        self.parts = [
            part for rule in structure.rules for part in parts[rule.name]
        ]  # a rule may be listed twice

        def parts_on(name: str) -> list[ParsedPart]:
            return [part for each in parts.values() for part in each if part.on == name]

        self.units = {
            name: Units(declared, parts_on(name))
            for name, declared in structure.populations.items()
        }
        units = (
            structure.parameters
            | structure.signals
            | {"t": "second", "dt": "second", "t_in_timesteps": "1"}
        )
        dimensions = {name: dimensions_of(unit) for name, unit in units.items() if unit}
        self.links = {
            name: Links(
                link,
                parts_on(name),
                self.units[link.declared.source],
                self.units[link.declared.target],
                dimensions,
            )
            for name, link in structure.links.items()
        }
        self.owners: dict[str, Units | Links] = {**self.units, **self.links}
        self.phases = {
            "setup": list(self._setup()),
            "step": list(self._step()),
            "audit": list(self._audit()),
        }
        self._declare_stimuli()
        self._check()

    def tasks(self) -> Iterator[Task]:
        """Yield the tasks of all phases."""
        for tasks in self.phases.values():
            yield from tasks

    def listened(self, task: Task) -> str:
        """Return the population whose event a task answers."""
        if task.owner in self.units:
            return task.owner
        links = self.links[task.owner]
        return links.source.name if task.kind == "on_pre" else links.target.name

    def names_in(self, owner: str) -> set[str]:
        """Return every name that the equations and statements of a population or projection use."""
        used = {
            name for task in self.tasks() if task.owner == owner for name in syntax.read(task.code)
        }
        equations = self.owners[owner].equations
        used |= syntax.names(
            *(e.value for e in equations.values() if not e.hidden or e.name in used)
        )
        used |= syntax.names(*(e.value for e in equations.values() if e.name in used))
        return used | (syntax.names(self.units[owner].refractory) if owner in self.units else set())

    def shared(self) -> dict[str, str]:
        """Return the unit of each network-wide variable that is needed."""
        used = {name for owner in self.owners for name in self.names_in(owner)}
        shared = {switch(rule.name): "1" for rule in self.structure.rules} | self.structure.signals
        for name in sorted(used & self.structure.parameters.keys()):
            if not self.structure.parameters[name]:
                raise InputError(f"an equation reads the parameter {name!r}, which is not a number")
            shared[name] = self.structure.parameters[name]
        return shared | {
            name: unit
            for links in self.links.values()
            for name, unit in links.shared.items()
            if name in used
        }

    def held_while_frozen(self, owner: str) -> dict[str, str]:
        """Return the variables whose differential equation stops with their rule, each with that rule's switch.

        Transient variables go on decaying, and so do those that something else feeds, such as a conductance.
        """
        held: dict[str, str] = {}
        for part in self.owners[owner].parts:
            others = [each for each in self.parts if each.rule != part.rule]
            shared = {
                equation.name for each in others if each.on == owner for equation in each.equations
            }
            fed = {
                name
                for task in self.phases["step"]
                if task.rule != part.rule
                for name in syntax.assigned(task.code)
            }
            going_on = {
                *part.declared.transient,
                *shared,
                *(n.removesuffix("_pre").removesuffix("_post") for n in fed),
            }
            integrated = {
                e.name for e in part.equations if e.differential and "event-driven" not in e.flags
            }
            held |= dict.fromkeys(integrated - going_on, switch(part.rule))
        return held

    def listens(self, population: str) -> bool:
        """Whether anything reads a population's stimulus."""
        readers = [(population, {"stimulus"})]
        readers += [
            (name, {"stimulus_pre"})
            for name, links in self.links.items()
            if links.source.name == population
        ]
        readers += [
            (n, {"stimulus", "stimulus_post"})
            for n, links in self.links.items()
            if links.target.name == population
        ]
        return any(words & self.names_in(owner) for owner, words in readers)

    def _parsed(self, rule: Rule) -> Iterator[ParsedPart]:
        """Yield a rule's parts, each with the real name of what it acts on."""
        populations, links = self.structure.populations, self.structure.links
        places: dict[str | None, str] = {None: rule.on}
        if rule.on in links:
            places |= {
                "pre": links[rule.on].declared.source,
                "post": links[rule.on].declared.target,
            }
        for part in (rule, *rule.parts):
            on = places.get(part.on, str(part.on))
            if on not in populations and on not in links:
                raise unknown(
                    "population or projection", on, [*populations, *links], f"rule {rule.name!r}"
                )
            with blamed(f"rule {rule.name!r}"):
                _check_keys(part, on, on in populations)
            yield ParsedPart.of(part, rule.name, rule.on, on, dict(rule.aliases))

    def _setup(self) -> Iterator[Task]:
        for name, units in self.units.items():
            yield from self._initial(name, units.initial)
        for name, units in self.units.items():
            for part in units.parts:
                yield from self._initial(name, part.initial, part)
        for name, links in self.links.items():
            yield from self._first_weights_and_delays(links)
            for part in links.parts:
                yield from self._initial(name, part.initial, part)
        for name, links in self.links.items():
            if links.eligible:
                yield Task(
                    name,
                    "statements",
                    links.removal(expression("FACTOR == 0", FACTOR=links.eligible)),
                )
        for part in self.parts:
            if part.declared.at_start:
                yield from (
                    replace(task, every=1)
                    for task in self._block(part, "statements", at_start=True)
                )

    def _initial(self, owner: str, code: Code, part: ParsedPart | None = None) -> Iterator[Task]:
        if not code:
            return
        rule, shown = part.rule if part else "", syntax.text_of(code)
        equations = self.owners[owner].equations
        for name in syntax.assigned(code) - equations.keys():
            raise unknown("variable", name, equations, part.author if part else repr(owner))
        if part and (links := self.links.get(owner)):
            guarded: Code = []
            for statement in code:
                if statement.name == "w":
                    guarded += links.first_weights(statement.value)
                elif links.renewed_at_birth(part, equations[statement.name].flags):
                    guarded += links.only_living([statement])
                else:
                    guarded.append(statement)
            code = guarded
        all_pairs = owner in self.links and not self.links[owner].storage.grows
        yield Task(
            owner, "statements", code, all_pairs=all_pairs, rule=rule, initial=True, shown=shown
        )

    def _first_weights_and_delays(self, links: Links) -> Iterator[Task]:
        if weight := links.given.get("weight"):
            yield Task(
                links.name,
                "statements",
                links.first_weights(weight),
                shown=f"w = {ast.unparse(weight)}",
            )
        if weight and links.has_total:
            scaling = statements("w = choose(w, w * w_total / sum_incoming(w), 0)")
            sums, [scaled] = with_sums(scaling, links, links, links.author)
            yield from sums
            yield Task(links.name, "statements", links.first_weights(scaled.value))
        if delay := links.given.get("delay"):
            if (unit := links.unit_of(delay, links.author)) != "second":
                raise InputError(
                    f"{links.author}: the expression for `delay` must give a time, but its unit is {unit}"
                )
            rounded = statements("delay = dt * floor(DELAY / dt + 0.5)", DELAY=delay)
            shown = f"delay = {ast.unparse(delay)}"
            yield Task(links.name, "statements", rounded, all_pairs=True, initial=True, shown=shown)

    def _step(self) -> Iterator[Task]:
        binary = [units for units in self.units.values() if units.declared.binary]
        spiking = [units for units in self.units.values() if not units.declared.binary]
        delivering = [links for links in self.links.values() if links.declared.sign]

        for name in (*self.links, *self.units):
            equations = self.owners[name].equations.values()
            advances = any(
                each.differential and "event-driven" not in each.flags for each in equations
            )
            yield Task(name, "integrate", shown="" if advances else None)
        for units in spiking:
            yield units.firing()
            yield Task(units.name, "remember")
        for units in binary:
            yield detection(units.name, expression("x > 0"), ACTIVE)
        yield from self._rules(early=True)

        for units in binary:
            yield from self._clearing(units)
        yield from (self._delivery(links) for links in delivering if not links.declared.same_step)
        for place, units in enumerate(binary):
            incoming = [links for links in delivering if links.target is units]
            for links in incoming:
                if links.declared.same_step and links.source in binary[place:]:
                    raise InputError(
                        f"{links.name!r} is same-step, so its source must be listed before its target"
                    )
                if links.declared.same_step:
                    yield self._delivery(links)
            scales = [links.scale if links.storage.scaled else "" for links in incoming]
            yield units.new_state(
                [
                    (k.declared.sign, f"{k.name}_input", s)
                    for k, s in zip(incoming, scales, strict=True)
                ]
            )
            yield units.firing()

        yield from self._rules(early=False)
        for units in spiking:
            if units.reset:
                yield Task(units.name, "on_event", units.reset, shown=syntax.text_of(units.reset))

    def _clearing(self, units: Units) -> Iterator[Task]:
        inputs = [
            f"{name}_input"
            for name, links in self.links.items()
            if links.target is units and links.declared.sign
        ]
        for name in inputs:
            units.equations.declare(f"{name} : 1", units.author)
        if inputs:
            yield Task(
                units.name,
                "statements",
                [Assignment(name, "=", ast.Constant(0)) for name in inputs],
            )

    def _delivery(self, links: Links) -> Task:
        declared = links.declared
        if links.target.declared.binary:
            if declared.into:
                raise InputError(
                    f"{links.name!r} has a binary target, whose `synaptic` it adds to; leave out `into`"
                )
            code, shown = links.delivery(f"{links.name}_input", 1)
        elif not declared.into or declared.same_step:
            raise InputError(
                f"{links.name!r} has a spiking target, so it needs `into` and cannot be same-step"
            )
        elif declared.into not in links.target.equations:
            raise unknown(
                "variable", declared.into, links.target.equations, f"`into` of {links.name!r}"
            )
        else:
            code, shown = links.delivery(declared.into, declared.sign)
        event = ACTIVE if links.source.declared.binary and not declared.same_step else "spike"
        return Task(
            links.name, "on_pre", code, event, delayed=links.storage.delays != "none", shown=shown
        )

    def _rules(self, early: bool) -> Iterator[Task]:
        for part in self.parts:
            if part.declared.early != early:
                continue
            if condition := part.expressions.get("condition"):
                yield detection(
                    part.on, condition, part.declared.event, part.rule, ast.unparse(condition)
                )
            for kind in part.blocks:
                for task in self._block(part, kind):
                    yield task
                    yield from self._after_new_states(task, early)
            if condition := part.expressions.get("prune"):
                code, shown = (
                    self.links[part.on].removal(condition),
                    f"remove if {ast.unparse(condition)}",
                )
                if part.every == 1:  # the statements that change a weight see to it
                    code, shown = [], f"{shown}, whenever a rule changes w"
                yield Task(
                    part.on, "statements", code, every=part.every, rule=part.rule, shown=shown
                )

    def _block(self, part: ParsedPart, kind: Kind, at_start: bool = False) -> list[Task]:
        """Return the tasks for one block of a rule's statements."""
        code, links, event = part.blocks[kind], self.links.get(part.on), part.declared.event
        every = part.every if kind == "statements" else 1
        task = Task(
            part.on, kind, code, event, every=every, rule=part.rule, shown=syntax.text_of(code)
        )
        if (
            event == "spike"
            and part.declared.early
            and self.units[self.listened(task)].declared.binary
        ):
            task = replace(task, event=ACTIVE)

        total = links.normalises(part) if links else None
        if links and total and links.storage.scaled and not at_start:
            drifted = f"{links.name}_{part.rule}_drifted"
            tasks = [
                replace(each, rule=part.rule)
                for each in scaling_by_running_total(links, total, drifted)
            ]
            return [replace(task, code=[]), *tasks]

        sums: list[Task] = []
        with blamed(part.author):
            reach = links.reach(part) if links else None
            if SUMS & syntax.read(code):
                summed = links or self.links.get(part.home)
                if kind != "statements" or not summed:
                    raise InputError(
                        f"{min(SUMS & syntax.read(code))} is for `each_step` in a rule on a projection"
                    )
                sums, code = with_sums(
                    code, self.owners[part.on], summed, part.author, whole_rows=not reach
                )
            self._refuse_idle_assignments(code, part)
            if links:
                all_pairs, only_vacant = visits_vacant_pairs(code), links.only_gives_birth(code)
                delayed = kind == "on_pre" and event == "spike" and links.storage.delays != "none"
                code = links.applied(code, all_pairs, prunes=total is None)
                task = replace(task, all_pairs=all_pairs, only_vacant=only_vacant, delayed=delayed)
        tasks = [
            *(replace(each, every=every, rule=part.rule) for each in sums),
            replace(task, code=code),
        ]
        return [within_reach(each, reach) for each in tasks] if reach else tasks

    def _after_new_states(self, task: Task, early: bool) -> Iterator[Task]:
        """If a rule has set the state of binary units, find anew which of them fire."""
        written = syntax.assigned(task.code)
        if links := self.links.get(task.owner):
            ends = [
                (links.source, {"x_pre"}),
                (links.target, {"x_post"} | ({"x"} - links.equations.keys())),
            ]
        else:
            ends = [(self.units[task.owner], {"x"})]
        for units, names in ends:
            if units.declared.binary and names & written:
                if silencing := units.silencing({"x"}):
                    yield Task(units.name, "statements", silencing)
                yield detection(units.name, expression("x > 0"), ACTIVE if early else "spike")

    def _audit(self) -> Iterator[Task]:
        for name, links in self.links.items():
            outside: list[Tree] = []
            if links.given.keys() & {"weight", "w_min"}:
                outside.append(expression("w < LOW - 1e-9 * abs(LOW)", LOW=links.low))
            if "w_max" in links.given and links.changers:
                outside.append(expression("w > HIGH + 1e-9 * abs(HIGH)", HIGH=links.high))
            if outside:
                links.target.equations.declare(f"{name}_strays : 1", links.author, hidden=True)
                counts = [
                    Assignment(f"{name}_strays_post", "+=", expression("int(OUT)", OUT=each))
                    for each in outside
                ]
                yield Task(name, "statements", links.only_living(counts))

    def _declare_stimuli(self) -> None:
        for place, (name, units) in enumerate(self.units.items()):
            if place == 0 or self.listens(name):
                units.equations.declare("stimulus : 1", units.author)

    def _refuse_idle_assignments(self, code: Code, part: ParsedPart) -> None:
        """Brian2 takes a mistyped variable for a temporary one, and the statement then does nothing."""
        known: dict[str, Any] = dict(self.owners[part.on].equations) | self.structure.parameters
        if links := self.links.get(part.on):
            known |= dict.fromkeys(("dw", "born", "lastupdate")) | links.target.equations
            known |= links.source.equations.dimensions("_pre") | links.target.equations.dimensions(
                "_post"
            )
        known |= dict.fromkeys(
            ("stimulus", "stimulus_pre", "stimulus_post", "lastspike", "not_refractory")
        )
        for name, _, value in code:
            if (
                name not in known
                and name not in syntax.read(code)
                and "vacant" not in syntax.names(value)
            ):
                raise unknown("variable", name, known)

    def _check(self) -> None:
        events = {(task.owner, task.event) for task in self.tasks() if task.kind == "detect"}
        for task in self.tasks():
            if task.kind.startswith("on_") and (self.listened(task), task.event) not in events:
                known = sorted(event for owner, event in events if owner == self.listened(task))
                raise unknown("event", task.event, known, task.author)
        for name, links in self.links.items():
            if not links.has_total and links.unit != "1" and "w_total" in self.names_in(name):
                raise InputError(
                    f"a rule scales {name!r}, whose weights are in {links.unit}; give it a `total`"
                )
            if not links.declared.sign and links.declared.into:
                raise InputError(f"{name!r} has the sign 0 and delivers nothing; leave out `into`")
        for part in self.parts:
            for name in set(part.declared.transient) - self.owners[part.on].equations.keys():
                raise unknown("variable", name, self.owners[part.on].equations, part.author)


def _check_keys(part: Part, on: str, on_population: bool) -> None:
    for key in _ONLY_PROJECTIONS if on_population else _ONLY_POPULATIONS:
        if getattr(part, key):
            raise InputError(
                f"`{key}` needs a {'projection' if on_population else 'population'}, and {on!r} is not one"
            )
    if part.every != 1 and not (part.each_step or part.prune):
        raise InputError("`every` applies to `each_step` and `prune` only")
    if part.reach and not any(
        word in part.each_step + part.on_pre + part.on_post for word in ("born", "vacant")
    ):
        raise InputError("`reach` applies to statements with `born`, `vacant` or `sum_vacant` only")
    if part.at_start and not part.each_step:
        raise InputError("`at_start` applies to `each_step` only")
    if part.condition and part.event == "spike":
        raise InputError("`condition` defines a new event; give that a name with `event`")
