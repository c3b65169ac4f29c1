"""Lazar, Pipa and Triesch (2009): a self-organized network counts further than a static reservoir.

Writes lazar2009.png. `spikingsorn reproduce counting` is the full experiment, with its claims.
"""

from itertools import product

import pandas as pd

import spikingsorn as ss

NETWORKS = 5
LENGTHS = [4, 8, 12, 16, 20]
MODELS = {
    "SORN": ss.load_model("lazar2009"),
    # Its thresholds are tuned for the task.
    "static": ss.load_model("lazar2009", T_e_max=0.75, T_i_max=1.4),
}


def count(task):
    name, n, seed = task
    net = ss.Network(MODELS[name], seed=seed, alphabet="abcdef")
    odds = {"a" + "b" * n + "c": 0.5, "e" + "d" * n + "f": 0.5}
    words = ss.stimuli.words(odds, steps=60_200, seed=seed)
    if name == "SORN":
        net.run(words[:50_000], record=[], progress=False)

    # The pseudo-state has not seen its step's letter, so to read the letter from it is to predict.
    every_rule = net.model.rule_names
    frozen = net.run(words[50_000:], record=["E.x_pseudo"], freeze=every_rule, progress=False)
    states = frozen["E.x_pseudo"][-10_000:]
    condition = (words.word * (n + 2) + words.position)[-10_000:]
    predicted = ss.analysis.classify(states[:5_000], condition[:5_000], states[5_000:])
    best = 1 - 0.5 / (n + 2)  # the first letter is a coin toss
    return {"network": name, "n": n, "performance": (predicted == condition[5_000:]).mean() / best}


table = pd.DataFrame(ss.parallel.map_tasks(count, product(MODELS, LENGTHS, range(NETWORKS))))
print(table.pivot_table("performance", "n", "network").round(2))

figure, axes = ss.plots.panels("a", size=(5, 3.5))
ss.plots.curves(axes["a"], table, "n", "performance", by="network")
figure.savefig("lazar2009.png", dpi=200)
