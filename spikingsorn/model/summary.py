"""A model's declarations as rows of tables, for people to read."""

from typing import TYPE_CHECKING

from spikingsorn.display import Row
from spikingsorn.model.parts import WIRINGS, Population, Projection

if TYPE_CHECKING:
    from spikingsorn.model.model import Model


def summary(model: Model) -> dict[str, list[Row]]:
    """Return the tables of populations, projections, rules and parameters."""
    populations, projections = model.circuit
    return {
        "Populations": [
            {"Name": name, "Units": f"{population.size:,}", "Kind": _kind(population)}
            for name, population in populations.items()
        ],
        "Projections": [
            {"Name": name, "From": projection.source, "To": projection.target}
            | ({} if model.script else {"Wiring": _wiring(projection)})
            for name, projection in projections.items()
        ],
        "Rules": [
            {
                "Name": rule.name,
                "On": ", ".join(sorted(rule.targets)),
                "Parameters": ", ".join(rule.parameters),
            }
            for rule in model.rules
        ],
        "Parameters": [
            {"Name": name, "Value": value, "Meaning": model.declared[name].doc}
            for name, value in model.parameters.items()
            if value is not None
        ],
    }


def _kind(population: Population) -> str:
    if population.binary:
        return "binary"
    if population.threshold:
        return "spiking"
    return "given spikes" if population.trains else "Poisson"


def _wiring(projection: Projection) -> str:
    for key in WIRINGS:
        if (value := getattr(projection, key)) is not None:
            return f"{key} = {value:.4g}"
    return "all to all"
