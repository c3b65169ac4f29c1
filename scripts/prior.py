"""Triesch's talk: a readout of the network combines an ambiguous cue with the learnt prior.

Writes prior.png. `spikingsorn reproduce prior` is the full experiment, with its controls.
"""

from itertools import product

import numpy as np

import spikingsorn as ss

NETWORKS = 5
PRIORS = [0.1, 0.25, 0.5, 0.75, 0.9]
WEIGHT_RULES = ["stdp", "scaling"]
TASK = ss.experiments.DecisionTask(["AXXXXXXM", "BXXXXXXN"], decision=6, progress=False)


def choices(condition):
    prior, seed = condition
    odds = [prior, 1 - prior]
    net = ss.Network(ss.load_model("lazar2009", T_i_max=0.35), seed=seed, alphabet=TASK.alphabet)
    TASK.train(net, odds, 50_000)
    TASK.train(net, odds, 3_000, freeze=WEIGHT_RULES)

    # The readout sees both words equally often, so that any bias comes from the network.
    readout = TASK.fit_readout(TASK.observe(net, odds, 17_000, freeze=WEIGHT_RULES))

    # A cue drives k of A's ten units and 10 − k of B's.
    mixtures = ss.stimuli.cue_mixtures(2, pool_size=10)
    trials = TASK.test(net, mixtures, repeats=150, freeze=WEIGHT_RULES)
    chosen = TASK.choose(readout, trials)
    chose_a, _ = ss.analysis.choice_shares(mixtures, trials.mixtures, chosen).T
    return chose_a


curves = ss.parallel.map_tasks(choices, product(PRIORS, range(NETWORKS)))
curves = np.reshape(curves, (len(PRIORS), NETWORKS, -1)).mean(axis=1)
observer = ss.analysis.fit_ideal_observer(PRIORS, curves)
slope = ss.analysis.prior_slope(PRIORS, curves)
print(f"prior slope {slope:.2f}, ideal observer's RMS error {observer.rms:.3f}")

figure, axes = ss.plots.panels("a", size=(6, 3.5))
colors = ss.plots.COLORS
for prior, curve, fitted, color in zip(PRIORS, curves, observer.curves, colors, strict=False):
    axes["a"].plot(curve, "o", color=color, label=prior)
    axes["a"].plot(fitted, color=color)
axes["a"].set(
    xlabel="A units in the cue",
    ylabel="Share of A choices",
    title="Network (dots), ideal observer (lines)",
)
figure.legend(title="P(A)", loc="outside right center", reverse=True)
figure.savefig("prior.png", dpi=200)
