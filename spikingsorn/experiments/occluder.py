"""The occluder task, and the spread of a perturbation (Lazar, Pipa and Triesch 2009).

An object moves across eight places in either direction, in view or behind an occluder, 9: the words
are 12345678, 87654321, 19999998 and 89999991. At several stages of learning a frozen copy of the
network is read out as in the counting task, now predicting letters. A word's first two letters are
coin tosses, so performance is accuracy over 7/8. The last letter of the two occluded words tests
memory across the occluder. The control is the same network before it learns.

In each of 2,000 states one random excitatory unit is flipped. The spread is the mean number of
units that differ one step later; below 1, perturbations die out.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import spikingsorn as ss
from spikingsorn import analysis, plots
from spikingsorn.experiments import Arms, Claim, Options, Tables
from spikingsorn.experiments.counting import SETTLING_STEPS
from spikingsorn.experiments.pools import pool_masks

SETTINGS = {
    "networks": 40,
    "plastic_steps": [0, 2_000, 5_000, 10_000, 20_000, 50_000, 200_000],
    "readout_steps": 5_000,
}
SHORT = {"networks": 10, "plastic_steps": [0, 10_000, 50_000]}
REVISION = 2
WORDS = dict.fromkeys(["12345678", "87654321", "19999998", "89999991"], 0.25)
PERTURBED_STATES = 2_000
RECORDED = ["E.x", "I.x", "E.x_pseudo"]


def measure(seed: int, options: Options) -> Tables:
    model = options.load_model(
        "lazar2009", pool_size=15, target_rate=0.15, T_e_max=0.75, T_i_max=1.4
    )
    net = ss.Network(model, seed=seed, alphabet="123456789")
    stages, steps = sorted(options["plastic_steps"]), options["readout_steps"]
    words = ss.stimuli.words(WORDS, steps=stages[-1] + SETTLING_STEPS + 2 * steps, seed=seed)
    probe = words[stages[-1] :]
    train, test = slice(-2 * steps, -steps), slice(-steps, None)
    occluded = np.array(["9" in word for word in WORDS])
    after_occluder = occluded[probe.word] & (probe.position == 7)

    rows = []
    for stage in stages:
        if stage > net.step_count:
            net.run(words[net.step_count : stage], record=[], progress=False)
        run = net.copy().run(probe, record=RECORDED, freeze=model.rule_names, progress=False)
        states = run["E.x_pseudo"]
        predicted = analysis.classify(states[train], probe.symbols[train], states[test])
        correct = predicted == probe.symbols[test]

        x = run["E.x"][:-1][-PERTURBED_STATES:]
        margins = next_margins(net, run, probe)[-PERTURBED_STATES:]
        spread = analysis.perturbation_spread(x, margins, net.weights("E_to_E"), seed)
        scores = {
            "performance": correct.mean() / (7 / 8),
            "last_letter": correct[after_occluder[test]].mean(),
            "spread": spread.mean(),
        }
        rows.append({"plastic_steps": stage, **scores})
    return {"learning": pd.DataFrame(rows)}


def next_margins(net: ss.Network, run: ss.Recording, words: ss.stimuli.Stimulus) -> np.ndarray:
    """Return how far above threshold each state puts each unit at the next step.

    The run must be frozen. Its last state is left out.
    """
    x, y = run["E.x"][:-1], run["I.x"][:-1]
    drive = net.model.parameters["drive"] * pool_masks(net, words.alphabet)[words.symbols[1:]]
    return x @ net.weights("E_to_E").T - y @ net.weights("I_to_E").T.toarray() - net["E.T"] + drive


def claims(tables: Tables) -> list[Claim]:
    mean = tables["learning"].groupby("plastic_steps").mean()
    found, after = [], "After 50,000 steps"
    if 0 in mean.index:
        accuracy = mean.last_letter.loc[0]
        found.append(Claim.at_most("Before learning: last-letter accuracy", accuracy, 0.5))
    if 50_000 in mean.index:
        spread = mean.spread.loc[50_000]
        found.append(Claim.between(f"{after}: spread of a perturbation", spread, 0.55, 0.75))
    if {0, 50_000} <= set(mean.index):
        learnt = Arms(tables["learning"], 50_000, 0, by="plastic_steps", label="before learning")
        found += [
            learnt.finding(Claim.at_least, f"{after}: last-letter accuracy", "last_letter", 0.84),
            learnt.finding(Claim.at_least, f"{after}: performance", "performance", 0.98),
        ]
    return found


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("abc", size=(9.6, 2.8))
    labels = {
        "performance": "Performance",
        "last_letter": "Last letter of occluded words",
        "spread": "Spread of a perturbation",
    }
    ticks = [0, 2_000, 10_000, 50_000, 200_000]
    for ax, (column, label) in zip(axes.values(), labels.items(), strict=True):
        ax.set_xscale("symlog", linthresh=2_000, linscale=0.4)
        ax.axhline(1, color=plots.GREY, linestyle=":", linewidth=0.8)
        plots.curves(ax, tables["learning"], "plastic_steps", column)
        ax.set(xlabel="Plastic steps", ylabel=label)
        ax.set_xticks(ticks, [f"{tick:,}" for tick in ticks], fontsize=7.5)
        ax.minorticks_off()
    return {"occluder": figure}
