"""Neuronal avalanches in the five-rule SORN (Del Papa, Priesemann and Triesch 2017).

The network self-organizes on noise alone for two million steps, and is recorded for one million. An avalanche is a
run of steps in which more units are active than half the mean, rounded; its size is the activity above that level.
Power laws are fitted to durations from 6 to 60 (exponent α) and to sizes from 10 to 1,500 (τ), and γ is the log-log
slope of mean size against duration.

Each network is then frozen, with its noise left on. The controls start from random wiring, and have intrinsic
plasticity alone, no plasticity, or all rules under a hundred times the noise variance. Each control network
is checked singly: pooling networks that differ in mean activity raises γ, as the active ones have the long avalanches.

The exponents belong to the pool of all networks, since single networks differ widely, so they are claimed only for
ten or more. These are signatures of criticality and no proof: the critical relation γ = (α − 1) / (τ − 1) is missed.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import spikingsorn as ss
from spikingsorn import analysis, plots
from spikingsorn.experiments import Claim, Options, Tables
from spikingsorn.experiments.family.distributions import draw_tally, fit, tally
from spikingsorn.experiments.family.settings import check_lengths

SETTINGS = {"settling_steps": 2_000_000, "recorded_steps": 1_000_000, "control_steps": 200_000}
SHORT = {"recorded_steps": 300_000, "control_steps": 50_000}

DURATION_WINDOW, SIZE_WINDOW = (6, 60), (10, 1_500)
SMALLEST_POOL = 10
CONTROLS = ("IP only", "Static", "Strong noise")


def avalanches(net: Any, steps: int, active_rules: Any) -> tuple[np.ndarray, np.ndarray]:
    """Run with only `active_rules`; return the duration and size of each avalanche."""
    frozen = [rule for rule in net.model.rule_names if rule not in active_rules]
    run = net.run(steps=steps, freeze=frozen, progress=False)
    activity = np.bitwise_count(run.packed("E.x")).sum(axis=1)
    return analysis.find_avalanches(activity, round(activity.mean() / 2))


def measure(seed: int, options: Options) -> Tables:
    check_lengths(options)
    net = ss.Network(options.load_model("delpapa2017"), seed=seed)
    every_rule, brief = net.model.rule_names, options["control_steps"]
    found, controls = {}, {name: net.copy() for name in CONTROLS}
    controls["Strong noise"]["noise_variance"] = 100 * net["noise_variance"]

    net.run(steps=options["settling_steps"], record=[], progress=False)
    found["SORN"] = avalanches(net, options["recorded_steps"], every_rule)
    found["Frozen"] = avalanches(net, brief, ["noise"])
    for name, rules in zip(CONTROLS, (["noise", "ip"], ["noise"], every_rule), strict=True):
        avalanches(controls[name], brief, rules)  # the transient is discarded
        found[name] = avalanches(controls[name], brief, rules)

    by_duration, by_size = [], []
    for name, (durations, sizes) in found.items():
        mean_size = pd.Series(sizes).groupby(durations).mean().to_numpy()
        by_duration.append(tally(durations).assign(mean_size=mean_size, network=name))
        by_size.append(tally(sizes).assign(network=name))
    return {"durations": pd.concat(by_duration), "sizes": pd.concat(by_size)}


def summarize(tables: Tables) -> Tables:
    return {"pooled": _exponents(tables, ["network"]), "single": _exponents(tables, ["network", "seed"])}


def _exponents(tables: Tables, by: list[str]) -> pd.DataFrame:
    rows, all_sizes = [], dict(iter(tables["sizes"].groupby(by)))
    for key, durations in tables["durations"].groupby(by, sort=False):
        sizes = fit(all_sizes[key], SIZE_WINDOW)
        gamma = analysis.or_nan(
            analysis.size_exponent, durations.value, durations.mean_size, *DURATION_WINDOW, counts=durations.number
        )
        rows.append((*key, fit(durations, DURATION_WINDOW).exponent, sizes.exponent, gamma, sizes.llr))
    return pd.DataFrame(rows, columns=[*by, "alpha", "tau", "gamma", "llr"])


def claims(tables: Tables) -> list[Claim]:
    pooled = tables["pooled"].set_index("network").reindex(["SORN", "Frozen"])
    found = []
    if tables["single"].seed.nunique() >= SMALLEST_POOL:
        found += [
            Claim.between("SORN: duration exponent α", pooled.alpha["SORN"], 1.0, 1.8),
            Claim.between("SORN: size exponent τ", pooled.tau["SORN"], 1.0, 1.5),
            Claim.between("SORN: γ", pooled.gamma["SORN"], 1.2, 1.4),
            Claim.above("SORN: size likelihood over an exponential", pooled.llr["SORN"], 0.1),
            Claim.above("Frozen: γ", pooled.gamma["Frozen"], 1.15),
            Claim.above("Frozen: size likelihood over an exponential", pooled.llr["Frozen"], 0.1),
        ]
    for name in CONTROLS:
        single = tables["single"][tables["single"].network == name]
        found.append(Claim.below(f"{name}: γ, largest of any network", single.gamma.max(), 1.1))
        if name != "Strong noise":
            found.append(Claim.below(f"{name}: size likelihood, largest of any network", single.llr.max(), 0))
    return found


def notes(tables: Tables) -> list[str]:
    sorn, single = (tables[name].query("network == 'SORN'") for name in ("pooled", "single"))
    found = [
        f"Single networks give α from {single.alpha.min():.2f} to {single.alpha.max():.2f}, "
        f"and τ from {single.tau.min():.2f} to {single.tau.max():.2f}.",
        f"Criticality predicts γ = {((sorn.alpha - 1) / (sorn.tau - 1)).mean():.2f}; it is {sorn.gamma.mean():.2f}.",
    ]
    if len(single) < SMALLEST_POOL:
        found.append(f"Only the controls are checked: SORN's exponents need a pool of {SMALLEST_POOL} networks.")
    return found


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("abc", size=(9.6, 3.2))
    for color, pooled in zip(plots.COLORS, tables["pooled"].itertuples(), strict=False):
        name = pooled.network
        durations, sizes = (tables[key][tables[key].network == name] for key in ("durations", "sizes"))
        draw_tally(axes["a"], durations, DURATION_WINDOW if name == "SORN" else None, color=color, label=name)
        draw_tally(axes["b"], sizes, SIZE_WINDOW if name == "SORN" else None, color=color, label=name)
        totals = durations.assign(total=durations.mean_size * durations.number).groupby("value")[["total", "number"]]
        mean = (totals.sum().total / totals.sum().number).loc[: 2 * DURATION_WINDOW[1]]
        axes["c"].loglog(mean, color=color, linewidth=1, label=f"{name}, γ = {pooled.gamma:.2f}")
    axes["a"].set(xlabel="Duration (steps)", title="All networks pooled")
    axes["b"].set_xlabel("Size (spikes above the threshold)")
    axes["c"].set(xlabel="Duration (steps)", ylabel="Mean size")
    axes["c"].legend()
    return {"avalanches": figure}
