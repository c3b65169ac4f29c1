"""The counting task (Lazar, Pipa and Triesch 2009).

The words abb…bc and edd…df, each with n middle letters, follow one another at random. After 50,000 plastic steps
the network is frozen. A linear readout of the pseudo-state, which has not yet seen the step's input, learns on
5,000 steps to predict the word and the position in it, and is tested on 5,000 more. Performance is its accuracy
over the best possible, since a word's first letter is a coin toss. Letters are not scored, because repeating the
middle one would be enough.

The static reservoir is wired in the same way but never learns; its thresholds are tuned for this task. The
triesch-talk model is SORN with inhibition one step later, as the talk's equations have it.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator

import spikingsorn as ss
from spikingsorn import analysis, plots
from spikingsorn.experiments import Claim, Options, Tables

SETTINGS = {
    "size": [100, 200, 400, 800],
    "n": [2, 4, 6, 8, 10, 12, 14, 16, 20, 24, 28],
    "plastic_steps": 50_000,
    "readout_steps": 5_000,
}
SHORT = {"size": [200], "n": [4, 8, 14, 20]}

ALPHABET = "abcdef"
SETTLING_STEPS = 200
SOLVED = 0.95
# Each network's model, its parameters, and the rules that are frozen while it self-organizes.
NETWORKS: dict[str, tuple[str, dict, list[str]]] = {
    "SORN": ("lazar2009", {}, []),
    "static": ("lazar2009", {"T_e_max": 0.75, "T_i_max": 1.4}, ["stdp", "scaling", "ip"]),
    "triesch-talk": ("triesch-talk", {}, []),
    "IP only": ("lazar2009", {}, ["stdp", "scaling"]),
}


def counting_words(n: int, steps: int, seed: int) -> Any:
    """Return `steps` letters of the words abⁿc and edⁿf in random order."""
    return ss.stimuli.words({"a" + "b" * n + "c": 0.5, "e" + "d" * n + "f": 0.5}, steps=steps, seed=seed)


def frozen_states(net: Any, words: Any) -> np.ndarray:
    """Return the pseudo-states (steps × units) of `net` under `words`, with every rule frozen."""
    return net.run(words, record=["E.x_pseudo"], freeze=net.model.rule_names, progress=False)["E.x_pseudo"]


def self_organize(
    network: str, n: int, steps: int, seed: int, options: Options, **parameters: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Train one of `NETWORKS`; return `steps` frozen pseudo-states and the condition that arrives with each."""
    model, tuning, frozen = NETWORKS[network]
    net = ss.Network(options.load_model(model, **tuning, **parameters), seed=seed, alphabet=ALPHABET)
    plastic = options["plastic_steps"]
    words = counting_words(n, plastic + SETTLING_STEPS + steps, seed)
    if set(frozen) != set(net.model.rule_names):
        net.run(words[:plastic], record=[], freeze=frozen, progress=False)
    condition = words.word.astype(int) * (n + 2) + words.position
    return frozen_states(net, words[plastic:])[-steps:], condition[-steps:]


def performance(states: np.ndarray, condition: np.ndarray, n: int) -> float:
    """Fit a readout to the first half of the states; return its accuracy on the second over the best possible."""
    half = len(states) // 2
    predicted = analysis.classify(states[:half], condition[:half], states[half:])
    return float(np.mean(predicted == condition[half:]) / (1 - 0.5 / (n + 2)))


def conditions(options: Options) -> list[dict]:
    pairs = [(network, size) for size in options["size"] for network in ("SORN", "static")]
    pairs += [("triesch-talk", size) for size in options["size"] if size == 200]
    return [{"network": network, "size": size} for network, size in pairs]


def measure(seed: int, options: Options, network: str, size: int) -> Tables:
    steps = 2 * options["readout_steps"]
    scores = [performance(*self_organize(network, n, steps, seed, options, size=size), n) for n in options["n"]]
    return {"performance": pd.DataFrame({"n": options["n"], "performance": scores})}


def summarize(tables: Tables) -> Tables:
    mean = tables["performance"].groupby(["network", "size", "n"], sort=False).performance.mean().reset_index()
    mean["largest_n"] = mean.n.where(mean.performance >= SOLVED, 0)
    return {"capacity": mean.groupby(["network", "size"], sort=False).largest_n.max().reset_index()}


def claims(tables: Tables) -> list[Claim]:
    mean = tables["performance"].groupby(["size", "n", "network"]).performance.mean()
    found = []
    if (200, 8) in mean.index:
        found += [
            Claim.at_least("200 units, n = 8: SORN", mean[200, 8, "SORN"], 0.97),
            Claim.at_most("200 units, n = 8: static reservoir", mean[200, 8, "static"], 0.92),
        ]
    if (200, 14) in mean.index:
        lead = mean[200, 14] - mean[200, 14, "static"]
        found += [
            Claim.at_least("200 units, n = 14: SORN", mean[200, 14, "SORN"], 0.80),
            Claim.at_least("200 units, n = 14: SORN minus static", lead["SORN"], 0.12),
            Claim.above("200 units, n = 14: triesch-talk minus static", lead["triesch-talk"], 0),
        ]
    # The largest solved length means little unless every length was tried.
    if set(tables["performance"].n) >= set(SETTINGS["n"]):  # type: ignore[call-overload]
        largest = tables["capacity"].set_index(["size", "network"]).largest_n
        for size, bound in {100: 4, 200: 8, 400: 12, 800: 14}.items():
            if size in largest.index:
                sorn, static = largest[size, "SORN"], largest[size, "static"]
                found += [
                    Claim.at_least(f"{size} units: SORN's largest solved n", sorn, bound),
                    Claim.above(f"{size} units: largest solved n, SORN minus static", sorn - static, 0),
                ]
    return found


def figures(tables: Tables) -> dict[str, Figure]:
    scores = tables["performance"]
    sizes = list(scores["size"].unique())
    letters = "abcdefghijklmnopqrstuvwxyz"[: len(sizes) + (len(sizes) > 1)]
    layout = "abee;cdee" if len(sizes) == 4 else letters
    figure, axes = plots.panels(layout, size={1: (4.8, 3.4), 4: (9.6, 4.8)}.get(len(sizes)))
    for letter, size in zip(letters, sizes, strict=False):
        axes[letter].axhline(SOLVED, color=plots.GREY, linestyle=":", linewidth=0.8)
        plots.curves(axes[letter], scores[scores["size"] == size], "n", "performance", by="network")
        axes[letter].set(title=f"{size} units", xlabel="Middle letters, n", ylabel="Performance", ylim=(0, 1.08))
        axes[letter].xaxis.set_major_locator(MultipleLocator(4))
        axes[letter].legend(loc="lower left")
    if len(sizes) > 1:
        ax = axes[letters[-1]]
        plots.curves(ax, tables["capacity"], "size", "largest_n", by="network", capsize=0)
        ax.set(xlabel="Excitatory units", ylabel=f"Largest n with mean performance ≥ {SOLVED}", xticks=sizes)
        ax.set_ylim(bottom=-0.5)
        ax.locator_params(axis="y", integer=True)
    return {"counting": figure}
