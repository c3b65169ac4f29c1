"""A measured value held against a criterion."""

from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Claim:
    """One checked statement. The constructors below word the criterion, and fail a value that is NaN."""

    name: str
    value: float
    criterion: str
    passed: bool

    def __post_init__(self) -> None:
        # NumPy's scalars do not go into JSON.
        object.__setattr__(self, "value", float(self.value))
        object.__setattr__(self, "passed", bool(self.passed))

    @classmethod
    def above(cls, name: str, value: float, bound: float) -> Self:
        """Claim that value > bound."""
        return cls(name, value, f"> {bound:g}", value > bound)

    @classmethod
    def below(cls, name: str, value: float, bound: float) -> Self:
        """Claim that value < bound."""
        return cls(name, value, f"< {bound:g}", value < bound)

    @classmethod
    def at_least(cls, name: str, value: float, bound: float) -> Self:
        """Claim that value ≥ bound."""
        return cls(name, value, f">= {bound:g}", value >= bound)

    @classmethod
    def at_most(cls, name: str, value: float, bound: float) -> Self:
        """Claim that value ≤ bound."""
        return cls(name, value, f"<= {bound:g}", value <= bound)

    @classmethod
    def between(cls, name: str, value: float, low: float, high: float) -> Self:
        """Claim that low ≤ value ≤ high."""
        return cls(name, value, f"{low:g} to {high:g}", low <= value <= high)
