"""Refusing rules that Brian2 would accept, but that would not do what they say."""

from collections.abc import Iterable

from spikingsorn.compiler.lowering import syntax
from spikingsorn.compiler.lowering.growth import looks_at_vacant_pairs
from spikingsorn.compiler.lowering.populations import Units
from spikingsorn.compiler.lowering.projections import Links
from spikingsorn.compiler.lowering.syntax import Code
from spikingsorn.compiler.lowering.tasks import ParsedPart
from spikingsorn.errors import InputError, unknown

_ONLY_POPULATIONS = ("on_spike", "condition", "current", "silenced")
_ONLY_PROJECTIONS = ("on_pre", "on_post", "efficacy", "prune", "eligible", "reach")
_OF_UNITS = ("stimulus", "stimulus_pre", "stimulus_post", "lastspike", "not_refractory")


def check_keys(parsed: ParsedPart, on_population: bool) -> None:
    """Refuse the keys of a part that would have no effect."""
    part = parsed.declared
    for key in _ONLY_PROJECTIONS if on_population else _ONLY_POPULATIONS:
        if getattr(part, key):
            needed = "projection" if on_population else "population"
            raise InputError(f"`{key}` needs a {needed}, and {parsed.on!r} is not one")
    if part.every != 1 and not (part.each_step or part.prune):
        raise InputError("`every` applies to `each_step` and `prune` only")
    if part.reach and not looks_at_vacant_pairs(parsed.code):
        raise InputError("`reach` applies to statements with `born`, `vacant` or `sum_vacant` only")
    if part.at_start and not part.each_step:
        raise InputError("`at_start` applies to `each_step` only")
    if part.condition and part.event == "spike":
        raise InputError("`condition` defines a new event; give that a name with `event`")


def check_assignments(code: Code, owner: Units | Links, parameters: Iterable[str]) -> None:
    """Refuse a mistyped variable. Brian2 would take it for a temporary, without effect."""
    known = [*owner.equations, *parameters]
    if isinstance(owner, Links):
        known += ["dw", "born", "lastupdate", *owner.variables()]
    known += _OF_UNITS
    used = {*known, *syntax.read(code)}
    for name, _, value in code:
        if name not in used and "vacant" not in syntax.names(value):
            raise unknown("variable", name, dict.fromkeys(known))
