"""Counting learnt from reward alone (after Aswolinskiy and Pipa 2015).

The words abbbbc and eddddf follow one another at random. Six output units, of which one wins at each step, predict
the arriving letter from the state before it. The only teacher is a reward of +1 for the right letter and −1 for any
other, which gates STDP onto the outputs; intrinsic plasticity makes each output try its luck as often as its letter
occurs. The recurrent network self-organizes at the same time, without reward.

After 20,000 steps everything is frozen and tested on 5,000 more. A word's first letter is a coin toss and is not
scored. The last letter is also scored alone, since only counting predicts it. The control is the same network on the
same letters, given the same rewards in shuffled order.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import spikingsorn as ss
from spikingsorn import plots
from spikingsorn.experiments import Claim, Options, Tables
from spikingsorn.experiments.counting import ALPHABET, counting_words
from spikingsorn.experiments.family.settings import check_lengths

SETTINGS = {"n": 4, "training_steps": 20_000, "test_steps": 5_000, "punishment": 1.0}
SHORT = {"networks": 3}

BLOCK = 1_000  # steps per point of the learning curve


def train(net: Any, words: Any, punishment: float) -> tuple[np.ndarray, np.ndarray]:
    """Reward each step's output at the next step; return whether each output was right, and the rewards given."""
    right, rewards = np.zeros(len(words), bool), np.zeros(len(words) + 1)
    with net.live() as live:
        for step, code in enumerate(words.symbols):
            live.step(ALPHABET[code], reward=rewards[step])
            right[step] = net["O.x", code]
            rewards[step + 1] = 1 if right[step] else -punishment
    return right, rewards[:-1]


def right_outputs(net: Any, words: Any, freeze: Any = ()) -> np.ndarray:
    """Run in open loop; return whether the output was right at each step."""
    return net.run(words, record="O.x", freeze=freeze, progress=False)["O.x"].argmax(axis=1) == words.symbols


def measure(seed: int, options: Options) -> Tables:
    check_lengths(options, test_steps=2 * (options["n"] + 2))
    n, split = options["n"], options["training_steps"]
    words = counting_words(n, split + options["test_steps"], seed)
    training, test = words[:split], words[split:]
    net = ss.Network(options.load_model("aswolinskiy2015"), seed=seed, alphabet=ALPHABET)
    net["O.frequency"] = np.bincount(training.symbols, minlength=len(ALPHABET)) / split
    control = net.copy()

    rewarded, rewards = train(net, training, options["punishment"])
    shuffled = right_outputs(control, training.with_signals(reward=np.random.default_rng(seed).permutation(rewards)))

    scores, curves = [], []
    learning_rules = [rule for rule in net.model.rule_names if rule != "winner_take_all"]
    for name, network, history in (("Rewarded", net, rewarded), ("Shuffled reward", control, shuffled)):
        right = right_outputs(network, test, learning_rules)
        scores.append((name, right[test.position > 0].mean(), right[test.position == n + 1].mean()))
        scored = pd.Series(history)[training.position > 0]
        curve = scored.groupby((scored.index // BLOCK + 1) * BLOCK).mean()
        curves.append(pd.DataFrame({"network": name, "step": curve.index, "accuracy": curve.to_numpy()}))
    return {
        "scores": pd.DataFrame(scores, columns=["network", "accuracy", "last_letter"]),
        "learning": pd.concat(curves),
    }


def claims(tables: Tables) -> list[Claim]:
    mean = tables["scores"].groupby("network").mean()
    lead = mean.loc["Rewarded"] - mean.loc["Shuffled reward"]
    return [
        Claim.at_least("Accuracy, rewarded minus shuffled", lead.accuracy, 0.2),
        Claim.at_least("The same for the last letter alone", lead.last_letter, 0.2),
    ]


def notes(tables: Tables) -> list[str]:
    return [
        f"{name}: accuracy {mean.accuracy:.2f}, and {mean.last_letter:.2f} for the last letter."
        for name, mean in tables["scores"].groupby("network").mean().iterrows()
    ]


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("aabc", size=(9.6, 2.8))
    plots.curves(axes["a"], tables["learning"], "step", "accuracy", by="network")
    axes["a"].set(xlabel="Training steps", title="While learning")
    axes["a"].legend(loc="center right")
    plots.dots(axes["b"], tables["scores"], "network", "accuracy").set_title("Test")
    plots.dots(axes["c"], tables["scores"], "network", "last_letter").set_title("Test, last letter alone")
    for ax in axes.values():
        ax.set(ylabel="Accuracy", ylim=(-0.03, 1.05))
    return {"reward": figure}
