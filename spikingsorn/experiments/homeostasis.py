"""Homeostasis keeps activity sparse and irregular (Lazar, Pipa and Triesch 2009).

One of six equally likely symbols is shown at each of 50,000 steps. The last 5,000 are analysed with
plasticity still on: in the full model, without intrinsic plasticity (IP), and without synaptic
scaling.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import spikingsorn as ss
from spikingsorn import analysis, plots
from spikingsorn.experiments import Arms, Claim, Options, Tables

SETTINGS = {"plastic_steps": 45_000, "analysed_steps": 5_000}
REVISION = 2
FROZEN = {"Full": [], "No IP": ["ip"], "No scaling": ["scaling"]}
SHOWN_STEPS = 400


def conditions(options: Options) -> list[dict]:
    return [{"network": name} for name in FROZEN]


def measure(seed: int, options: Options, network: str) -> Tables:
    net = ss.Network(options.load_model("lazar2009", T_i_max=1.0), seed=seed, alphabet="abcdef")
    early, analysed = options["plastic_steps"], options["analysed_steps"]
    symbols = ss.stimuli.random_symbols("abcdef", steps=early + analysed, seed=seed)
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
        activity = x.mean(axis=1)
        start = _typical_start(activity)
        steps, units = np.nonzero(x[start : start + SHOWN_STEPS])
        tables["example_spikes"] = pd.DataFrame({"step": start + steps, "unit": units})
        tables["example_activity"] = pd.DataFrame({"step": np.arange(len(x)), "activity": activity})
    return tables


def _typical_start(activity: np.ndarray) -> int:
    """Return the start of the stretch whose mean activity is nearest to that of all the steps."""
    window = min(SHOWN_STEPS, len(activity))
    means = np.convolve(activity, np.ones(window) / window, "valid")
    return int(np.abs(means - activity.mean()).argmin())


def claims(tables: Tables) -> list[Claim]:
    full = tables["statistics"].groupby("network").mean().loc["Full"]
    no_ip = Arms(tables["statistics"], "No IP", "Full", label="the full model")
    no_scaling = Arms(tables["statistics"], "No scaling", "Full", label="the full model")
    return [
        Claim.between("Full model: mean rate", full.rate, 0.095, 0.105),
        Claim.below("Full model: SD of the units' rates", full.rate_sd, 0.01),
        Claim.below("Full model: mean correlation", full.correlation, 0.03),
        Claim.above("Full model: spike-source entropy", full.entropy, 0.995),
        Claim.between("Full model: CV of the intervals", full.cv, 0.8, 1.0),
        no_ip.finding(Claim.above, "No IP: SD of the units' rates", "rate_sd", 0.12),
        no_ip.finding(Claim.below, "No IP: spike-source entropy", "entropy", 0.975),
        no_scaling.finding(Claim.above, "No scaling: mean correlation", "correlation", 0.6),
        no_scaling.finding(Claim.above, "No scaling: share of burst steps", "burst_share", 0.05),
    ]


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("abc;def;ghi", size=(9.6, 6.6), height_ratios=[1, 2, 2])
    for top, middle, network, color in zip("abc", "def", FROZEN, plots.COLORS, strict=False):
        whole = tables["example_activity"].query("network == @network")
        start = _typical_start(whole.activity.to_numpy())
        axes[top].axvspan(start, start + SHOWN_STEPS, color="0.85")
        axes[top].plot(whole.step, whole.activity, color=color, linewidth=0.4)
        axes[top].set(title=network, xlabel="Step", ylabel="Share active", ylim=(0, 1.02))
        spikes = tables["example_spikes"].query("network == @network")
        plots.spikes(axes[middle], spikes.step, spikes.unit, color, size=0.5)
        axes[middle].set(title="The shaded stretch", xlim=(start, start + SHOWN_STEPS))
    axes["e"].sharey(axes["d"])
    axes["f"].sharey(axes["d"])
    labels = {
        "rate_sd": "SD of the units' rates",
        "correlation": "Mean correlation",
        "cv": "CV of the intervals",
    }
    for letter, (column, label) in zip("ghi", labels.items(), strict=True):
        plots.dots(axes[letter], tables["statistics"], "network", column).set_ylabel(label)
    return {"homeostasis": figure}
