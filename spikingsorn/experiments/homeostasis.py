"""Homeostasis keeps activity sparse and irregular (Lazar, Pipa and Triesch 2009).

One of six equally likely symbols is shown at each of 50,000 steps. The last 5,000 are analysed with plasticity
still on: in the full model, without intrinsic plasticity (IP), and without synaptic scaling.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import spikingsorn as ss
from spikingsorn import analysis, plots
from spikingsorn.experiments import Claim, Options, Tables

SETTINGS = {"plastic_steps": 45_000, "analysed_steps": 5_000}
FROZEN = {"Full": [], "No IP": ["ip"], "No scaling": ["scaling"]}
SHOWN_STEPS = 400


def conditions(options: Options) -> list[dict]:
    return [{"network": name} for name in FROZEN]


def measure(seed: int, options: Options, network: str) -> Tables:
    net = ss.Network(options.load_model("lazar2009", T_i_max=1.0), seed=seed, alphabet="abcdef")
    early = options["plastic_steps"]
    symbols = ss.stimuli.random_symbols("abcdef", steps=early + options["analysed_steps"], seed=seed)
    net.run(symbols[:early], record=[], freeze=FROZEN[network], progress=False)
    x = net.run(symbols[early:], freeze=FROZEN[network], progress=False)["E.x"]

    rates = analysis.firing_rates(x)
    statistics = {
        "rate": rates.mean(),
        "rate_sd": rates.std(),
        "silent_share": np.mean(rates < 0.01),
        "correlation": analysis.or_nan(analysis.mean_correlation, x),
        "entropy": analysis.or_nan(analysis.spike_source_entropy, x),
        "burst_share": analysis.burst_share(x),
        "cv": analysis.or_nan(analysis.interval_cv, x),
    }
    tables = {"statistics": pd.DataFrame([statistics])}
    if seed == options.seed:
        steps, units = np.nonzero(x[-SHOWN_STEPS:])
        tables["example_spikes"] = pd.DataFrame({"step": steps, "unit": units})
    return tables


def claims(tables: Tables) -> list[Claim]:
    mean = tables["statistics"].groupby("network").mean()
    full, no_ip, no_scaling = (mean.loc[name] for name in FROZEN)
    return [
        Claim.between("Full model: mean rate", full.rate, 0.095, 0.105),
        Claim.below("Full model: SD of the units' rates", full.rate_sd, 0.01),
        Claim.below("Full model: mean correlation", full.correlation, 0.03),
        Claim.above("Full model: spike-source entropy", full.entropy, 0.995),
        Claim.between("Full model: CV of the intervals", full.cv, 0.8, 1.0),
        Claim.above("No IP: SD of the units' rates", no_ip.rate_sd, 0.12),
        Claim.below("No IP: spike-source entropy", no_ip.entropy, 0.975),
        Claim.above("No scaling: mean correlation", no_scaling.correlation, 0.6),
        Claim.above("No scaling: share of burst steps", no_scaling.burst_share, 0.05),
    ]


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("abc;def", size=(9.6, 5.2))
    for letter, network, color in zip("abc", FROZEN, plots.COLORS, strict=False):
        spikes = tables["example_spikes"].query("network == @network")
        plots.spikes(axes[letter], spikes.step, spikes.unit, color, size=0.5).set(title=network, xlim=(0, SHOWN_STEPS))
    axes["b"].sharey(axes["a"])
    axes["c"].sharey(axes["a"])
    labels = {
        "rate_sd": "SD of the units' rates",
        "correlation": "Mean correlation",
        "cv": "CV of the intervals",
    }
    for letter, (column, label) in zip("def", labels.items(), strict=True):
        plots.dots(axes[letter], tables["statistics"], "network", column).set_ylabel(label)
    return {"homeostasis": figure}
