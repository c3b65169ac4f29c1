"""A measured value held against a criterion."""

from dataclasses import dataclass, replace
from typing import Self

from spikingsorn.analysis.effects import Effect

FINDING, SANITY_CHECK = "finding", "sanity check"
# With fewer networks, an interval is so wide that only the sign of the mean can be asked for.
FEWEST_FOR_INTERVAL = 5


@dataclass(frozen=True)
class Claim:
    """One checked statement.

    The constructors below word the criterion, and fail a value that is NaN.

    A claim begins as a sanity check: it says that the model and the protocol work, and a network
    that learns nothing might pass it. `against` makes it a finding.
    """

    name: str
    value: float
    criterion: str
    passed: bool
    expected: bool = True
    kind: str = SANITY_CHECK
    control: str | None = None
    effect: Effect | None = None
    remark: str = ""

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

    @classmethod
    def lead(cls, name: str, control: str, effect: Effect, at_least: float = 0) -> Self:
        """Make a finding of the `effect` itself: it is positive, and `at_least` this large."""
        test = cls.at_least if at_least else cls.above
        return test(name, effect.value, at_least).against(control, effect)

    def against(self, control: str, effect: Effect, lower: bool = False) -> Self:
        """Make this a finding, which also needs the network to lie above its `control`.

        If `lower`, it must lie below. `effect` is the network minus the control. Its confidence
        interval must exclude 0.
        """
        weakest = effect.value
        if effect.networks >= FEWEST_FOR_INTERVAL:
            weakest = effect.high if lower else effect.low
        differs = weakest < 0 if lower else weakest > 0
        passed = self.passed and differs
        return replace(self, passed=passed, kind=FINDING, control=control, effect=effect)

    def not_reproduced(self, cause: str) -> Self:
        """Mark a published result that is known to fail here.

        The manual explains the `cause`. It is still checked and shown, but does not decide the
        experiment's verdict.
        """
        return replace(self, expected=False, kind=FINDING, remark=cause)

    @property
    def verdict(self) -> str:
        """The outcome in a word or two."""
        if self.expected:
            return "pass" if self.passed else "FAIL"
        return "pass, unexpectedly" if self.passed else "not reproduced"

    @property
    def comparison(self) -> str:
        """The effect and the control in words, or nothing if there is no control."""
        if self.effect is None:
            return ""
        few = self.effect.networks < FEWEST_FOR_INTERVAL
        caveat = "; too few networks to judge the interval" if few else ""
        return f"{self.effect} against {self.control}{caveat}"
