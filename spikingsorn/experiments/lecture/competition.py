"""Winner-take-all learning.

Four units compete for 4,000 draws from four clusters of 100 points. The energy that they reach is
compared with the optimum that k-means finds. The winner is the unit with the largest dot product,
or the nearest unit.

The clusters lie on the unit circle, where the two rules agree, or at distances 1 and 3 along the
two axes, where the dot product always favours the longer weight vector. Two further variants start
from random weights.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.cluster import KMeans

from spikingsorn import coding, plots
from spikingsorn.experiments import Claim, Options, Tables
from spikingsorn.experiments.lecture.criteria import across_seeds

SETTINGS = {"networks": 50, "points": 100, "spread": 0.1, "draws": 4000, "learning_rate": 0.1}
SHORT = {"networks": 3}

ANGLES = 0.3 + np.arange(4) * np.pi / 2
CENTRES = {
    "circle": np.column_stack([np.cos(ANGLES), np.sin(ANGLES)]),
    "axes": np.array([[1, 0], [3, 0], [0, 1], [0, 3]]),
}
# Each is the clusters, the winner rule and the start.
VARIANTS = {
    "circle, dot": ("circle", "dot", "farthest"),
    "circle, nearest": ("circle", "nearest", "farthest"),
    "axes, dot": ("axes", "dot", "farthest"),
    "axes, nearest": ("axes", "nearest", "farthest"),
    "random start, dot": ("circle", "dot", "sphere"),
    "random start, nearest": ("circle", "nearest", "samples"),
}
TOLERANCE = 1.02


def conditions(options: Options) -> list[dict]:
    return [{"variant": variant} for variant in VARIANTS]


def measure(seed: int, options: Options, variant: str) -> Tables:
    layout, winner, init = VARIANTS[variant]
    random = np.random.default_rng(seed)
    X = np.repeat(CENTRES[layout], options["points"], axis=0)
    X = X + random.normal(0, options["spread"], X.shape)
    optimum = KMeans(4, n_init=5, random_state=seed).fit(X).inertia_ / 2

    units = coding.WinnerTakeAll(
        4, winner=winner, init=init, learning_rate=options["learning_rate"], random_state=seed
    )
    draws = X[random.integers(len(X), size=options["draws"])]
    learning = []
    # The units start on samples from the first part.
    for samples in filter(len, np.array_split(draws, 20)):
        energy = units.partial_fit(samples).energy(X) / optimum
        learning.append((units.n_steps_, energy))

    scores = {"energy": energy, "dead_units": 4 - len(set(units.predict(X)))}
    tables = {
        "scores": pd.DataFrame([scores]),
        "learning": pd.DataFrame(learning, columns=["draws", "energy"]),
    }
    if seed == options.seed:
        tables["points"] = pd.DataFrame(X, columns=["x1", "x2"]).assign(winner=units.predict(X))
        tables["weights"] = pd.DataFrame(units.components_, columns=["x1", "x2"])
    return tables


def claims(tables: Tables) -> list[Claim]:
    energy = dict(list(tables["scores"].groupby("variant").energy))
    reaching = {
        "Circle, dot product": "circle, dot",
        "Circle, nearest": "circle, nearest",
        "Axes, nearest": "axes, nearest",
    }
    criteria = [
        (f"{name}: energy over the optimum", energy[variant], Claim.below, TOLERANCE)
        for name, variant in reaching.items()
    ]
    missing = ("Axes, dot product: misses the optimum", energy["axes, dot"], Claim.above, TOLERANCE)
    return across_seeds([*criteria, missing], share=0.95)


def notes(tables: Tables) -> list[str]:
    return [
        f"{variant.capitalize()}: "
        f"{(runs.energy < TOLERANCE).sum()} of {len(runs)} seeds reach the optimum, "
        f"and {(runs.dead_units > 0).sum()} leave a dead unit."
        for variant, runs in tables["scores"].groupby("variant")
        if variant.startswith("random")
    ]


def figures(tables: Tables) -> dict[str, Figure]:
    figure, ax = plots.panels("abc;dee", size=(9, 5.6))
    for letter, variant in zip("abc", ("circle, dot", "axes, dot", "axes, nearest"), strict=True):
        points = tables["points"].query("variant == @variant")
        weights = tables["weights"].query("variant == @variant")
        colors = [plots.COLORS[unit] for unit in points.winner]
        ax[letter].scatter(points.x1, points.x2, s=3, c=colors)
        ax[letter].plot(weights.x1, weights.x2, "k+", markersize=10, markeredgewidth=1.5)
        ax[letter].set(aspect="equal", xlabel="x₁", ylabel="x₂")
        ax[letter].set_title(f"{variant.capitalize()}: winners, weights (+)")

    for variant in ("circle, dot", "circle, nearest"):
        curve = tables["learning"].query("variant == @variant").groupby("draws").energy.mean()
        ax["d"].plot(curve, "-" if "dot" in variant else "--", label=variant)
    ax["d"].set(xlabel="Draws", ylabel="Mean energy over the optimum", title="The energy falls")
    ax["d"].legend()

    for place, (_, runs) in enumerate(tables["scores"].groupby("variant", sort=False)):
        places = place + np.linspace(-0.3, 0.3, len(runs))
        ax["e"].semilogy(places, runs.energy, ".", color=plots.COLORS[place])
    ax["e"].set_xticks(range(len(VARIANTS)), [variant.replace(" ", "\n") for variant in VARIANTS])
    ax["e"].set(ylabel="Energy over the optimum", title="Where each seed ends")
    return {"competition": figure}
