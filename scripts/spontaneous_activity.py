"""Hartmann, Lazar, Nessler and Triesch (2015): spontaneous activity replays the learnt words.

Writes spontaneous_activity.png. `spikingsorn reproduce spontaneous` is the full experiment, with
its controls.
"""

from itertools import product

import numpy as np
import pandas as pd

import spikingsorn as ss

NETWORKS = 5
PROBABILITIES = [0.1, 0.33, 0.5, 0.67, 0.9]


def replay(task):
    probability, seed = task
    net = ss.Network(ss.load_model("hartmann2015"), seed=seed, alphabet="ABCDEFGH")
    odds = {"ABCD": probability, "EFGH": 1 - probability}
    words = ss.stimuli.words(odds, steps=70_000, seed=seed)
    net.run(words[:50_000], record=[], progress=False)

    # Intrinsic plasticity stays on: it is what keeps the network active without input.
    evoked = net.run(words[50_000:], freeze=["stdp", "scaling"], progress=False)["E.x"]
    rest = net.run(steps=50_000, freeze=["stdp", "scaling"], progress=False)["E.x"]

    letters = np.array(words.alphabet)[words.symbols]
    match = ss.analysis.match_states(rest[-10_000:], evoked[-2_500:], letters[-2_500:], seed)
    return {
        "P(ABCD)": probability,
        "share of A to D": np.isin(match.labels, list("ABCD")).mean(),
        "distance ratio": match.distance_ratio,
        "forward transitions": ss.analysis.transition_probability(match.labels, ["ABCD", "EFGH"]),
    }


table = pd.DataFrame(ss.parallel.map_tasks(replay, product(PROBABILITIES, range(NETWORKS))))
print(table.groupby("P(ABCD)").mean().round(2))

figure, axes = ss.plots.panels("abc")
for ax, measure in zip(axes.values(), table.columns[1:], strict=True):
    ss.plots.curves(ax, table, "P(ABCD)", measure).set_ylim(0, 1)
figure.savefig("spontaneous_activity.png", dpi=200)
