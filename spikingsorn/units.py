"""Quantities such as "20 ms" or `20 * brian2.ms`. Values are held in SI units.

Brian2 says what a unit means. Its answers are kept in the build cache, so that a warm start need
not import it.
"""

import json
import numbers
import re
import sys
import unicodedata
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from spikingsorn import cache as build_cache
from spikingsorn import child
from spikingsorn.errors import InputError, SimulationError, unknown, whole_number

# A count of steps, or a time as a string or as Brian2's quantity.
Duration = Any

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?"
_FACTOR = r"[\s*/(]*+[^\W\d]\w*+[\s)]*+(?:\*\*\s*-?[\d.]{1,5}[\s)]*+)?"
_NUMBER_AND_UNIT = re.compile(rf"((?>{_NUMBER}))\s*(?:\*(?!\*))?((?:{_FACTOR}){{0,12}})")


class Quantity(NamedTuple):
    """A value in SI units, and that unit as Brian2 spells it ("1" for a pure number)."""

    value: float
    unit: str


def quantity(given: Any) -> Quantity:
    """Read a number, a quantity of Brian2's, or text such as "20 ms", "20*ms" or "1 uF/cm**2"."""
    given = as_text(given)
    if isinstance(given, numbers.Real) and not isinstance(given, bool):
        return Quantity(float(given), "1")
    if not isinstance(given, str):
        raise InputError(f"{given!r} is not a number")

    text = unicodedata.normalize("NFKC", given.replace("²", "**2").replace("³", "**3")).strip()
    for typed, meant in (("−", "-"), ("μ", "u"), ("Ω", "ohm"), ("^", "**")):
        text = text.replace(typed, meant)
    if not (match := _NUMBER_AND_UNIT.fullmatch(text)):
        raise InputError(
            f"{given!r} is neither a number such as 0.001 nor a quantity such as '20 ms'"
        )

    number, unit = match[1], match[2].strip()
    if not unit:
        return Quantity(float(number), "1")
    meaning = _meaning(f"1{unit}" if unit.startswith("/") else unit)
    if "error" in meaning:
        raise InputError(meaning["error"])
    # In decimal, so that "20 ms" is the number 0.02 and not one of its neighbours.
    return Quantity(float(Decimal(number) * Decimal(meaning["factor"])), meaning["unit"])


def is_quantity(given: Any) -> bool:
    """Whether `quantity` can read this, as it cannot an expression."""
    try:
        quantity(given)
    except InputError:
        return False
    return True


def unit_of(given: Any) -> str | None:
    """Return the SI unit of one of Brian2's quantities, or None for anything else."""
    brian2 = sys.modules.get("brian2")  # without it there can be no such quantity
    if brian2 is None or not isinstance(given, brian2.Quantity):
        return None
    return unit_name(given.dim)


def unit_name(dimensions: Any) -> str:
    """Return the SI unit that has these dimensions of Brian2's."""
    from brian2 import get_unit

    return "1" if dimensions.is_dimensionless else repr(get_unit(dimensions))


def as_text(given: Any) -> Any:
    """Return a single quantity of Brian2's as text to be stored, and anything else as it is."""
    unit = unit_of(given)
    if unit is None or given.size != 1:
        return given
    return float(given) if unit == "1" else f"{float(given)!r} {unit}"


def in_si_units(given: Any, unit: str, what: str) -> Any:
    """Return numbers, quantities or their text in SI units, if they have `unit`.

    Plain numbers are taken as SI.
    """
    if isinstance(given, list | tuple) and any(map(_may_have_unit, given)):
        return [in_si_units(item, unit, what) for item in given]
    if isinstance(given, str):
        value, found = quantity(given)
    elif found := unit_of(given) or "":
        value = given.__array__()
    else:
        return given
    if found not in (unit, "1"):
        expected = "has no unit" if unit == "1" else f"is in {unit}"
        raise InputError(f"{what} {expected}, but was given in {found}")
    return value


def is_time(duration: Duration) -> bool:
    """Whether a duration has a unit, so that it takes a step's length to count its steps."""
    return _may_have_unit(duration) and quantity(duration).unit != "1"


def whole_steps(duration: Duration, dt: float, what: str, low: int = 0) -> int:
    """Return a duration, given as a count of steps or as a time, in steps of `dt` seconds."""
    if not _may_have_unit(duration):
        return whole_number(duration, what, low)
    try:
        value, unit = quantity(duration)
    except InputError as error:
        raise InputError(f"{what}: {error}") from None
    steps = value / dt if unit == "second" else value
    whole = abs(steps) < 2**62 and abs(steps - round(steps)) <= 1e-6 + 1e-14 * steps
    if unit not in ("1", "second") or not whole:
        raise InputError(
            f"{what} must be a whole number of steps of {dt * 1e3:g} ms, not {as_text(duration)!r}"
        )
    return whole_number(round(steps), what, low)


def _may_have_unit(given: object) -> bool:
    return isinstance(given, str) or bool(unit_of(given))


@cache
def _meaning(unit: str) -> dict[str, str]:
    def ask() -> dict[str, str]:
        return _ask_brian2(unit) if "brian2" in sys.modules else child.call(_ask_brian2, unit)

    def build(folder: Path) -> None:
        (folder / "unit.json").write_text(json.dumps(ask()))

    try:
        folder = build_cache.entry(f"unit-{build_cache.digest(unit)}", build)
    except SimulationError:  # reading a stored run must not need a cache
        return ask()
    return json.loads((folder / "unit.json").read_bytes())


def _ask_brian2(unit: str) -> dict[str, str]:
    from brian2.core.namespace import DEFAULT_UNITS
    from brian2.core.variables import Constant
    from brian2.parsing.expressions import parse_expression_dimensions
    from brian2.parsing.sympytools import str_to_sympy
    from brian2.units import allunits
    from brian2.utils.stringtools import get_identifiers

    # Brian2's equations leave out the rarer units, and symbols of one letter such as "s".
    every = {name: getattr(allunits, name) for name in allunits.__all__}
    known = {str(each): each for each in every.values()} | every | DEFAULT_UNITS
    names = get_identifiers(unit)
    for name in sorted(names - known.keys()):
        common = sorted(known, key=lambda other: (other not in DEFAULT_UNITS, len(other), other))
        return {"error": str(unknown("unit", name, common))}

    constants = {name: Constant(name, float(known[name]), known[name].dim) for name in names}
    try:
        dimensions = parse_expression_dimensions(unit, constants)
    except SyntaxError, TypeError, ValueError:
        return {"error": f"{unit!r} is not a unit such as 'ms' or 'uF/cm**2'"}
    product = str_to_sympy(unit, constants)
    factor = product.subs({symbol: float(known[symbol.name]) for symbol in product.free_symbols})
    return {"factor": f"{float(factor):.14e}", "unit": unit_name(dimensions)}
