"""Triesch's talk: a readout of the network combines an ambiguous cue with the learnt prior.

Writes prior.png. `spikingsorn reproduce prior` is the full experiment, with its controls.
"""

from itertools import product

import numpy as np

import spikingsorn as ss

NETWORKS = 5
PRIORS = [0.1, 0.25, 0.5, 0.75, 0.9]
WEIGHT_RULES = ["stdp", "scaling"]


def choices(task):
    prior, seed = task
    rng = np.random.default_rng(seed)
    net = ss.Network(ss.load_model("lazar2009", T_i_max=0.35), seed=seed, alphabet="ABMNX")
    words = ss.stimuli.words({"AXXXXXXM": prior, "BXXXXXXN": 1 - prior}, steps=70_000, seed=seed)
    net.run(words[:50_000], record=[], progress=False)

    # Two outputs learn to mark the last X of their own word. They see both words equally often, so that any
    # bias comes from the network.
    states = net.run(words[50_000:], freeze=WEIGHT_RULES, progress=False)["E.x"][3_000:].reshape(-1, 8, 200)
    word = words.word[53_000::8]
    kept = ss.analysis.balanced(word)
    targets = np.zeros((len(kept), 8, 2))
    targets[:, 6] = np.eye(2)[word[kept]]
    readout = ss.analysis.fit_readout(states[kept].reshape(-1, 200), targets.reshape(-1, 2), ridge=1, bias=False)

    # A cue drives k of A's ten units and 10 − k of B's.
    k = rng.permutation(np.repeat(np.arange(11), 150))[:, None]
    ends_in_m = rng.random(k.shape) < k / 10
    drive = np.zeros((len(k), 8, 200))
    drive[:, 0, net.pools["A"]] = rng.permuted(np.arange(10) < k, axis=1)
    drive[:, 0, net.pools["B"]] = rng.permuted(np.arange(10) >= k, axis=1)
    drive[:, 1:7, net.pools["X"]] = 1
    drive[:, 7, net.pools["M"]] = ends_in_m
    drive[:, 7, net.pools["N"]] = ~ends_in_m
    a, b = readout(net.run(drive.reshape(-1, 200), freeze=WEIGHT_RULES, progress=False)["E.x"][6::8]).T
    return ss.analysis.psychometric_curve(k.ravel(), a > b, 10)


curves = ss.parallel.map_tasks(choices, product(PRIORS, range(NETWORKS)))
curves = np.reshape(curves, (len(PRIORS), NETWORKS, -1)).mean(axis=1)
observer = ss.analysis.fit_ideal_observer(PRIORS, curves)
print(f"prior slope {ss.analysis.prior_slope(PRIORS, curves):.2f}, ideal observer's RMS error {observer.rms:.3f}")

figure, axes = ss.plots.panels("a", size=(6, 3.5))
for prior, curve, fitted, color in zip(PRIORS, curves, observer.curves, ss.plots.COLORS, strict=False):
    axes["a"].plot(curve, "o", fitted, "-", color=color)[0].set_label(prior)
axes["a"].set(xlabel="A units in the cue", ylabel="Share of A choices", title="Network (dots), ideal observer (lines)")
figure.legend(title="P(A)", loc="outside right center", reverse=True)
figure.savefig("prior.png", dpi=200)
