"""Copies of declarations whose names end in a suffix, to stand in a model beside the originals."""

from collections.abc import Iterable, Mapping
from typing import Any

from spikingsorn.model.parts import Part, Population, Projection, Rule


def suffixed(names: Iterable[str], suffix: str) -> dict[str, str]:
    """Return the copy's name for each of `names`."""
    return {name: f"{name}_{suffix}" for name in names}


def with_own_parameters[Owner: (Population, Projection, Rule)](
    owner: Owner, renamed: Mapping[str, str]
) -> Owner:
    """Return a declaration that declares and reads some parameters under other names."""
    earlier = {word: renamed.get(name, name) for word, name in owner.aliases.items()}
    changes: dict[str, Any] = {"aliases": dict(renamed) | earlier}
    if not isinstance(owner, Projection):
        changes["parameters"] = {renamed.get(name, name): p for name, p in owner.parameters.items()}
    return owner.replace(**changes)


def copied_circuit(
    populations: Iterable[Population],
    projections: Iterable[Projection],
    suffix: str,
    parameters: Mapping[str, str],
) -> tuple[list[Population], list[Projection]]:
    """Return populations and projections as an area has them: for "V2", "E" becomes "E_V2"."""
    population_copies = [p.replace(name=f"{p.name}_{suffix}") for p in populations]
    projection_copies = [copied_projection(p, suffix) for p in projections]
    return (
        [with_own_parameters(p, parameters) for p in population_copies],
        [with_own_parameters(p, parameters) for p in projection_copies],
    )


def copied_projection(projection: Projection, suffix: str) -> Projection:
    """Return the projection between the copies of its two ends."""
    copy = projection.replace(
        source=f"{projection.source}_{suffix}", target=f"{projection.target}_{suffix}"
    )
    return copy.replace(name=f"{copy.name}_{suffix}") if copy.name == projection.name else copy


def copied_rule(
    rule: Rule, suffix: str, places: Mapping[str, str], parameters: Mapping[str, str]
) -> Rule:
    """Return a rule under a name of its own.

    It acts on the copies in `places`, and reads those in `parameters`.
    """

    def moved(part: Part) -> Part:
        return part.replace(on=places.get(part.on or "", part.on))

    return with_own_parameters(rule, parameters).replace(
        name=f"{rule.name}_{suffix}",
        on=places.get(rule.on, rule.on),
        parts=tuple(map(moved, rule.parts)),
    )
