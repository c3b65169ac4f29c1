"""Claims that a given share of the seeds must meet."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from spikingsorn.analysis import Effect
from spikingsorn.experiments import Claim

type Criterion = tuple[str, pd.Series, Callable[[str, float, float], Claim], float]


def across_seeds(criteria: Sequence[Criterion], share: float = 1.0) -> list[Claim]:
    """Check each (name, one value per seed, test, bound).

    A test is `Claim.above` or one of its kin. A claim reports the seed that decides it: the worst
    one among the best `share`. If some seeds may miss, a last claim demands that the same `share`
    of them meet all the criteria at once.
    """
    claims, met = [], []
    for name, values, test, bound in criteria:
        high_is_good = test(name, math.inf, bound).passed
        ranked = values.sort_values(ascending=not high_is_good, na_position="last")
        claim = test(name, ranked.iloc[math.ceil(round(share * len(values), 9)) - 1], bound)
        seeds = "every seed" if share == 1 else f"{share:.0%} of seeds"
        claims.append(Claim(name, claim.value, f"{claim.criterion} in {seeds}", claim.passed))
        met.append([test(name, value, bound).passed for value in values])
    if share < 1 and len(criteria) > 1:
        meet_all = np.all(met, axis=0).mean()
        claims.append(Claim.at_least("Share of seeds that meet all of these", meet_all, share))
    return claims


def with_control(
    claims: list[Claim], name: str, control: str, effect: Effect, lower: bool = False
) -> list[Claim]:
    """Return the claims, with `name` made a finding by its `effect` against `control`."""
    return [
        claim.against(control, effect, lower) if claim.name == name else claim for claim in claims
    ]
