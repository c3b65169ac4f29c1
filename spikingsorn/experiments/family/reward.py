"""Counting learnt from reward alone (after Aswolinskiy and Pipa 2015).

The words abb…bc and edd…df, with eight middle letters, follow one another at random. Six output
units, of which one wins at each step, predict the arriving letter from the state before it. The
only teacher is a reward of +1 for the right letter and −1 for any other, which gates STDP onto the
outputs; intrinsic plasticity makes each output try its luck as often as its letter occurs. The
recurrent network self-organizes at the same time, without reward.

After 20,000 steps everything is frozen and tested on 5,000 more. A word's first letter is a coin
toss and is not scored. The last letter is also scored alone, since only counting predicts it. The
control is the same network on the same letters, given the same rewards in shuffled order. The
yardstick is supervised learning: a least-squares readout of the same frozen network, which is told
the right letter for 20,000 more steps.

The parameters are those of the public code github.com/Xingfush/RM-SORN, which belongs to another
paper on this model.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import spikingsorn as ss
from spikingsorn import analysis, plots
from spikingsorn.experiments import Arms, Claim, Options, Tables
from spikingsorn.experiments.counting import ALPHABET, counting_words
from spikingsorn.experiments.family.settings import check_lengths
from spikingsorn.stimuli import Stimulus

SETTINGS = {"n": 8, "training_steps": 20_000, "test_steps": 5_000, "punishment": 1.0}
SHORT = {"networks": 3}
REVISION = 2

BLOCK = 1_000  # steps per point of the learning curve


def train(net: ss.Network, words: Stimulus, punishment: float) -> tuple[np.ndarray, np.ndarray]:
    """Reward each step's output at the next step.

    Return whether each output was right, and the rewards given.
    """
    right, rewards = np.zeros(len(words), bool), np.zeros(len(words) + 1)
    with net.live() as live:
        for step, code in enumerate(words.symbols):
            live.step(ALPHABET[code], reward=rewards[step])
            right[step] = net["O.x", code]
            rewards[step + 1] = 1 if right[step] else -punishment
    return right, rewards[:-1]


def right_outputs(net: ss.Network, words: Stimulus, freeze: Sequence[str] = ()) -> np.ndarray:
    """Run in open loop; return whether the output was right at each step."""
    outputs = net.run(words, record="O.x", freeze=freeze, progress=False)["O.x"]
    return outputs.argmax(axis=1) == words.symbols


def supervised_outputs(
    net: ss.Network, training: Stimulus, test: Stimulus, freeze: Sequence[str]
) -> np.ndarray:
    """Fit a readout from each frozen state to the next letter.

    Return whether it is right at each step of `test`.
    """
    learnt = net.run(training, record="E.x", freeze=freeze, progress=False)["E.x"]
    tested = net.run(test, record="E.x", freeze=freeze, progress=False)["E.x"]
    before = np.concatenate([learnt[-1:], tested[:-1]])
    return analysis.classify(learnt[:-1], training.symbols[1:], before) == test.symbols


def measure(seed: int, options: Options) -> Tables:
    check_lengths(options, training_steps=2, test_steps=2 * (options["n"] + 2))
    n, split = options["n"], options["training_steps"]
    words = counting_words(n, split + options["test_steps"], seed)
    training, test = words[:split], words[split:]
    net = ss.Network(options.load_model("aswolinskiy2015"), seed=seed, alphabet=ALPHABET)
    net["O.frequency"] = np.bincount(training.symbols, minlength=len(ALPHABET)) / split
    control = net.copy()

    rewarded, rewards = train(net, training, options["punishment"])
    unearned = np.random.default_rng(seed).permutation(rewards)
    shuffled = right_outputs(control, training.with_signals(reward=unearned))

    learning_rules = [rule for rule in net.model.rule_names if rule != "winner_take_all"]
    tested = {
        "Rewarded": right_outputs(net.copy(), test, learning_rules),
        "Shuffled reward": right_outputs(control, test, learning_rules),
        "Supervised": supervised_outputs(net, training, test, learning_rules),
    }
    scores = [
        (name, right[test.position > 0].mean(), right[test.position == n + 1].mean())
        for name, right in tested.items()
    ]
    curves = []
    for name, history in (("Rewarded", rewarded), ("Shuffled reward", shuffled)):
        scored = pd.Series(history)[training.position > 0]
        curve = scored.groupby((scored.index // BLOCK + 1) * BLOCK).mean()
        columns = {"network": name, "step": curve.index, "accuracy": curve.to_numpy()}
        curves.append(pd.DataFrame(columns))
    return {
        "scores": pd.DataFrame(scores, columns=["network", "accuracy", "last_letter"]),
        "learning": pd.concat(curves),
    }


def claims(tables: Tables) -> list[Claim]:
    learnt = Arms(tables["scores"], "Rewarded", "Shuffled reward")
    return [
        learnt.lead("Accuracy, rewarded minus shuffled", "accuracy", at_least=0.2),
        learnt.lead("The same for the last letter alone", "last_letter", at_least=0.2),
    ]


def notes(tables: Tables) -> list[str]:
    yardstick = Arms(tables["scores"], "Rewarded", "Supervised")
    scores = [
        f"{name}: accuracy {mean.accuracy:.2f}, and {mean.last_letter:.2f} for the last letter."
        for name, mean in tables["scores"].groupby("network").mean().iterrows()
    ]
    return [*scores, f"Accuracy, rewarded minus supervised: {yardstick.effect('accuracy')}."]


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("abc", size=(11, 2.8))
    plots.curves(axes["a"], tables["learning"], "step", "accuracy", by="network")
    axes["a"].set(xlabel="Training steps", title="While learning")
    axes["a"].legend(loc="upper center", bbox_to_anchor=(0.5, -0.22), ncols=2)
    plots.dots(axes["b"], tables["scores"], "network", "accuracy").set_title("Test")
    plots.dots(axes["c"], tables["scores"], "network", "last_letter")
    axes["c"].set_title("Test, last letter alone")
    for ax in axes.values():
        ax.set(ylabel="Accuracy", ylim=(-0.03, 1.05))
    return {"reward": figure}
