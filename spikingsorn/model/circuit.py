"""A model's populations and projections: those of its family and its areas, and its own."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from spikingsorn.errors import InputError, unknown
from spikingsorn.model import binary, spiking
from spikingsorn.model.copies import copied_circuit, suffixed
from spikingsorn.model.parameters import Parameter, choice, count, positive
from spikingsorn.model.parts import Population, Projection
from spikingsorn.model.schema import Declaration, Name

Family = Literal["binary", "spiking"] | None

_FAMILIES = {"binary": binary, "spiking": spiking}
INPUT_PARAMETERS = {
    "pool_size": count(None, "units that a symbol drives; a twentieth of the population if none"),
    "pools": choice("'auto' keeps pools disjoint when they fit", "auto", "disjoint", "overlapping"),
    "drive": Parameter(default=1.0, doc="stimulus that a symbol gives each unit of its pool"),
}
_DT = positive("1 ms", "time that one step stands for")


class Circuit(NamedTuple):
    """All populations and all projections, by name."""

    populations: dict[str, Population]
    projections: dict[str, Projection]


class Area(Declaration, frozen=True):
    """A family's circuit with its parameters.

    Their names end in the area's, unless it is the model's first.
    """

    name: Name | Literal[""] = ""
    family: Family = None

    def parameter_name(self, name: str) -> str:
        """Return the model's name for one of the family's parameters. All areas share one step."""
        return f"{name}_{self.name}" if self.name and name != "dt" else name

    @property
    def parameters(self) -> dict[str, Parameter]:
        """The area's parameters, by the model's names."""
        own = _FAMILIES[self.family].PARAMETERS if self.family else {}
        declared = own | INPUT_PARAMETERS | {"dt": own.get("dt", _DT)}
        if self.name:
            del declared["dt"]
        return {self.parameter_name(name): p for name, p in declared.items()}

    @property
    def alternatives(self) -> list[tuple[str, str]]:
        """The pairs of parameters of which only one can have a value."""
        pairs = _FAMILIES[self.family].ALTERNATIVES if self.family else ()
        return [
            (self.parameter_name(first), self.parameter_name(second)) for first, second in pairs
        ]

    def circuit(
        self, values: Mapping[str, Any], used: set[str]
    ) -> tuple[list[Population], list[Projection]]:
        """Return the populations and projections, and add the parameters they read to `used`."""
        if not self.family:
            return [], []
        family = _FAMILIES[self.family]
        populations, projections = family.circuit(_Reading(self, values, used))
        if not self.name:
            return populations, projections
        renamed = suffixed(family.PARAMETERS.keys() - {"dt"}, self.name)
        return copied_circuit(populations, projections, self.name, renamed)


class _Reading(Mapping[str, Any]):
    """A model's values under a family's names. It notes which were read."""

    def __init__(self, area: Area, values: Mapping[str, Any], used: set[str]) -> None:
        self._area, self._values, self._used = area, values, used

    def __getitem__(self, name: str) -> Any:
        self._used.add(self._area.parameter_name(name))
        return self._values[self._area.parameter_name(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def assemble(
    built_in: tuple[list[Population], list[Projection]],
    populations: tuple[Population, ...],
    projections: tuple[Projection, ...],
) -> Circuit:
    """Return the families' circuit with a model's own declarations, which replace namesakes."""
    family_populations, family_projections = built_in
    _refuse_namesakes(*family_populations, *family_projections)
    _refuse_namesakes(*populations, *projections)

    circuit = Circuit(
        populations={p.name: p for p in family_populations},
        projections={p.name: p for p in [*family_projections, *projections]},
    )
    for population in populations:
        replaced = circuit.populations.get(population.name)
        circuit.populations[population.name] = _completed(population, replaced)

    if not circuit.populations:
        raise InputError("the model has no units: give `extends`, `family` or `populations`")
    for name, projection in circuit.projections.items():
        if name in circuit.populations:
            raise InputError(f"{name!r} names both a population and a projection")
        for end in {projection.source, projection.target} - circuit.populations.keys():
            raise unknown("population", end, circuit.populations, f"projection {name!r}")
    return circuit


def _refuse_namesakes(*declarations: Population | Projection) -> None:
    names = [declaration.name for declaration in declarations]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"{name!r} is defined twice; give one of the two another `name`")


def _completed(population: Population, replaced: Population | None) -> Population:
    """Give new neurons the number and the places of those that they replace."""
    if replaced and not population.sheet:
        population = population.replace(sheet=replaced.sheet, spread=replaced.spread)
    if replaced and not population.size:
        population = population.replace(size=replaced.size)
    if not population.size:
        raise InputError(
            f"population {population.name!r}: add the key 'size', with at least one unit"
        )
    return population
