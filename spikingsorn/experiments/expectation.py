"""A learnt sequence is recognised and completed (Hartmann and others 2015).

The protocol follows Gavornik and Bear (2014). The network sees ABCD for 50,000 steps, with ten
blanks after each word. The control sees all 24 orders of these letters instead. The weights are
then frozen, while intrinsic plasticity stays on, and 20,000 steps pass without input. Each of two
tests starts from there and lasts 50,000 steps. One shows ABCD and its reverse. The other shows
ABCD, A_CD and E_CD, where _ is a blank and E is a letter that was never shown.

The response is the share of excitatory units that are active. Recognition is the response to ABCD
minus that to DCBA, over their four steps. Filling in is the response at the blank of A_CD minus
that of E_CD. Since that could be any activity, it is also taken over B's own units, apart from
those that another letter drives too.
"""

from itertools import permutations

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import spikingsorn as ss
from spikingsorn import plots
from spikingsorn.errors import whole_number
from spikingsorn.experiments import Arms, Claim, Options, Tables
from spikingsorn.experiments.cues import WEIGHT_RULES
from spikingsorn.experiments.pools import pool_masks

SETTINGS = {"networks": 120, "plastic_steps": 50_000, "rest_steps": 20_000, "test_steps": 50_000}
SHORT = {"networks": 4}
ALPHABET = "ABCDE"
GAP = 10
TRAINING = {"Sequence": ["ABCD"], "All orders": ["".join(order) for order in permutations("ABCD")]}
TESTS = {"order": ["ABCD", "DCBA"], "omission": ["ABCD", "A_CD", "E_CD"]}
LENGTH = 4


def conditions(options: Options) -> list[dict]:
    return [{"network": network} for network in TRAINING]


def measure(seed: int, options: Options, network: str) -> Tables:
    steps = whole_number(options["test_steps"], "the setting test_steps", 500)
    net = ss.Network(options.load_model("hartmann2015"), seed=seed, alphabet=ALPHABET)
    training = ss.stimuli.words(TRAINING[network], options["plastic_steps"], seed, GAP)
    net.run(training, record=[], progress=False)
    net.run(steps=options["rest_steps"], record=[], freeze=WEIGHT_RULES, progress=False)
    driven = pool_masks(net, ALPHABET)
    only_b = driven[ALPHABET.index("B")] & (driven.sum(axis=0) == 1)

    responses = []
    for test, words in TESTS.items():
        shown = ss.stimuli.words(words, steps, seed, GAP)
        # `find` gives −1, a blank, for the underscore; the last entry is for the blanks of the
        # gaps.
        codes = np.array([*map(ALPHABET.find, shown.alphabet), -1])[shown.symbols]
        stimulus = ss.stimuli.sequence(codes, ALPHABET)
        x = net.copy().run(stimulus, freeze=WEIGHT_RULES, progress=False)["E.x"]
        activity = pd.DataFrame({"word": np.array(words)[shown.word], "position": shown.position})
        activity = activity.assign(response=x.mean(axis=1), b_units=x[:, only_b].mean(axis=1))
        means = activity.groupby(["word", "position"], as_index=False).mean()
        responses.append(means.assign(test=test))
    return {"responses": pd.concat(responses)}


def summarize(tables: Tables) -> Tables:
    responses, keys = tables["responses"], ["seed", "network"]
    in_word = responses.query("test == 'order' and position < @LENGTH")
    at_blank = responses.query("test == 'omission' and position == 1")
    whole = in_word.pivot_table("response", keys, "word", sort=False)
    blank = at_blank.pivot(index=keys, columns="word")
    contrasts = whole[[]].assign(
        recognition=whole.ABCD - whole.DCBA,
        filling_in=blank.response.A_CD - blank.response.E_CD,
        b_units=blank.b_units.A_CD - blank.b_units.E_CD,
    )
    return {"contrasts": contrasts.reset_index()}


def claims(tables: Tables) -> list[Claim]:
    learnt = Arms(tables["contrasts"], "Sequence", "All orders")
    return [
        learnt.finding(Claim.above, "Response to ABCD minus DCBA", "recognition", 0),
        learnt.finding(Claim.above, "Response at the blank, A_CD minus E_CD", "filling_in", 0),
        learnt.finding(Claim.above, "The same in B's units", "b_units", 0),
    ]


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("abc;def", size=(9.6, 5.4))
    colors = dict(zip(("ABCD", "DCBA", "A_CD", "E_CD"), ("black", *plots.COLORS[2:]), strict=False))
    responses = tables["responses"].query("position < @LENGTH + 2")
    titles = {"Sequence": "Trained on ABCD", "All orders": "Trained on all orders"}
    for (left, right), test in zip([("a", "b"), ("d", "e")], TESTS, strict=True):
        axes[right].sharey(axes[left])
        for ax, network in zip((axes[left], axes[right]), TRAINING, strict=True):
            shown = responses[(responses.test == test) & (responses.network == network)]
            for word, own in shown.groupby("word"):
                plots.curves(ax, own, "position", "response", label=word, color=colors[word])
            ax.set(xlabel="Steps from the first letter", ylabel="Share of units active")
            ax.set_title(titles[network])
            ax.legend()
    for letter, column, label in (
        ("c", "recognition", "Response to ABCD minus DCBA"),
        ("f", "b_units", "B's units at the blank,\nA_CD minus E_CD"),
    ):
        axes[letter].axhline(0, color=plots.GREY, linestyle=":", linewidth=0.8)
        plots.dots(axes[letter], tables["contrasts"], "network", column).set_ylabel(label)
    return {"expectation": figure}
