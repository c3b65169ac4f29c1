"""The counting task (Lazar, Pipa and Triesch 2009).

The words abb…bc and edd…df, each with n middle letters, follow one another at random. After 50,000
plastic steps the network is frozen. A linear readout of the pseudo-state, which has not yet seen
the step's input, learns on 5,000 steps to predict the word and the position in it, and is tested on
5,000 more. Performance is its accuracy over the best possible, since a word's first letter is a
coin toss. Letters are not scored, because repeating the middle one would be enough.

The static reservoir is wired in the same way but never learns; its thresholds are tuned for this
task. The triesch-talk model is SORN with inhibition one step later, as the talk's equations have
it, and has a static reservoir of its own, with that timing and tuned for it. The echo-state
network, from which the talk sets out, has as many units, but analogue ones. It gets each letter as
a one-hot input, and its state predicts the next step.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator

import spikingsorn as ss
from spikingsorn import analysis, plots
from spikingsorn.experiments import Arms, Claim, Options, Tables
from spikingsorn.stimuli import Stimulus

LENGTHS = [2, 4, 6, 8, 10, 12, 14, 16, 20, 24, 28]
SETTINGS = {
    "size": [100, 200, 400, 800],
    "n": LENGTHS,
    "plastic_steps": 50_000,
    "readout_steps": 5_000,
}
SHORT = {"size": [200], "n": [4, 8, 14, 20]}
REVISION = 2

ALPHABET = "abcdef"
SETTLING_STEPS = 200
SOLVED = 0.95
# Each network's model, its parameters, and the rules that are frozen while it self-organizes.
NETWORKS: dict[str, tuple[str, dict, list[str]]] = {
    "SORN": ("lazar2009", {}, []),
    "static": ("lazar2009", {"T_e_max": 0.75, "T_i_max": 1.4}, ["stdp", "scaling", "ip"]),
    "triesch-talk": ("triesch-talk", {}, []),
    "static, delayed": ("triesch-talk", {"T_e_max": 1, "T_i_max": 2}, ["stdp", "scaling", "ip"]),
    "IP only": ("lazar2009", {}, ["stdp", "scaling"]),
}
WITHOUT_MODEL = [{"network": "echo state", "size": 200}]


def counting_words(n: int, steps: int, seed: int) -> Stimulus:
    """Return `steps` letters of the words abⁿc and edⁿf in random order."""
    odds = {"a" + "b" * n + "c": 0.5, "e" + "d" * n + "f": 0.5}
    return ss.stimuli.words(odds, steps=steps, seed=seed)


def word_and_position(words: Stimulus, n: int) -> np.ndarray:
    """Return each step's condition: one number for its word and its position in it."""
    return words.word * (n + 2) + words.position


def frozen_states(net: ss.Network, words: Stimulus) -> np.ndarray:
    """Return the pseudo-states (steps × units) of `net` under `words`, with every rule frozen."""
    run = net.run(words, record=["E.x_pseudo"], freeze=net.model.rule_names, progress=False)
    return run["E.x_pseudo"]


