"""A model: a circuit, its rules in the order they run, and parameter values."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import pydantic
from pydantic import Field

from spikingsorn.display import as_html
from spikingsorn.errors import InputError, unknown
from spikingsorn.model.circuit import INPUT_PARAMETERS, Area, Circuit, Family, assemble
from spikingsorn.model.copies import copied_circuit, copied_projection, copied_rule, suffixed
from spikingsorn.model.parameters import Parameter, Value
from spikingsorn.model.parts import Population, Projection, Rule
from spikingsorn.model.schema import Declaration, Interval
from spikingsorn.model.summary import summary
from spikingsorn.units import quantity, whole_steps


class DefaultStimulus(Declaration, frozen=True):
    """What `spikingsorn run` shows without `--input`.

    That is random `words` with their probabilities, or nothing.
    """

    words: dict[str, float] = Field(default_factory=dict)
    steps: Interval = 50_000


class _Assembled(NamedTuple):
    circuit: Circuit
    parameters: frozenset[str]


class Model(Declaration, frozen=True):
    """Everything about a network except its seed and state.

    It is made by `load_model`, or from declarations.

    Attributes:
        family: The built-in circuit, "binary" or "spiking", if any.
        areas: Further such circuits; see `with_area`.
        populations, projections: Additions to those circuits. One with the name of theirs replaces
            it.
        rules: In the order they run. A rule that is listed twice runs twice.
        values: The parameter values that differ from their defaults.
        presets: Those that came with a shipped model. Any other value must have an effect.
        script: For a model that `Network.from_brian2` made, the program that runs in place of the
            declarations.
        origin: The file that the model came from, for error messages.

    Example:
        >>> ramp = "dv/dt = 1 / (9 * ms) : 1"
        >>> cells = Population(name="E", size=10, equations=ramp, threshold="v > 1")
        >>> model = Model(populations=[cells], values={"dt": "0.1 ms"})
    """

    name: str = "model"
    description: str = ""
    origin: str = ""
    family: Family = None
    areas: tuple[Area, ...] = ()
    populations: tuple[Population, ...] = ()
    projections: tuple[Projection, ...] = ()
    rules: tuple[Rule, ...] = ()
    values: dict[str, Any] = Field(default_factory=dict)
    presets: dict[str, Any] = Field(default_factory=dict)
    script: dict[str, Any] | None = Field(default=None, repr=False)
    stimulus: DefaultStimulus = Field(default_factory=DefaultStimulus)

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        for name, value in self.values.items():
            if name not in self.declared:
                raise unknown("parameter", name, self.declared)
            self.values[name] = self.declared[name].check(name, value)
        for first, second in self._alternatives:
            if self.values.get(first) is not None and self.values.get(second) is not None:
                raise InputError(
                    f"{first!r} and {second!r} set the same wiring; give only one of them"
                )
        if self.script and (self.rules or self.areas or self._names != self._script_names):
            raise InputError(
                "a model that was made from a Brian2 network cannot be added to; change the script"
            )
        for rule in self.rules:
            if any(other.name == rule.name and other != rule for other in self.rules):
                raise InputError(
                    f"two different rules are named {rule.name!r}; give one another name"
                )
            for name, default in rule.signals.items():
                if name in self.declared or default != self.signals[name]:
                    raise InputError(
                        f"rule {rule.name!r} declares the signal {name!r}, which exists already"
                    )
        self.circuit, self.default_steps  # noqa: B018 - so that their faults show at once
        return self

    def _repr_html_(self) -> str:
        return as_html(f"Model {self.name}", self.description, summary(self))

    @cached_property
    def declared(self) -> Mapping[str, Parameter]:
        """Every parameter's default, meaning and range."""
        declared: dict[str, Parameter] = {}
        for area in self._areas:
            declared |= area.parameters
        owners: list[Population | Rule] = [*self.populations, *self.rules]
        for owner in owners:
            for name, parameter in owner.parameters.items():
                first = declared.setdefault(name, parameter)
                if first.model_copy(update={"built_in": parameter.built_in}) != parameter:
                    raise InputError(
                        f"{owner.name!r} declares the parameter {name!r}, "
                        "which exists already; rename it"
                    )
        return declared

    @property
    def parameters(self) -> Mapping[str, Any]:
        """The value of every parameter. Quantities are strings such as "20 ms"."""
        pool_size = self.input_settings(self.input_population.name)["pool_size"]
        return MappingProxyType(self._chosen | {"pool_size": pool_size})

    @property
    def circuit(self) -> Circuit:
        """All populations and all projections, by name."""
        return self._assembled.circuit

    @property
    def circuit_parameters(self) -> frozenset[str]:
        """The parameters that shape the circuit, whether or not an equation reads them."""
        return self._assembled.parameters

    @property
    def input_parameters(self) -> set[str]:
        """The parameters that say how symbols become a stimulus."""
        return {area.parameter_name(name) for area in self._areas for name in INPUT_PARAMETERS}

    @cached_property
    def area_parameters(self) -> frozenset[str]:
        """The parameters that come with the families, not with the model's own declarations."""
        return frozenset(name for area in self._areas for name in area.parameters)

    @property
    def input_population(self) -> Population:
        """The first population, which receives a stimulus that names no other."""
        return next(iter(self.circuit.populations.values()))

    @property
    def rule_names(self) -> tuple[str, ...]:
        """The names that `freeze` accepts, in the order the rules run."""
        return tuple(dict.fromkeys(rule.name for rule in self.rules))

    @property
    def signals(self) -> dict[str, float | str]:
        """The signals that the rules read, each with its value when no stimulus sets it."""
        return {name: value for rule in self.rules for name, value in rule.signals.items()}

    @cached_property
    def dt(self) -> float:
        """The seconds that one step stands for."""
        return quantity(self._chosen["dt"]).value

    @property
    def default_steps(self) -> int:
        """The length of the default stimulus."""
        return whole_steps(self.stimulus.steps, self.dt, "the default stimulus's steps")

    def input_settings(self, population: str) -> dict[str, Any]:
        """Return `pool_size`, `pools` and `drive` as they hold for one population."""
        area = next((area for area in self.areas if population.endswith(f"_{area.name}")), Area())
        settings = {name: self._chosen[area.parameter_name(name)] for name in INPUT_PARAMETERS}
        a_twentieth = max(1, self.circuit.populations[population].size // 20)
        return settings | {"pool_size": settings["pool_size"] or a_twentieth}

    def with_parameters(self, **values: Any) -> Self:
        """Return the model with other parameter values."""
        given = {name for name, value in values.items() if str(value).lower() != "none"}
        superseded = {name for pair in self._alternatives if given & set(pair) for name in pair}
        kept = {name: value for name, value in self.values.items() if name not in superseded}
        return self.replace(values=kept | values)

    def with_populations(self, *populations: Population) -> Self:
        """Return the model with more populations. One with an existing name replaces it."""
        _require(populations, Population, "with_populations")
        by_name = {population.name: population for population in self.populations}
        redeclared: set[str] = set()
        for population in populations:
            if (replaced := by_name.get(population.name)) and not population.size:
                population = population.replace(size=replaced.size)
            redeclared |= population.parameters.keys()
            by_name[population.name] = population
        return self._with(redeclared, populations=list(by_name.values()))

    def with_projections(self, *projections: Projection) -> Self:
        """Return the model with more projections. One with an existing name replaces it."""
        _require(projections, Projection, "with_projections")
        names = {projection.name for projection in projections}
        kept = [projection for projection in self.projections if projection.name not in names]
        return self.replace(projections=[*kept, *projections])

    def with_rules(self, *rules: Rule, before: str | None = None, again: bool = False) -> Self:
        """Return the model with more rules, which run last or `before` a named one.

        A rule with the name of an existing one replaces it, in its place unless `before` is given.
        With `again`, it runs a second time instead. A built-in rule whose namesake acts elsewhere
        replaces nothing: its name and those of its parameters end in its target's, as "ip_I" and
        "eta_ip_I" do.
        """
        _require(rules, Rule, "with_rules")
        new: list[Rule] = []
        inherited: dict[str, Any] = {}
        for rule in rules:
            namesakes = [other for other in (*self.rules, *new) if other.name == rule.name]
            elsewhere = namesakes and not any(other.targets & rule.targets for other in namesakes)
            if rule.built_in and elsewhere:
                own = suffixed(rule.parameters, rule.on)
                for name, parameter in rule.parameters.items():
                    if parameter.built_in and name in self.values:
                        inherited[own[name]] = self.values[name]
                rule = copied_rule(rule, rule.on, {}, own)
            new.append(rule)

        replacing = {rule.name: rule for rule in new if rule.name in self.rule_names and not again}
        if before is None:
            kept = [replacing.get(rule.name, rule) for rule in self.rules]
            ordered = [*kept, *(rule for rule in new if replacing.get(rule.name) is not rule)]
        else:
            kept = [rule for rule in self.rules if rule.name not in replacing]
            names = [rule.name for rule in kept]
            if before not in names:
                raise unknown("rule", before, names)
            place = names.index(before)
            ordered = [*kept[:place], *new, *kept[place:]]

        redeclared = {
            name
            for rule in replacing.values()
            for name, p in rule.parameters.items()
            if not p.built_in
        }
        return self._with(redeclared, inherited, rules=ordered)

    def without_rules(self, *names: str) -> Self:
        """Return the model without these rules and their parameters."""
        for name in set(names) - set(self.rule_names):
            raise unknown("rule", name, self.rule_names)
        return self._with(set(), rules=[rule for rule in self.rules if rule.name not in names])

    def with_area(self, name: str, model: Model) -> Self:
        """Return the model with a copy of another beside it, not yet connected.

        The names of the copy's populations, rules and parameters end in `name`: for "V2", "E"
        becomes "E_V2", "E_to_I" becomes "E_V2_to_I_V2", "stdp" becomes "stdp_V2" and "eta_stdp"
        becomes "eta_stdp_V2".
        """
        _require([model], Model, "with_area")
        if model.dt != self.dt:
            raise InputError(
                f"area {name!r} has a step of {model._chosen['dt']}, not {self._chosen['dt']}"
            )
        if name in (area.name for area in self.areas):
            raise InputError(f"there is already an area {name!r}")

        renamed = suffixed(model.declared.keys() - {"dt"}, name)
        places = suffixed(model.circuit.populations, name)
        for old, projection in model.circuit.projections.items():
            places[old] = copied_projection(projection, name).name
        populations, projections = copied_circuit(
            model.populations, model.projections, name, renamed
        )
        rules = [copied_rule(rule, name, places, renamed) for rule in model.rules]
        inner_areas = [area.replace(name=f"{area.name}_{name}") for area in model.areas]

        def under_new_names(values: dict[str, Any]) -> dict[str, Any]:
            return {renamed[old]: value for old, value in values.items() if old in renamed}

        return self.replace(
            areas=[*self.areas, Area(name=name, family=model.family), *inner_areas],
            populations=[*self.populations, *populations],
            projections=[*self.projections, *projections],
            rules=[*self.rules, *rules],
            values=self.values | under_new_names(model.values),
            presets=self.presets | under_new_names(model.presets),
        )

    @property
    def _names(self) -> set[str]:
        return {*self.circuit.populations, *self.circuit.projections}

    @property
    def _script_names(self) -> set[str]:
        layout = self.script["layout"] if self.script else {}
        return {*layout.get("groups", ()), *layout.get("connections", ())}

    @property
    def _areas(self) -> list[Area]:
        return [Area(family=self.family), *self.areas]

    @property
    def _alternatives(self) -> list[tuple[str, str]]:
        return [pair for area in self._areas for pair in area.alternatives]

    @cached_property
    def _chosen(self) -> dict[str, Value]:
        return {
            name: p.check(name, self.values.get(name, p.default))
            for name, p in self.declared.items()
        }

    @cached_property
    def _assembled(self) -> _Assembled:
        used = {"dt"}
        populations: list[Population] = []
        projections: list[Projection] = []
        for area in self._areas:
            more_populations, more_projections = area.circuit(self._chosen, used)
            populations += more_populations
            projections += more_projections
        if not self.family:  # the first population is then the model's own, not an area's
            built_in = {population.name for population in populations}
            own = [population for population in self.populations if population.name not in built_in]
            populations = [*own[:1], *populations]
        circuit = assemble((populations, projections), self.populations, self.projections)
        return _Assembled(circuit, frozenset(used))

    def _with(
        self, redeclared: set[str], inherited: dict[str, Any] | None = None, **changes: Any
    ) -> Self:
        """Change some declarations. Parameters that remain keep their values, unless redeclared."""
        owners = [*changes.get("populations", self.populations), *changes.get("rules", self.rules)]
        declared = {name for owner in (*self._areas, *owners) for name in owner.parameters}
        values = (inherited or {}) | self.values
        kept = {name: value for name, value in values.items() if name in declared - redeclared}
        return self.replace(values=kept, **changes)


def _require(given: Iterable[object], kind: type, method: str) -> None:
    for item in given:
        if not isinstance(item, kind):
            raise InputError(f"{method} takes ss.{kind.__name__} objects, not {item!r}")
