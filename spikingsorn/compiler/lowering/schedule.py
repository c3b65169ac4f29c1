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

from spikingsorn.compiler.layout import switch
from spikingsorn.compiler.lowering import syntax
from spikingsorn.compiler.lowering.checks import check_assignments, check_keys
from spikingsorn.compiler.lowering.equations import blamed, dimensions_of
from spikingsorn.compiler.lowering.factors import with_factors
from spikingsorn.compiler.lowering.growth import visits_vacant_pairs, within_reach
from spikingsorn.compiler.lowering.populations import ACTIVE, Input, Units
from spikingsorn.compiler.lowering.projections import Links
from spikingsorn.compiler.lowering.sums import SUMS, scaling_by_running_total, with_sums
from spikingsorn.compiler.lowering.syntax import Assignment, Code, Tree, expression, statements
from spikingsorn.compiler.lowering.tasks import Kind, ParsedPart, Task, detection
from spikingsorn.compiler.structure import Structure
from spikingsorn.errors import InputError, unknown
from spikingsorn.model import Rule


class Schedule:
    """A model's populations and projections, with the tasks of each phase in the order they run.

    Attributes:
        phases: "step"; "setup", which gives variables their first values; and "audit", which counts
            the weights that lie outside their bounds.
    """

    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        parts = {rule.name: list(self._parsed(rule)) for rule in structure.rules}
        # A rule may be listed twice, and then runs twice.
        self.parts = [part for rule in structure.rules for part in parts[rule.name]]

        def parts_on(name: str) -> list[ParsedPart]:
            return [part for each in parts.values() for part in each if part.on == name]

        populations = structure.populations.items()
        self.units = {name: Units(declared, parts_on(name)) for name, declared in populations}
        units = structure.parameters | structure.signals
        units |= {"t": "second", "dt": "second", "t_in_timesteps": "1"}
        dimensions = {name: dimensions_of(unit) for name, unit in units.items() if unit}
        self.links: dict[str, Links] = {}
        for name, link in structure.links.items():
            source, target = self.units[link.declared.source], self.units[link.declared.target]
            self.links[name] = Links(link, parts_on(name), source, target, dimensions)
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
        """Return every name in the equations and statements of a population or projection."""
        used = syntax.read(s for task in self.tasks() if task.owner == owner for s in task.code)
        equations = self.owners[owner].equations.values()
        used |= syntax.names(*(e.value for e in equations if not e.hidden or e.name in used))
        used |= syntax.names(*(e.value for e in equations if e.name in used))
        return used | (syntax.names(self.units[owner].refractory) if owner in self.units else set())

    def shared(self) -> dict[str, str]:
        """Return the unit of each network-wide variable that is needed."""
        used = {name for owner in self.owners for name in self.names_in(owner)}
        shared = {switch(rule.name): "1" for rule in self.structure.rules} | self.structure.signals
        for name in sorted(used & self.structure.parameters.keys()):
            if not self.structure.parameters[name]:
                raise InputError(f"an equation reads the parameter {name!r}, which is not a number")
            shared[name] = self.structure.parameters[name]
        for links in self.links.values():
            shared |= {name: unit for name, unit in links.shared.items() if name in used}
        return shared

    def held_while_frozen(self, owner: str) -> dict[str, str]:
        """Return the variables whose differential equation stops with a rule, with its switch.

        Transient variables go on decaying, and so do those that something else feeds, such as a
        conductance.
        """
        held: dict[str, str] = {}
        for part in self.owners[owner].parts:
            others = [each for each in self.owners[owner].parts if each.rule != part.rule]
            other_tasks = [task for task in self.phases["step"] if task.rule != part.rule]
            fed = syntax.assigned(statement for task in other_tasks for statement in task.code)
            going_on = {equation.name for each in others for equation in each.equations}
            going_on |= {name.removesuffix("_pre").removesuffix("_post") for name in fed}
            going_on |= set(part.declared.transient)
            integrated = {equation.name for equation in part.equations if equation.integrated}
            held |= dict.fromkeys(integrated - going_on, switch(part.rule))
        return held

    def listens(self, population: str) -> bool:
        """Whether anything reads a population's stimulus."""
        readers = [(population, {"stimulus"})]
        for name, links in self.links.items():
            if links.source.name == population:
                readers.append((name, {"stimulus_pre"}))
            if links.target.name == population:
                readers.append((name, {"stimulus", "stimulus_post"}))
        return any(words & self.names_in(owner) for owner, words in readers)

    def _parsed(self, rule: Rule) -> Iterator[ParsedPart]:
        """Yield a rule's parts, each with the real name of what it acts on."""
        populations, links = self.structure.populations, self.structure.links
        places: dict[str | None, str] = {None: rule.on}
        if link := links.get(rule.on):
            places |= {"pre": link.declared.source, "post": link.declared.target}
        for part in (rule, *rule.parts):
            on, author = places.get(part.on, str(part.on)), f"rule {rule.name!r}"
            if on not in populations and on not in links:
                raise unknown("population or projection", on, [*populations, *links], author)
            parsed = ParsedPart.of(part, rule.name, rule.on, on, dict(rule.aliases))
            with blamed(author):
                check_keys(parsed, on in populations)
            yield parsed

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
                ineligible = expression("FACTOR == 0", FACTOR=links.eligible)
                yield Task(name, "statements", links.removal(ineligible))
        for part in self.parts:
            if part.declared.at_start:
                tasks = self._block(part, "statements", at_start=True)
                yield from (replace(task, every=1) for task in tasks)

    def _initial(self, owner: str, code: Code, part: ParsedPart | None = None) -> Iterator[Task]:
        if not code:
            return
        rule, shown = part.rule if part else "", syntax.text_of(code)
        equations, author = self.owners[owner].equations, part.author if part else repr(owner)
        for name in syntax.assigned(code) - equations.keys():
            raise unknown("variable", name, equations, author)
        if asked := SUMS & syntax.read(code):
            remedy = "use it in the `each_step` of a rule with `at_start`"
            raise InputError(f"{author}: {min(asked)} cannot give a first value; {remedy}")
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
            shown = f"w = {ast.unparse(weight)}"
            yield Task(links.name, "statements", links.first_weights(weight), shown=shown)
        if weight and links.has_total:
            scaling = statements("w = choose(w, w * w_total / sum_incoming(w), 0)")
            sums, [scaled] = with_sums(scaling, links, links, links.author)
            yield from sums
            yield Task(links.name, "statements", links.first_weights(scaled.value))
        if delay := links.given.get("delay"):
            if (unit := links.unit_of(delay, links.author)) != "second":
                fault = f"the expression for `delay` must give a time, but its unit is {unit}"
                raise InputError(f"{links.author}: {fault}")
            rounded = statements("delay = dt * floor(DELAY / dt + 0.5)", DELAY=delay)
            shown = f"delay = {ast.unparse(delay)}"
            yield Task(links.name, "statements", rounded, all_pairs=True, initial=True, shown=shown)

    def _step(self) -> Iterator[Task]:
        binary = [units for units in self.units.values() if units.declared.binary]
        spiking = [units for units in self.units.values() if not units.declared.binary]
        delivering = [links for links in self.links.values() if links.declared.sign]

        for name in (*self.links, *self.units):
            equations = self.owners[name].equations.values()
            advances = any(equation.integrated for equation in equations)
            yield Task(name, "integrate", shown="" if advances else None)
        for units in spiking:
            yield units.firing()
            yield Task(units.name, "remember")
        for units in binary:
            yield detection(units.name, expression("x > 0"), ACTIVE)
        yield from self._rules(early=True)

        incoming = {u.name: [links for links in delivering if links.target is u] for u in binary}
        yield from (self._clearing(u, incoming[u.name]) for u in binary if incoming[u.name])
        yield from (self._delivery(links) for links in delivering if not links.declared.same_step)
        for place, units in enumerate(binary):
            for links in (each for each in incoming[units.name] if each.declared.same_step):
                if links.source in binary[place:]:
                    remedy = "its source must be listed before its target"
                    raise InputError(f"{links.name!r} is same-step, so {remedy}")
                yield self._delivery(links)
            yield self._binary_update(units, incoming[units.name])
            yield units.firing()

        yield from self._rules(early=False)
        for units in spiking:
            if units.reset:
                yield Task(units.name, "on_event", units.reset, shown=syntax.text_of(units.reset))

    def _clearing(self, units: Units, incoming: list[Links]) -> Task:
        inputs = [f"{links.name}_input" for links in incoming]
        for name in inputs:
            units.equations.declare(f"{name} : 1", units.author)
        zeros = [Assignment(name, "=", ast.Constant(0)) for name in inputs]
        return Task(units.name, "statements", zeros)

    def _binary_update(self, units: Units, incoming: list[Links]) -> Task:
        inputs = []
        for links in incoming:
            scale = links.scale if links.storage.scaled else ""
            inputs.append(Input(links.declared.sign, f"{links.name}_input", scale))
        return units.new_state(inputs)

    def _delivery(self, links: Links) -> Task:
        declared, variables = links.declared, links.target.equations
        if links.target.declared.binary:
            if declared.into:
                fault = f"{links.name!r} has a binary target, whose `synaptic` it adds to"
                raise InputError(f"{fault}; leave out `into`")
            code, shown = links.delivery(f"{links.name}_input", 1)
        elif not declared.into or declared.same_step:
            remedy = "it needs `into` and cannot be same-step"
            raise InputError(f"{links.name!r} has a spiking target, so {remedy}")
        elif declared.into not in variables:
            raise unknown("variable", declared.into, variables, f"`into` of {links.name!r}")
        else:
            code, shown = links.delivery(declared.into, declared.sign)
        event = ACTIVE if links.source.declared.binary and not declared.same_step else "spike"
        delayed = links.storage.delays != "none"
        return Task(links.name, "on_pre", code, event, delayed=delayed, shown=shown)

    def _rules(self, early: bool) -> Iterator[Task]:
        for part in (part for part in self.parts if part.declared.early == early):
            if condition := part.expressions.get("condition"):
                shown = ast.unparse(condition)
                yield detection(part.on, condition, part.declared.event, part.rule, shown)
            for kind in part.blocks:
                for task in self._block(part, kind):
                    yield task
                    yield from self._after_new_states(task, early)
            if condition := part.expressions.get("prune"):
                yield self._pruning(part, condition)

    def _pruning(self, part: ParsedPart, condition: Tree) -> Task:
        code, shown = self.links[part.on].removal(condition), f"remove if {ast.unparse(condition)}"
        if part.every == 1:  # the statements that change a weight see to it
            code, shown = [], f"{shown}, whenever a rule changes w"
        return Task(part.on, "statements", code, every=part.every, rule=part.rule, shown=shown)

    def _block(self, part: ParsedPart, kind: Kind, at_start: bool = False) -> list[Task]:
        """Return the tasks for one block of a rule's statements."""
        code, links, event = part.blocks[kind], self.links.get(part.on), part.declared.event
        every, shown = part.every if kind == "statements" else 1, syntax.text_of(code)
        task = Task(part.on, kind, code, event, every=every, rule=part.rule, shown=shown)
        from_binary = self.units[self.listened(task)].declared.binary
        if event == "spike" and part.declared.early and from_binary:
            task = replace(task, event=ACTIVE)

        total = links.normalises(part) if links else None
        if links and total and links.storage.scaled and not at_start:
            tasks = scaling_by_running_total(links, total, f"{links.name}_{part.rule}_drifted")
            return [replace(task, code=[]), *(replace(each, rule=part.rule) for each in tasks)]

        before: list[Task] = []
        owner = self.owners[part.on]
        with blamed(part.author):
            reach = links.reach(part) if links else None
            if asked := SUMS & syntax.read(code):
                summed = links or self.links.get(part.home)
                if kind != "statements" or not summed:
                    raise InputError(f"{min(asked)} is for `each_step` in a rule on a projection")
                before, code = with_sums(code, owner, summed, part.author, whole_rows=not reach)
            check_assignments(code, owner, self.structure.parameters)
            if links:
                all_pairs, only_vacant = visits_vacant_pairs(code), links.only_gives_birth(code)
                delayed = kind == "on_pre" and event == "spike" and links.storage.delays != "none"
                if kind == "statements" and not all_pairs:
                    shared = {*self.structure.parameters, *self.structure.signals, "t", "dt"}
                    factors, code = with_factors(code, links, shared, part.author)
                    before += factors
                code = links.applied(code, all_pairs, prunes=total is None)
                task = replace(task, all_pairs=all_pairs, only_vacant=only_vacant, delayed=delayed)
        tasks = [replace(each, every=every, rule=part.rule) for each in before]
        tasks.append(replace(task, code=code))
        return [within_reach(each, reach) for each in tasks] if reach else tasks

    def _after_new_states(self, task: Task, early: bool) -> Iterator[Task]:
        """If a rule has set the state of binary units, find anew which of them fire."""
        written = syntax.assigned(task.code)
        if links := self.links.get(task.owner):
            of_target = {"x_post"} if "x" in links.equations else {"x_post", "x"}
            ends = [(links.source, {"x_pre"}), (links.target, of_target)]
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
