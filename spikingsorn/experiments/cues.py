"""What the experiments on two words share.

A network and its controls decide on mixed cues, under several priors.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes

import spikingsorn as ss
from spikingsorn import analysis, plots
from spikingsorn.errors import InputError
from spikingsorn.experiments import Arms, DecisionTask, Options, Tables, Trials

SETTINGS = {"prior": [0.1, 0.25, 0.5, 0.75, 0.9], "plastic_steps": 50_000, "readout_steps": 17_000}
SETTLING_STEPS = 3_000
FILLERS = 9
VARIANTS = ["SORN", "No STDP", "IP frozen", "Probes"]  # in the order of the figures
WEIGHT_RULES = ["stdp", "scaling"]


@dataclass(frozen=True)
class Test:
    """One variant's network, its test's trials, and the curves of both readouts."""

    variant: str
    net: ss.Network
    trials: Trials
    curves: pd.DataFrame


def conditions(options: Options) -> list[dict]:
    if not all(0 < prior < 1 for prior in options["prior"]):
        raise InputError(f"the setting prior must lie between 0 and 1, not {options['prior']}")
    return [{"prior": prior} for prior in options["prior"]]


def run_tests(
    task: DecisionTask, model: ss.Model, prior: float, seed: int, options: Options
) -> Iterator[Test]:
    """Train one binary network with P(A) = `prior`; test it and three controls on mixed cues."""
    odds = (prior, 1 - prior)
    trained = ss.Network(model, seed=seed, alphabet=task.alphabet)
    untrained = trained.copy()
    task.train(trained, odds, options["plastic_steps"])
    task.train(untrained, odds, options["plastic_steps"], WEIGHT_RULES)

    mixtures = ss.stimuli.cue_mixtures(2, model.parameters["pool_size"])
    variants = {
        "SORN": (trained, WEIGHT_RULES),
        "No STDP": (untrained, WEIGHT_RULES),
        "IP frozen": (trained, list(model.rule_names)),
        "Probes": (trained, WEIGHT_RULES),
    }
    for variant, (start, frozen) in variants.items():
        net = start.copy()
        task.train(net, odds, SETTLING_STEPS, frozen)
        ordinary = task.observe(net, odds, options["readout_steps"], frozen)
        if variant == "Probes":
            trials = task.test(net, mixtures, options["probe_trials"], frozen, FILLERS, odds)
        else:
            trials = task.test(net, mixtures, options["trials"], frozen)
        curves = read_curves(task, ordinary, trials, mixtures)
        yield Test(variant, net, trials, curves.assign(variant=variant))


def read_curves(
    task: DecisionTask,
    ordinary: Trials,
    test: Trials,
    mixtures: np.ndarray,
    ridge: float = 1,
) -> pd.DataFrame:
    """Fit both readouts to the `ordinary` trials.

    Return their shares of A choices on each mixture of the `test`.
    """
    curves = []
    for name, balanced in {"balanced": True, "unbalanced": False}.items():
        choices = task.choose(task.fit_readout(ordinary, balanced, ridge), test)
        chose_a, _ = analysis.choice_shares(mixtures, test.mixtures, choices).T
        curves.append(pd.DataFrame({"readout": name, "k": mixtures[:, 0], "chose_a": chose_a}))
    return pd.concat(curves)


def summarize(tables: Tables) -> Tables:
    """Return each network's prior slope and cue range, and the mean curves' ideal observer."""
    bias, fits = [], []
    arms = tables["choices"].groupby(["variant", "readout"], sort=False)
    for (variant, readout), choices in arms:
        for seed, own in choices.groupby("seed"):
            curves = own.pivot_table("chose_a", "prior", "k")
            slope = analysis.or_nan(analysis.prior_slope, curves.index, curves)
            bias.append((seed, variant, readout, slope, analysis.cue_range(curves)))
        curves = choices.pivot_table("chose_a", "prior", "k")
        fit = analysis.fit_ideal_observer(curves.index, curves, curves.columns)
        fits.append((variant, readout, fit.a, fit.b, fit.rms))
    return {
        "bias": pd.DataFrame(bias, columns=["seed", "variant", "readout", "slope", "cue_range"]),
        "observer": pd.DataFrame(fits, columns=["variant", "readout", "a", "b", "rms"]),
    }


def means(tables: Tables) -> pd.DataFrame:
    """Return slope, cue_range, a, b and rms, indexed by variant and readout."""
    keys = ["variant", "readout"]
    return tables["bias"].groupby(keys).mean().join(tables["observer"].set_index(keys))


def against_no_stdp(tables: Tables) -> Arms:
    """Return the balanced readout's slopes and cue ranges, with and without STDP."""
    return Arms(tables["bias"].query("readout == 'balanced'"), "SORN", "No STDP", by="variant")


def notes(tables: Tables) -> list[str]:
    slope = means(tables).slope.xs("balanced", level="readout")
    return [
        f"The prior slope is {slope['SORN']:.2f} with intrinsic plasticity running, "
        f"{slope['IP frozen']:.2f} with thresholds frozen, "
        f"and {slope['Probes']:.2f} when mixed cues are rare probes."
    ]


def draw_curves(ax: Axes, tables: Tables, variant: str, observer: bool = False) -> Axes:
    """Draw a variant's balanced curves, one per prior, and with `observer` the ideal ones too."""
    choices = tables["choices"].query("variant == @variant and readout == 'balanced'")
    fit = means(tables).loc[variant, "balanced"]
    priors = sorted(choices.prior.unique())
    shades = colormaps["viridis"](np.linspace(0, 0.85, len(priors)))
    for prior, color, marker in zip(priors, shades, cycle("ovs^D"), strict=False):
        curve = choices[choices.prior == prior].groupby("k").chose_a.mean()
        ax.plot(curve, marker=marker, color=color, markersize=3.5, linewidth=1, label=f"{prior:g}")
        if observer:
            ideal = analysis.ideal_observer(prior, fit.a, fit.b, curve.index.max())
            ax.plot(ideal, color=color, linewidth=5, alpha=0.22, zorder=1)
    ax.set(xlabel="A units in the cue", ylabel="Share of A choices", ylim=(-0.03, 1.03))
    ax.set_title(variant)
    if observer:
        ax.set_title(f"{variant}, and the ideal observer (pale)")
        ax.legend(
            title="P(A)",
            title_fontsize=7.5,
            reverse=True,
            loc="center left",
            bbox_to_anchor=(1, 0.5),
        )
    return ax


def draw_bias(curves: Axes, balanced: Axes, unbalanced: Axes, tables: Tables) -> None:
    """Draw SORN's curves with the ideal observer, and the prior slopes under both readouts."""
    draw_curves(curves, tables, "SORN", observer=True)
    unbalanced.sharey(balanced)
    for readout, ax in {"balanced": balanced, "unbalanced": unbalanced}.items():
        ax.axhline(0, color=plots.GREY, linestyle=":", linewidth=0.8)
        slopes = tables["bias"][tables["bias"].readout == readout]
        slopes = slopes.sort_values("variant", key=lambda names: names.map(VARIANTS.index))
        plots.dots(ax, slopes, "variant", "slope")
        ax.set(ylabel="Prior slope", title=f"{readout.capitalize()} readout")
