"""Földiák's bars problem.

Each of the 16 rows and columns of an 8 × 8 image is lit with probability 1/8. Sixteen units with
Hebbian input weights, anti-Hebbian feedback and adaptive thresholds learn from 3,000 such images,
after 100 on which only the thresholds move. A bar is found when some unit's eight largest weights
are exactly its pixels.

The code is tested on 2,000 fresh images, each bar matched to the unit that correlates with it best.
The control has no anti-Hebbian learning.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from spikingsorn import coding, plots
from spikingsorn.experiments import Arms, Claim, Options, Tables
from spikingsorn.experiments.lecture.criteria import across_seeds, with_control
from spikingsorn.experiments.lecture.pictures import show_tiles, tile_table

SETTINGS = {
    "networks": 20,
    "patterns": 3000,
    "test_patterns": 2000,
    "alpha": 0.1,
    "beta": 0.02,
    "gamma": 0.02,
}
SHORT = {"networks": 2}

FULL, CONTROL = "with feedback", "without feedback"


def conditions(options: Options) -> list[dict]:
    return [{"network": FULL}, {"network": CONTROL}]


def _correlation(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Correlate each column of `a` with each of `b`. A unit that never changes gives 0."""
    a, b = ((x - x.mean(axis=0)) / x.std(axis=0).clip(min=1e-12) for x in (a, b))
    return a.T @ b / len(a)


def measure(seed: int, options: Options, network: str) -> Tables:
    random = np.random.RandomState(seed)
    alpha = options["alpha"] if network == FULL else 0
    units = coding.Foldiak(
        alpha=alpha, beta=options["beta"], gamma=options["gamma"], random_state=random
    )
    warm_up, _ = coding.random_bars(units.warm_up, random_state=random)
    units.partial_fit(warm_up)
    images, _ = coding.random_bars(options["patterns"], random_state=random)
    learning = []
    for part in filter(len, np.array_split(images, 15)):
        Q = units.partial_fit(part).components_
        found = np.sum(coding.find_bars(Q) >= 0)
        learning.append((units.n_steps_ - units.warm_up, found))

    images, lit = coding.random_bars(options["test_patterns"], random_state=random)
    y = units.transform(images)
    correlation = _correlation(lit, y)
    unit_of, on_bar = correlation.argmax(axis=1), coding.bar_patterns().astype(bool)
    scores = {
        "found": found,
        "bar_correlation": correlation.max(axis=1).mean(),
        "patterns_right": np.all(y[:, unit_of] == lit, axis=1).mean(),
        "lowest_rate": y.mean(axis=0).min(),
        "highest_rate": y.mean(axis=0).max(),
        "unit_correlation": np.abs(_correlation(y, y)[np.triu_indices(len(Q), 1)]).mean(),
        "on_bar": Q[unit_of][on_bar].mean(),
        "off_bar": Q[unit_of][~on_bar].mean(),
    }
    tables = {
        "scores": pd.DataFrame([scores]),
        "learning": pd.DataFrame(learning, columns=["patterns", "found"]),
    }
    if seed == options.seed:
        inputs = {"input": images[:16]} if network == FULL else {}
        tables["tiles"] = tile_table(**{network: Q}, **inputs)
    return tables


def claims(tables: Tables) -> list[Claim]:
    scores = dict(list(tables["scores"].groupby("network")))
    s = scores[FULL]
    criteria = [
        ("Bars found", s.found, Claim.at_least, 16),
        ("Mean correlation of a bar with its unit", s.bar_correlation, Claim.above, 0.95),
        ("Share of patterns with every output right", s.patterns_right, Claim.above, 0.88),
        ("Lowest firing probability", s.lowest_rate, Claim.at_least, 0.08),
        ("Highest firing probability", s.highest_rate, Claim.at_most, 0.2),
        ("Mean absolute correlation between units", s.unit_correlation, Claim.below, 0.05),
        ("Mean weight on the bar", s.on_bar, Claim.above, 0.95),
        ("Mean weight off the bar, from below", s.off_bar, Claim.at_least, 0.2),
        ("Mean weight off the bar, from above", s.off_bar, Claim.at_most, 0.27),
        ("Bars found without feedback", scores[CONTROL].found, Claim.at_most, 2),
    ]
    feedback = Arms(tables["scores"], FULL, CONTROL).effect("found")
    return with_control(across_seeds(criteria, share=0.9), "Bars found", CONTROL, feedback)


def figures(tables: Tables) -> dict[str, Figure]:
    figure, ax = plots.panels("ab;cd", size=(6.4, 6))
    show_tiles(ax["a"], tables["tiles"], "input", "Input patterns", signed=False)
    show_tiles(ax["b"], tables["tiles"], FULL, "Learned weights", signed=False)
    show_tiles(ax["d"], tables["tiles"], CONTROL, "Weights without feedback", signed=False)
    plots.curves(ax["c"], tables["learning"], "patterns", "found", by="network")
    ax["c"].set(xlabel="Patterns seen", ylabel="Bars found (mean ± SD)", yticks=range(0, 17, 4))
    return {"bars": figure}
