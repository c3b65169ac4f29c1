"""Does the spiking SORN replay what it has learnt? No publication predicts the answer.

Miner and Triesch's network of 400 excitatory neurons grows for 100 s. It then hears the words ABCD and EFGH, the
first twice as often, for 200 s. A letter is 20 ms of Poisson input to its own 20 neurons, and 160 to 280 ms of
silence follow each word. Its wiring and weights are then frozen, while intrinsic and short-term plasticity go on: it
hears the words for 60 s more, and then nothing. After 60 s in which the thresholds settle, 100 s of spontaneous
activity are recorded. The control is the same grown network, frozen before it hears any word.

Spikes are cut into bins of one letter's length, and analysed as in the experiment `spontaneous`: each spontaneous
bin gets the letter of the nearest evoked one. Two more sensitive measures use the letters' pools: the mean weight
from a pool to the next and the previous in its word, and the correlation of a pool's spontaneous spike count with
theirs one bin later. A readout names the word from the spikes during it, in all neurons or in those without input.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import spikingsorn as ss
from spikingsorn import analysis, plots
from spikingsorn.experiments import Claim, Options, Tables
from spikingsorn.experiments.family.settings import check_lengths
from spikingsorn.experiments.family.spiking import mean_rate, run_for
from spikingsorn.experiments.spontaneous import LETTERS, WORDS

SETTINGS = {
    "probability": 0.67,
    "growth_seconds": 100,
    "training_seconds": 200,
    "evoked_seconds": 60,
    "settling_seconds": 60,
    "spontaneous_seconds": 100,
    "input_rate": "1000 Hz",
}
SHORT = {"networks": 1}

LETTER = 0.02  # s
GAP = (8, 14)  # letters
WEIGHT_RULES = ["stdp", "scaling", "pruning", "growth"]
EARLIER, LATER = np.array([[LETTERS.index(letter) for letter in pair] for word in WORDS for pair in pairwise(word)]).T


def measure(seed: int, options: Options) -> Tables:
    check_lengths(options, evoked_seconds=5)
    model = options.load_model("miner2016").with_rules(ss.rules.poisson_input())
    grown = ss.Network(model.with_parameters(input_rate=options["input_rate"]), seed=seed, alphabet=LETTERS)
    run_for(grown, options["growth_seconds"])
    training, total = (round(s / LETTER) for s in np.cumsum([options["training_seconds"], options["evoked_seconds"]]))
    odds = dict(zip(WORDS, (options["probability"], 1 - options["probability"]), strict=True))
    words, hold = ss.stimuli.words(odds, steps=total, seed=seed, gap=GAP), round(LETTER / grown.dt)
    pools = np.array([np.isin(np.arange(len(grown["E.V"])), grown.pools[letter]) for letter in LETTERS])

    statistics, pairs = [], []
    for network in ("SORN", "No STDP"):
        net = grown.copy()
        frozen = [] if network == "SORN" else WEIGHT_RULES
        run_for(net, options["training_seconds"], words[:training].hold(hold), freeze=frozen)
        evoked, evoked_rate = _binned(net, options["evoked_seconds"], words[training:].hold(hold))
        run_for(net, options["settling_seconds"], freeze=WEIGHT_RULES)
        rest, rest_rate = _binned(net, options["spontaneous_seconds"])

        counts = rest @ pools.T.astype(float)
        lagged = np.corrcoef(counts[1:].T, counts[:-1].T)[: len(pools), len(pools) :]  # later pool × earlier pool
        weights = 1e3 * analysis.group_weights(net.weights("E_to_E"), pools)
        statistics.append(
            {"network": network, "evoked_rate": evoked_rate, "spontaneous_rate": rest_rate}
            | {"target_rate": net["target_rate"], "decoding": _decoding(evoked, words[training:])}
            | {"undriven_decoding": _decoding(evoked[:, ~pools.any(axis=0)], words[training:])}
            | _replay(rest, evoked, words[training:].symbols, seed)
            | {"forward_weight": weights[LATER, EARLIER].mean(), "backward_weight": weights[EARLIER, LATER].mean()}
            | {"forward_lagged": lagged[LATER, EARLIER].mean(), "backward_lagged": lagged[EARLIER, LATER].mean()}
        )
        for (target, source), weight in np.ndenumerate(weights):
            pairs.append((network, LETTERS[source], LETTERS[target], weight, lagged[target, source]))
    return {
        "statistics": pd.DataFrame(statistics),
        "pools": pd.DataFrame(pairs, columns=["network", "source", "target", "weight", "lagged"]),
    }


def _binned(net: Any, seconds: int, stimulus: Any = None) -> tuple[np.ndarray, float]:
    """Run with frozen weights; return the raster (letter-long bins × neurons) and the rate."""
    start, size = net.step_count * net.dt, len(net["E.V"])
    times, units = run_for(net, seconds, stimulus, "E.spikes", WEIGHT_RULES).spike_times()
    raster = analysis.bin_spikes(times - start, units, LETTER, size=size, stop=seconds)
    return raster, mean_rate(times, size, seconds)


def _decoding(evoked: np.ndarray, words: Any) -> float:
    """Fit a readout to the first half of the words; return its accuracy on the rest, averaged over the two words."""
    onsets = np.flatnonzero(words.position[: -len(WORDS[0])] == 0)
    counts, word, half = analysis.trial_counts(evoked, onsets, 0, len(WORDS[0])), words.word[onsets], len(onsets) // 2
    kept = analysis.balanced(word[:half])
    right = analysis.classify(counts[kept], word[kept], counts[half:], ridge=1) == word[half:]
    return pd.Series(right).groupby(word[half:]).mean().mean()


def _replay(rest: np.ndarray, evoked: np.ndarray, symbols: np.ndarray, seed: int) -> dict[str, float]:
    match = analysis.match_states(rest, evoked[symbols >= 0], np.array(list(LETTERS))[symbols[symbols >= 0]], seed)
    return {
        "distance_ratio": match.distance_ratio,
        "letter_share": np.isin(match.labels, list(WORDS[0])).mean(),
        "coverage": sum(len(word) * analysis.count_word(match.labels, word) for word in WORDS) / len(match.labels),
        "forward": analysis.or_nan(analysis.transition_probability, match.labels, WORDS),
        "backward": analysis.or_nan(analysis.transition_probability, match.labels, [word[::-1] for word in WORDS]),
    }


def claims(tables: Tables) -> list[Claim]:
    found = []
    for network, mean in tables["statistics"].groupby("network", sort=False).mean().iterrows():
        evoked, rest = mean.evoked_rate / mean.target_rate, mean.spontaneous_rate / mean.target_rate
        found += [
            Claim.between(f"{network}: evoked rate over its target", evoked, 0.95, 1.05),
            Claim.between(f"{network}: spontaneous rate over its target", rest, 0.95, 1.05),
            Claim.at_least(f"{network}: words decoded from evoked activity", mean.decoding, 0.9),
        ]
    return found


def notes(tables: Tables) -> list[str]:
    found = []
    for network, mean in tables["statistics"].groupby("network", sort=False).mean().iterrows():
        found += [
            f"{network}: distance ratio {mean.distance_ratio:.3f}; whole words cover {mean.coverage:.1%}; "
            f"words are decoded from undriven neurons at {mean.undriven_decoding:.2f}.",
            f"{network}, forward and backward: transitions {mean.forward:.3f} and {mean.backward:.3f}; weights "
            f"{mean.forward_weight:.2f} and {mean.backward_weight:.2f} mV; lagged correlations "
            f"{mean.forward_lagged:.3f} and {mean.backward_lagged:.3f}.",
        ]
    return found


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("abcd;efgh", size=(11.5, 5))
    for letters, column, label in (("ab", "weight", "Mean weight (mV)"), ("ef", "lagged", "Correlation 20 ms later")):
        mean = tables["pools"].pivot_table(column, ["network", "source"], "target")
        for letter, network in zip(letters, ("SORN", "No STDP"), strict=True):
            plots.matrix(axes[letter], mean.loc[network], label, LETTERS, LETTERS, vmin=0, vmax=mean.max(axis=None))
            axes[letter].set(xlabel="To pool", ylabel="From pool", title=network)
    for letter, column, label in (
        ("c", "undriven_decoding", "Decoding without driven neurons"),
        ("d", "distance_ratio", "Distance ratio"),
        ("g", "forward", "Forward transitions"),
        ("h", "letter_share", "Share of letters A to D"),
    ):
        plots.dots(axes[letter], tables["statistics"], "network", column)
        axes[letter].set(ylabel=label, ylim=(0, 1.15 * tables["statistics"][column].max()))
    return {"spiking-replay": figure}
