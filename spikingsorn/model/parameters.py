"""A parameter's default, meaning and range."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import pydantic

from spikingsorn.errors import InputError, unknown
from spikingsorn.model.schema import Declaration, Name
from spikingsorn.units import as_text, quantity

Value = int | float | str | None

MAX_UNITS = 10_000_000


class Parameter(Declaration, frozen=True):
    """A named value that equations can read.

    `low` and `high` are inclusive bounds in SI units. A new value must have the default's unit,
    unless `any_unit` is set, as for amounts that are in whatever unit the weights have. A default
    of `None` makes it optional. `built_in` marks the package's own parameters, whose defaults give
    way to a value that the model has.
    """

    default: Annotated[Value, pydantic.BeforeValidator(as_text)]
    doc: str = ""
    low: float | None = None
    high: float | None = None
    whole: bool = False
    any_unit: bool = False
    choices: tuple[str, ...] = ()
    built_in: bool = False

    @pydantic.field_validator("low", "high", mode="before")
    @classmethod
    def _in_si_units(cls, bound: Any, given: pydantic.ValidationInfo) -> float | None:
        if bound is None:
            return None
        value, unit = quantity(bound)
        default = given.data.get("default")
        if unit != "1" and default is not None and unit != quantity(default).unit:
            raise InputError(
                f"the bound {as_text(bound)!r} is not in the unit of the default {default!r}"
            )
        return value

    def check(self, name: str, value: Any) -> Value:
        """Return `value` in its plain form, or raise an error that names the parameter."""
        if self.choices:
            if value not in self.choices:
                raise unknown("value", value, self.choices, f"parameter {name!r}")
            return str(value)
        if self.default is None and str(value).lower() == "none":
            return None
        value = as_text(value)
        try:
            number, unit = quantity(value)
        except InputError as error:
            raise InputError(f"parameter {name!r}: {error}") from None
        if expected := self._violation(number, unit):
            raise InputError(f"parameter {name!r} must be {expected}, not {value!r}")
        if unit != "1":
            return str(value)
        return int(number) if self.whole else number

    def _violation(self, number: float, unit: str) -> str:
        expected_unit = quantity(self.default or 0).unit
        if unit != expected_unit and not self.any_unit:
            plain = expected_unit == "1"
            return "a number without a unit" if plain else f"a quantity like {self.default!r}"
        if not math.isfinite(number):
            return "finite"
        if self.whole and number != int(number):
            return "a whole number"
        if self.low is not None and number < self.low:
            return f"at least {self.low:,.10g}"
        if self.high is not None and number > self.high:
            return f"at most {self.high:,.10g}"
        return ""


def _declared(value: Any) -> Any:
    return value if isinstance(value, Parameter | dict) else Parameter(default=value)


# A bare value stands for a parameter with that default.
Parameters = dict[Name, Annotated[Parameter, pydantic.BeforeValidator(_declared)]]


def non_negative(default: Value, doc: str, **options: Any) -> Parameter:
    """Declare a parameter that cannot be negative."""
    return Parameter(default=default, doc=doc, low=0, **options)


def positive(default: Value, doc: str) -> Parameter:
    """Declare a parameter that equations divide by, such as a time constant."""
    return Parameter(default=default, doc=doc, low=1e-12)


def fraction(default: Value, doc: str) -> Parameter:
    """Declare a parameter between 0 and 1."""
    return Parameter(default=default, doc=doc, low=0, high=1)


def count(default: int | None, doc: str, low: int = 1) -> Parameter:
    """Declare a number of units."""
    return Parameter(default=default, doc=doc, low=low, high=MAX_UNITS, whole=True)


def choice(doc: str, *choices: str) -> Parameter:
    """Declare a parameter that is one of some words; the first is the default."""
    return Parameter(default=choices[0], doc=doc, choices=choices)


def inhibitory_size(p: Mapping[str, Any]) -> int:
    """Return `inhibitory_fraction` of `size` as a number of units: rounded down, but at least 1."""
    slack = 1e-9  # the product may fall just short of a whole number
    return max(1, int(p["size"] * p["inhibitory_fraction"] + slack))