def self_organize(
    network: str, n: int, steps: int, seed: int, options: Options, **parameters: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Train one of `NETWORKS`.

    Return `steps` frozen pseudo-states, and the condition that arrives with each.
    """
    name, tuning, frozen = NETWORKS[network]
    model = options.load_model(name, **tuning, **parameters)
    net = ss.Network(model, seed=seed, alphabet=ALPHABET)
    plastic = options["plastic_steps"]
    words = counting_words(n, plastic + SETTLING_STEPS + steps, seed)
    if set(frozen) != set(net.model.rule_names):
        net.run(words[:plastic], record=[], freeze=frozen, progress=False)
    condition = word_and_position(words, n)
    return frozen_states(net, words[plastic:])[-steps:], condition[-steps:]


def echo_states(n: int, steps: int, seed: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `steps` states of an echo-state network, and the condition that arrives after each."""
    words = counting_words(n, SETTLING_STEPS + steps + 1, seed)
    reservoir = ss.reservoir.EchoStateNetwork(
        size, spectral_radius=0.95, input_scaling=0.1, random_state=seed
    )
    states = reservoir.fit_transform(np.eye(len(ALPHABET))[words.symbols[:-1]])
    condition = word_and_position(words, n)
    return states[-steps:], condition[-steps:]


def performance(states: np.ndarray, condition: np.ndarray, n: int) -> float:
    """Return a readout's accuracy over the best possible.

    It is fitted to the first half of the states, and tested on the second.
    """
    half = len(states) // 2
    predicted = analysis.classify(states[:half], condition[:half], states[half:])
    return float(np.mean(predicted == condition[half:]) / (1 - 0.5 / (n + 2)))


def conditions(options: Options) -> list[dict]:
    pairs = [(network, size) for size in options["size"] for network in ("SORN", "static")]
    if 200 in options["size"]:
        pairs += [(network, 200) for network in ("triesch-talk", "static, delayed", "echo state")]
    return [{"network": network, "size": size} for network, size in pairs]


def measure(seed: int, options: Options, network: str, size: int) -> Tables:
    steps = 2 * options["readout_steps"]
    scores = []
    for n in options["n"]:
        if network == "echo state":
            states, condition = echo_states(n, steps, seed, size)
        else:
            states, condition = self_organize(network, n, steps, seed, options, size=size)
        scores.append(performance(states, condition, n))
    return {"performance": pd.DataFrame({"n": options["n"], "performance": scores})}


def summarize(tables: Tables) -> Tables:
    scores = tables["performance"].groupby(["network", "size", "n"], sort=False).performance
    mean = scores.mean().reset_index()
    mean["largest_n"] = mean.n.where(mean.performance >= SOLVED, 0)
    return {"capacity": mean.groupby(["network", "size"], sort=False).largest_n.max().reset_index()}


def claims(tables: Tables) -> list[Claim]:
    scores, found = tables["performance"], []
    short, long = (scores[(scores["size"] == 200) & (scores.n == n)] for n in (8, 14))
    if len(short):
        sorn = Arms(short, "SORN", "static")
        static = sorn.values("static", "performance").mean()
        found += [
            sorn.finding(Claim.at_least, "200 units, n = 8: SORN", "performance", 0.97),
            Claim.at_most("200 units, n = 8: static reservoir", static, 0.92),
        ]
    if len(long):
        sorn = Arms(long, "SORN", "static")
        talk_lead = Arms(long, "triesch-talk", "static, delayed").effect("performance")
        analogue = Arms(long, "SORN", "echo state")
        over_echo = analogue.lead("200 units, n = 14: SORN minus echo state", "performance")
        found += [
            sorn.finding(Claim.at_least, "200 units, n = 14: SORN", "performance", 0.80),
            sorn.lead("200 units, n = 14: SORN minus static", "performance", at_least=0.12),
            # No finding: on some seeds an untrained triesch-talk beats this control too.
            Claim.above("200 units, n = 14: triesch-talk minus static", talk_lead.value, 0),
            over_echo.not_reproduced(
                "SORN beats static reservoirs of threshold units; analogue units hold more."
            ),
        ]
    # The largest solved length means little unless every length was tried.
    if set(scores.n) >= set(LENGTHS):
        largest = tables["capacity"].set_index(["size", "network"]).largest_n
        for size, bound in {100: 4, 200: 8, 400: 12, 800: 14}.items():
            if size in largest.index:
                lead = _lead_in_length(scores[scores["size"] == size])
                n, units = largest[size, "SORN"], f"{size} units"
                solved = Claim.at_least(f"{units}: SORN's largest solved n", n, bound)
                found += [
                    solved.against("static", lead),
                    Claim.lead(f"{units}: largest solved n, SORN minus static", "static", lead),
                ]
    return found


def _lead_in_length(scores: pd.DataFrame) -> analysis.Effect:
    sorn, static = (
        scores[scores.network == network].pivot_table("performance", "seed", "n")
        for network in ("SORN", "static")
    )

    def largest_solved(curves: pd.DataFrame, weights: np.ndarray) -> int:
        solved = np.average(curves, axis=0, weights=weights) >= SOLVED
        return np.max(curves.columns[solved].to_numpy(), initial=0)

    def lead(weights: np.ndarray) -> int:
        return largest_solved(sorn, weights) - largest_solved(static, weights)

    return analysis.pooled_effect(lead, len(sorn))


def figures(tables: Tables) -> dict[str, Figure]:
    scores = tables["performance"]
    sizes = list(scores["size"].unique())
    letters = "abcdefghijklmnopqrstuvwxyz"[: len(sizes) + (len(sizes) > 1)]
    layout = "abee;cdee" if len(sizes) == 4 else letters
    figure, axes = plots.panels(layout, size={1: (5.6, 3.6), 4: (9.6, 4.8)}.get(len(sizes)))
    by_size = [axes[letter] for letter in letters[: len(sizes)]]
    for ax, size in zip(by_size, sizes, strict=True):
        ax.axhline(SOLVED, color=plots.GREY, linestyle=":", linewidth=0.8)
        plots.curves(ax, scores[scores["size"] == size], "n", "performance", by="network")
        ax.set(xlabel="Middle letters, n", ylabel="Performance", ylim=(0, 1.08))
        ax.set_title(f"{size} units")
        ax.xaxis.set_major_locator(MultipleLocator(4))
        ax.legend().remove()
    fullest = max(by_size, key=lambda ax: len(ax.containers))
    handles, labels = fullest.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=5, columnspacing=1)
    if len(sizes) > 1:
        ax = axes[letters[-1]]
        plots.curves(ax, tables["capacity"], "size", "largest_n", by="network", capsize=0)
        ax.legend().remove()
        ax.set(
            xlabel="Excitatory units",
            ylabel=f"Largest n with mean performance ≥ {SOLVED}",
            xticks=sizes,
        )
        ax.set_ylim(bottom=-0.5)
        ax.locator_params(axis="y", integer=True)
    return {"counting": figure}
