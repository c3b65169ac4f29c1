"""Copies of declarations whose names end in a suffix, so that they can stand in one model beside the originals."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from spikingsorn.model.parts import Part, Population, Projection, Rule

Owner = TypeVar("Owner", Population, Projection, Rule)


def suffixed(names: Iterable[str], suffix: str) -> dict[str, str]:
    """Return the copy's name for each of `names`."""
    return {name: f"{name}_{suffix}" for name in names}


def with_own_parameters(owner: Owner, renamed: Mapping[str, str]) -> Owner:
    """Return a declaration that declares and reads some parameters under other names."""
    aliases = dict(renamed) | {
        word: renamed.get(name, name) for word, name in owner.aliases.items()
    }
    changes: dict[str, Any] = {"aliases": aliases}
    if not isinstance(owner, Projection):
        changes["parameters"] = {renamed.get(name, name): p for name, p in owner.parameters.items()}
    return owner.replace(**changes)


def copied_circuit(
    populations: Iterable[Population],
    projections: Iterable[Projection],
    suffix: str,
    parameters: Mapping[str, str],
) -> tuple[list[Population], list[Projection]]:
    """Return populations and projections as an area has them: "E" becomes "E_V2" for the suffix "V2"."""
    return (
        [
            with_own_parameters(p, parameters).replace(name=f"{p.name}_{suffix}")
            for p in populations
        ],
        [with_own_parameters(copied_projection(p, suffix), parameters) for p in projections],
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
    """Return a rule under a name of its own, acting on the copies in `places` and reading those in `parameters`."""

    def moved(part: Part) -> Part:
        return part.replace(on=places.get(part.on or "", part.on))

    return with_own_parameters(rule, parameters).replace(
        name=f"{rule.name}_{suffix}",
        on=places.get(rule.on, rule.on),
        parts=tuple(map(moved, rule.parts)),
    )
