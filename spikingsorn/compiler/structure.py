"""What the compiler reads of a model: its declarations without their values.

Two models with equal structures share one compiled library.
"""

import hashlib
from typing import Literal

from spikingsorn.errors import InputError
from spikingsorn.model import Model, Part, Population, Projection, Rule
from spikingsorn.model.schema import Declaration
from spikingsorn.units import is_quantity, quantity, whole_steps

DENSE_FROM = 0.2  # connection probability; stored states rely on it


class Link(Declaration, frozen=True):
    """A projection without the numbers that its wiring is drawn from.

    Attributes:
        unit: That of `total`, or "" where an expression gives the weights and nothing scales them.
        delays: Whether all synapses have one delay, or each its own.
        crowded: A large share of the pairs have a synapse, but not all.
    """

    declared: Projection
    unit: str
    delays: Literal["none", "uniform", "each"]
    crowded: bool


class Structure(Declaration, frozen=True):
    """Populations, projections and rules, with the unit of each parameter and signal.

    The unit of a parameter that is no number is "".
    """

    populations: dict[str, Population]
    links: dict[str, Link]
    rules: tuple[Rule, ...]
    parameters: dict[str, str]
    signals: dict[str, str]

    @property
    def fingerprint(self) -> str:
        """A hash that differs whenever the generated code would."""
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()


def structure_of(model: Model) -> Structure:
    """Return what the compiler needs to know of a model."""
    populations, projections = model.circuit
    try:
        return Structure(
            populations={name: _population(population) for name, population in populations.items()},
            links={name: _link(projection, model) for name, projection in projections.items()},
            rules=tuple(_rule(rule, model.dt) for rule in model.rules),
            parameters={name: _unit(model, name) for name in model.declared if name != "dt"},
            signals={name: quantity(value).unit for name, value in model.signals.items()},
        )
    except InputError as error:
        raise type(error)(f"{model.origin or model.name}: {error}") from None


def _population(population: Population) -> Population:
    sheet = ("", "") if population.sheet else None
    return population.model_copy(update={"parameters": {}, "sheet": sheet, "spread": ""})


def _link(projection: Projection, model: Model) -> Link:
    delays = "uniform" if is_quantity(projection.delay) else "each"
    if model.circuit.populations[projection.source].binary:
        if delays == "each" or quantity(projection.delay).value:
            raise InputError(f"{projection.name!r} has a delay, which needs a spiking source")
        delays = "none"

    unit = "" if projection.weight else "1"
    if projection.total is not None:
        unit = quantity(projection.total).unit

    wiring = ("probability", "in_degree", "out_degree", "fraction", "spread", "total")
    values = dict.fromkeys(wiring) | {"sampling": "successive", "weights": "uniform"}
    values["delay"] = projection.delay if delays == "each" else "0"
    crowded = DENSE_FROM <= (projection.probability or 0) < 1
    # The values have been checked, and without them the declaration would not pass again.
    return Link.model_construct(
        declared=projection.model_copy(update=values), unit=unit, delays=delays, crowded=crowded
    )


def _rule(rule: Rule, dt: float) -> Rule:
    def steps(part: Part) -> int:
        return whole_steps(part.every, dt, f"rule {rule.name!r}: `every`", low=1)

    parts = tuple(part.model_copy(update={"every": steps(part)}) for part in rule.parts)
    values = {"parameters": {}, "signals": {}, "description": "", "built_in": False}
    return rule.model_copy(update=values | {"every": steps(rule), "parts": parts})


def _unit(model: Model, name: str) -> str:
    declared, value = model.declared[name], model.parameters[name]
    # A family's optional parameters choose the wiring, so their values make no new structure.
    optional_wiring = declared.default is None and name in model.area_parameters
    return "" if declared.choices or value is None or optional_wiring else quantity(value).unit
