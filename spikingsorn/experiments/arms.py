"""The two arms of a controlled comparison, and the findings that they support."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from spikingsorn.analysis.effects import Effect, paired_effect
from spikingsorn.experiments.claim import Claim


@dataclass(frozen=True)
class Arms:
    """Two arms of a table, paired by seed.

    They are the rows of `table` whose column `by` is `treated`, and those where it is `control`.
    `label` is what the control is called in a claim, if not `control`.
    """

    table: pd.DataFrame
    treated: object
    control: object
    by: str = "network"
    label: str = ""

    def values(self, arm: object, column: str) -> pd.Series:
        """Return one arm's value for each seed: the mean of its rows."""
        return self.table[self.table[self.by] == arm].groupby("seed")[column].mean()

    def effect(self, column: str) -> Effect:
        """Return the treated arm minus the control."""
        return paired_effect(self.values(self.treated, column), self.values(self.control, column))

    def finding(
        self, test: Callable[[str, float, float], Claim], name: str, column: str, bound: float
    ) -> Claim:
        """Claim that the treated mean meets `test`, and beats the control in that direction.

        `test` is `Claim.above` or one of its kin.
        """
        claim = test(name, self.values(self.treated, column).mean(), bound)
        lower = test(name, -math.inf, bound).passed
        return claim.against(self._control_name, self.effect(column), lower)

    def lead(self, name: str, column: str, at_least: float = 0) -> Claim:
        """Claim that the treated arm lies above the control, by `at_least` this much."""
        return Claim.lead(name, self._control_name, self.effect(column), at_least)

    @property
    def _control_name(self) -> str:
        return self.label or str(self.control)
