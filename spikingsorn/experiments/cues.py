"""The protocol that `prior` and `inference` share: learn two words, then decide between them on a mixed cue."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes

import spikingsorn as ss
from spikingsorn import analysis, plots
from spikingsorn.experiments import Options, Tables
from spikingsorn.experiments.pools import pool_masks

SETTINGS = {"prior": [0.1, 0.25, 0.5, 0.75, 0.9], "plastic_steps": 50_000, "readout_steps": 17_000}
SETTLING_STEPS = 3_000
WORDS_PER_PROBE = 10
WEIGHT_RULES = ["stdp", "scaling"]


@dataclass(frozen=True)
class Task:
    """Two equally long `words` whose first letters are the cues, each followed by `gap` (least, most) blanks.

    The choice is read `decision` steps after the cue.
    """

    words: tuple[str, str]
    decision: int
    gap: tuple[int, int] = (0, 0)

    @property
    def alphabet(self) -> list[str]:
        return sorted(set("".join(self.words)))


@dataclass(frozen=True)
class Test:
    """One variant's test: its `states` (steps × units), each trial's onset and cue level, and the curves."""

    variant: str
    net: Any
    states: np.ndarray
    onsets: np.ndarray
    levels: np.ndarray
    curves: pd.DataFrame


def conditions(options: Options) -> list[dict]:
    return [{"prior": prior} for prior in options["prior"]]


def run_tests(task: Task, model: Any, prior: float, seed: int, options: Options) -> Iterator[Test]:
    """Train one network with P(A) = `prior`, and test it and its three controls on mixed cues."""
    plastic = options["plastic_steps"]
    odds = dict(zip(task.words, (prior, 1 - prior), strict=True))
    words = ss.stimuli.words(odds, steps=plastic + SETTLING_STEPS + options["readout_steps"], gap=task.gap, seed=seed)
    trained = ss.Network(model, seed=seed, alphabet=task.alphabet)
    untrained = trained.copy()
    trained.run(words[:plastic], record=[], progress=False)
    untrained.run(words[:plastic], record=[], freeze=WEIGHT_RULES, progress=False)

    variants = {
        "SORN": (trained, WEIGHT_RULES),
        "No STDP": (untrained, WEIGHT_RULES),
        "IP frozen": (trained, model.rule_names),
        "Probes": (trained, WEIGHT_RULES),
    }
    for variant, (start, frozen) in variants.items():
        net, rng = start.copy(), np.random.default_rng(seed)
        states = net.run(words[plastic:], freeze=frozen, progress=False)["E.x"][SETTLING_STEPS:]
        readouts = fit_readouts(task, states, np.array([*words.alphabet, ""])[words.symbols[-len(states) :]])

        n = len(net.pools[task.words[0][0]])
        repeats = options["probe_trials" if variant == "Probes" else "trials"]
        levels = rng.permutation(np.repeat(np.arange(n + 1), repeats))
        # Ordinary words between the probes keep the input's statistics close to those of training.
        every = WORDS_PER_PROBE if variant == "Probes" else 1
        stream = np.where(rng.random((len(levels), every)) < prior, n, 0)
        stream[:, -1] = levels
        drive, onsets = mixed_cues(task, net, stream.ravel(), rng)
        states, onsets = net.run(drive, freeze=frozen, progress=False)["E.x"], onsets[every - 1 :: every]

        curves = []
        for name, readout in readouts.items():
            a, b = readout(states[onsets + task.decision]).T
            curve = analysis.psychometric_curve(levels, a > b, n)
            curves.append(pd.DataFrame({"variant": variant, "readout": name, "k": range(n + 1), "chose_a": curve}))
        yield Test(variant, net, states, onsets, levels, pd.concat(curves))


def fit_readouts(task: Task, states: np.ndarray, letters: np.ndarray) -> dict[str, analysis.Readout]:
    """Fit two outputs, each to be 1 at the decision step of its own word and 0 at all other steps of the words.

    The balanced readout sees equally many of both words; the unbalanced one sees them all.
    """
    cues = [word[0] for word in task.words]
    positions = np.arange(max(len(task.words[0]), task.decision + 1))
    onsets = np.flatnonzero(np.isin(letters[: len(letters) - positions[-1]], cues))
    readouts = {}
    for name, kept in {"balanced": onsets[analysis.balanced(letters[onsets])], "unbalanced": onsets}.items():
        targets = (letters[kept, None, None] == cues) & (positions == task.decision)[:, None]
        rows = (kept[:, None] + positions).ravel()
        readouts[name] = analysis.fit_readout(states[rows], targets.reshape(-1, 2), ridge=1, bias=False)
    return readouts


def mixed_cues(task: Task, net: Any, levels: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return the drive (steps × units) of one trial per level, and the trials' onsets.

    Level k drives k random units of A's n, and n − k of B's. The word goes on as A's with probability k / n.
    """
    pool_a, pool_b = (net.pools[word[0]] for word in task.words)
    n, length = len(pool_a), len(task.words[0])
    durations = length + rng.integers(*task.gap, size=len(levels), endpoint=True)
    onsets = np.cumsum(durations) - durations
    driven = np.zeros((durations.sum(), len(net["E.x"])), dtype=bool)
    for pool, count in ((pool_a, levels), (pool_b, n - levels)):
        driven[onsets[:, None], pool] |= rng.permuted(np.arange(n) < count[:, None], axis=1)
    endings = np.array([pool_masks(net, word[1:]) for word in task.words])
    driven[onsets[:, None] + np.arange(1, length)] = endings[(rng.random(len(levels)) >= levels / n).astype(int)]
    return net.model.parameters["drive"] * driven, onsets


