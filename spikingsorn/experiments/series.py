"""SORN beside an echo-state network of equal size, on two analogue series.

The targets are the NARMA-10 function of a random input, and the Mackey-Glass series ten steps
ahead. Each network has 200 units. SORN self-organizes for 50,000 steps on the training part, and is
frozen. A ridge readout learns on 5,000 steps and is tested on 2,000 more. The error is the root
mean square over the target's standard deviation, so always guessing the mean gives 1.

SORN gets the series as the strength of one pool's drive, or in a population code. Its states are
read as they are, or together with two smoothed copies. Smoothing is a memory of its own, so the
last control is the same smoothed population code with no network at all.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from spikingsorn import analysis, plots, reservoir
from spikingsorn.experiments import Arms, Claim, Options, Tables
from spikingsorn.experiments.cues import WEIGHT_RULES
from spikingsorn.reservoir.sorn import smoothed

SETTINGS = {"size": 200, "plastic_steps": 50_000, "training_steps": 5_000, "test_steps": 2_000}
SHORT = {"networks": 5}
SETTLING_STEPS = 200
HORIZON = 10
SMOOTHING = (0, 3, 10)
# Analogue states have information in their small differences, and binary ones do not.
RIDGE, ANALOGUE_RIDGE = 1e-2, 1e-8


def conditions(options: Options) -> list[dict]:
    return [{"series": "NARMA-10"}, {"series": "Mackey-Glass"}]


def measure(seed: int, options: Options, series: str) -> Tables:
    split, size = SETTLING_STEPS + options["training_steps"], options["size"]
    if series == "NARMA-10":
        inputs, target = reservoir.narma10(split + options["test_steps"], seed)
    else:
        values = reservoir.mackey_glass(split + options["test_steps"] + HORIZON, seed)
        inputs, target = values[:-HORIZON], values[HORIZON:, 0]

    def sorn(**settings: object) -> reservoir.SORN:
        model = options.load_model("lazar2009", size=size, pool_size=max(1, size // 40))
        untrained = reservoir.SORN(model, plastic_steps=options["plastic_steps"], random_state=seed)
        return untrained.set_params(**settings).fit(inputs[:split])

    coded = sorn()
    code = reservoir.PopulationCode().fit(inputs[:split]).transform(inputs)
    features = {
        "One pool": sorn(code="passthrough").transform(inputs),
        "Population code": coded.transform(inputs),
        "Smoothed": coded.set_params(smoothing=SMOOTHING).transform(inputs),
        "Smoothed, no STDP": sorn(smoothing=SMOOTHING, freeze=WEIGHT_RULES).transform(inputs),
        "Smoothed, no network": np.hstack([smoothed(code, tau) for tau in SMOOTHING]),
        "Echo state": reservoir.EchoStateNetwork(size, random_state=seed).fit_transform(inputs),
    }
    errors, training = [], slice(SETTLING_STEPS, split)
    for network, states in features.items():
        ridge = ANALOGUE_RIDGE if network in ("Echo state", "Smoothed, no network") else RIDGE
        readout = analysis.fit_readout(states[training], target[training, None], ridge=ridge)
        predicted, true = readout(states[split:]).ravel(), target[split:]
        errors.append((network, np.sqrt(np.mean((predicted - true) ** 2)) / true.std()))
    return {"errors": pd.DataFrame(errors, columns=["network", "nrmse"])}


def claims(tables: Tables) -> list[Claim]:
    found = []
    for series, errors in tables["errors"].groupby("series", sort=False):
        learnt = Arms(errors, "Smoothed", "Smoothed, no STDP", label="No STDP")
        analogue = Arms(errors, "Smoothed", "Echo state")
        found += [
            learnt.finding(Claim.below, f"{series}: SORN's error, coded and smoothed", "nrmse", 1),
            analogue.lead(f"{series}: that error minus the echo state's", "nrmse"),
        ]
    return found


def notes(tables: Tables) -> list[str]:
    means = tables["errors"].pivot_table("nrmse", "network", "series", sort=False).reset_index()
    return means.to_string(index=False, float_format="{:.3f}".format).splitlines()


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("ab", size=(11, 3.2), sharey=True)
    by_series = tables["errors"].groupby("series", sort=False)
    for ax, (series, errors) in zip(axes.values(), by_series, strict=True):
        ax.axhline(1, color=plots.GREY, linestyle=":", linewidth=0.8)
        wrapped = errors.network.str.replace(" ", "\n", n=1)
        plots.dots(ax, errors.assign(network=wrapped), "network", "nrmse")
        ax.set(title=series, ylabel="Error (NRMSE)", ylim=(0, 1.1))
    return {"series": figure}
