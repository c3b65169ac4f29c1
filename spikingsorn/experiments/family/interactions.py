"""How the mechanisms interact: one binary SORN with all of them, and each left out in turn.

The network is the original SORN with weak noise, inhibitory STDP and scaling, growth and pruning,
short-term plasticity, adaptation, and a tenth of its units joining between steps 10,000 and 20,000.
Reward-gated STDP is the one rule that does not apply, since nothing here gives a reward. Without
short-term plasticity a synapse always transmits as it does at rest, and without neurogenesis all
units are there from the start.

It sees the counting task's words with n = 8 for 50,000 steps. Rate and correlation come from the
last 10,000 of them. The rules that learn are then frozen, while noise, adaptation and short-term
plasticity go on, and performance is measured as in the counting experiment. No publication has this
model: the parameters of the added rules were set once, to be mild, and were not tuned.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import spikingsorn as ss
from spikingsorn import analysis, plots
from spikingsorn.experiments import Arms, Claim, Options, Tables, counting
from spikingsorn.experiments.family.settings import check_lengths

ADDED = {
    "U": 0.8,
    "tau_facilitation": "5 ms",
    "tau_depression": "2 ms",
    "b_adaptation": 0.02,
    "dormant_fraction": 0.1,
}
SETTINGS = {
    "n": 8,
    "plastic_steps": 50_000,
    "analysed_steps": 10_000,
    "readout_steps": 5_000,
    **ADDED,
}
SHORT = {"networks": 2}

# These turn the five-rule SORN's circuit and learning rates into the original SORN's.
ORIGINAL = {
    "ee_probability": None,
    "ie_probability": None,
    "inhibition": "same-step",
    "T_e_max": 0.5,
    "eta_ip": 0.001,
    "eta_stdp": 0.001,
}
NOISE_VARIANCE = 0.001
LEFT_OUT = {
    "nothing": "",
    "STDP": "stdp",
    "scaling": "scaling",
    "intrinsic plasticity": "ip",
    "inhibitory STDP": "inhibitory_stdp",
    "inhibitory scaling": "inhibitory_scaling",
    "growth": "growth",
    "pruning": "pruning",
    "neurogenesis": "neurogenesis",
    "short-term plasticity": "short_term",
    "adaptation": "adaptation",
    "noise": "noise",
}
FAST_RULES = {"noise", "adaptation", "short_term"}
MEASURES = {
    "rate": "Firing rate",
    "rate_sd": "SD of units' rates",
    "correlation": "Mean correlation",
    "connection_fraction": "Connection fraction",
    "incoming": "Summed input weight",
    "strongest_share": "Weight in the top fifth",
    "performance": "Counting performance",
}


def conditions(options: Options) -> list[dict]:
    return [{"left_out": name} for name in LEFT_OUT]


def measure(seed: int, options: Options, left_out: str) -> Tables:
    check_lengths(options)
    model = options.load_model("zheng2013", **ORIGINAL, noise_variance=NOISE_VARIANCE)
    model = model.with_rules(
        ss.rules.short_term(), ss.rules.adaptation(binary=True), ss.rules.neurogenesis()
    )
    model = model.with_parameters(**{name: options[name] for name in ADDED})
    # Freezing a rule leaves it out, and lets all conditions share one compiled model.
    absent = {LEFT_OUT[left_out]} - {""}
    if left_out == "neurogenesis":
        model = model.with_parameters(dormant_fraction=0)
    net = ss.Network(model, seed=seed, alphabet=counting.ALPHABET)

    n, plastic, tested = options["n"], options["plastic_steps"], 2 * options["readout_steps"]
    words = counting.counting_words(n, plastic + counting.SETTLING_STEPS + tested, seed)
    learning = net.run(words[:plastic], freeze=absent, progress=False)
    activity = learning["E.x"][-options["analysed_steps"] :]
    frozen = absent | (set(model.rule_names) - FAST_RULES)
    test = net.run(words[plastic:], record="E.x_pseudo", freeze=frozen, progress=False)
    states = test["E.x_pseudo"]

    rates, weights = analysis.firing_rates(activity), net.weights("E_to_E")
    condition = counting.word_and_position(words, n)
    statistics = {
        "rate": rates.mean(),
        "rate_sd": rates.std(),
        "correlation": analysis.or_nan(analysis.mean_correlation, activity),
        "connection_fraction": analysis.connection_fraction(weights),
        "incoming": weights.sum() / len(rates),
        "strongest_share": analysis.or_nan(analysis.strongest_share, weights),
        "performance": counting.performance(states[-tested:], condition[-tested:], n),
        "target_rate": model.parameters["target_rate"],
    }
    return {"statistics": pd.DataFrame([statistics])}


def summarize(tables: Tables) -> Tables:
    means = tables["statistics"].groupby("left_out", sort=False)[list(MEASURES)].mean()
    return {"means": means.reset_index()}


def claims(tables: Tables) -> list[Claim]:
    mean = tables["statistics"].groupby("left_out").mean()
    full = mean.loc["nothing"]
    no_ip = Arms(tables["statistics"], "intrinsic plasticity", "nothing", by="left_out")
    ratio = mean.rate_sd["intrinsic plasticity"] / full.rate_sd
    spread = Claim.above("SD of rates: without IP over all rules", ratio, 2)
    stdp = Arms(tables["statistics"], "nothing", "STDP", by="left_out", label="No STDP")
    return [
        Claim.between("All rules: rate over its target", full.rate / full.target_rate, 0.9, 1.1),
        spread.against("all rules", no_ip.effect("rate_sd")),
        stdp.lead("Performance: all rules minus no STDP", "performance"),
    ]


def notes(tables: Tables) -> list[str]:
    return tables["means"].to_string(index=False, float_format="{:.3f}".format).splitlines()


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("abcdefg", size=(13, 3.8), sharey=True)
    statistics = tables["statistics"]
    place = statistics.left_out.map(list(LEFT_OUT).index)
    for ax, (column, label) in zip(axes.values(), MEASURES.items(), strict=True):
        mean = statistics[column].groupby(place).mean()
        ax.axvline(mean.loc[0], color=plots.GREY, linestyle=":", linewidth=0.8)
        ax.plot(statistics[column], place, ".", color=plots.COLORS[0], alpha=0.4, markeredgewidth=0)
        ax.plot(mean, mean.index, "|", color="black", markersize=10, markeredgewidth=1.5)
        ax.set_xlabel(label)
    axes["a"].set_yticks(np.arange(len(LEFT_OUT)), list(LEFT_OUT))
    axes["a"].set(ylabel="Left out", ylim=(len(LEFT_OUT) - 0.5, -0.5))
    return {"interactions": figure}