def summarize(tables: Tables) -> Tables:
    """Each network's prior slope and cue range, and the ideal observer fitted to the mean curves."""
    bias, fits = [], []
    for (variant, readout), choices in tables["choices"].groupby(["variant", "readout"], sort=False):
        for seed, own in choices.groupby("seed"):
            curves = own.pivot_table("chose_a", "prior", "k")
            slope = analysis.or_nan(analysis.prior_slope, curves.index, curves)
            bias.append((seed, variant, readout, slope, analysis.cue_range(curves)))
        curves = choices.pivot_table("chose_a", "prior", "k")
        fit = analysis.fit_ideal_observer(curves.index, curves)
        fits.append((variant, readout, fit.a, fit.b, fit.rms))
    return {
        "bias": pd.DataFrame(bias, columns=["seed", "variant", "readout", "slope", "cue_range"]),
        "observer": pd.DataFrame(fits, columns=["variant", "readout", "a", "b", "rms"]),
    }


def means(tables: Tables) -> pd.DataFrame:
    """Return slope, cue_range, a, b and rms, indexed by variant and readout."""
    keys = ["variant", "readout"]
    return tables["bias"].groupby(keys).mean().join(tables["observer"].set_index(keys))


def notes(tables: Tables) -> list[str]:
    slope = means(tables).slope.xs("balanced", level="readout")
    return [
        f"The prior slope is {slope['SORN']:.2f} with intrinsic plasticity running, {slope['IP frozen']:.2f} with "
        f"thresholds frozen, and {slope['Probes']:.2f} when mixed cues are rare probes."
    ]


def draw_curves(ax: Axes, tables: Tables, variant: str, observer: bool = False) -> Axes:
    """Draw a variant's balanced curves, one per prior; with `observer`, the lines are the fitted ideal observer."""
    choices = tables["choices"].query("variant == @variant and readout == 'balanced'")
    fit = means(tables).loc[variant, "balanced"]
    for prior, own in choices.groupby("prior"):
        look = {"color": colormaps["viridis"](0.95 * prior), "capsize": 0, "linestyle": "none" if observer else "-"}
        plots.curves(ax, own, "k", "chose_a", label=f"{prior:g}", elinewidth=0.5, markersize=3, **look)
        if observer:
            ax.plot(analysis.ideal_observer(prior, fit.a, fit.b, own.k.max()), color=look["color"])
    ax.set(xlabel="A units in the cue", ylabel="Share of A choices", ylim=(-0.03, 1.03), title=variant)
    if observer:
        ax.set_title(f"{variant} (dots) and ideal observer (lines)")
        ax.legend(title="P(A)", title_fontsize=7.5, reverse=True, loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def draw_bias(curves: Axes, balanced: Axes, unbalanced: Axes, tables: Tables) -> None:
    """Draw SORN's curves with the ideal observer, and each network's prior slope under both readouts."""
    draw_curves(curves, tables, "SORN", observer=True)
    unbalanced.sharey(balanced)
    for readout, ax in {"balanced": balanced, "unbalanced": unbalanced}.items():
        ax.axhline(0, color=plots.GREY, linestyle=":", linewidth=0.8)
        plots.dots(ax, tables["bias"][tables["bias"].readout == readout], "variant", "slope")
        ax.set(ylabel="Prior slope", title=f"{readout.capitalize()} readout")
