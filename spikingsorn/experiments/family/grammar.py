"""Learning a grammar, and writing in closed loop (after Del Papa's public code).

Sentences such as "man eats bread." and "cat drinks milk." are shown one character per step. Of the
64 possible ones, 8 are withheld. After 100,000 plastic steps STDP stops, while intrinsic plasticity
stays on. A logistic regression learns on 10,000 steps to predict the next character from the state,
and is tested on 10,000 more. Then the loop is closed: the most likely character becomes the next
input, 20,000 times. The control never has STDP. It too writes many different sentences, some of
them withheld, so those two counts are no evidence of learning.

With a text of the user's, the same is done by one larger network. The text is put in lower case,
each run of white space becomes one space, and it repeats if it is too short for the three phases.
"""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

import spikingsorn as ss
from spikingsorn import plots
from spikingsorn.errors import InputError
from spikingsorn.experiments import Arms, Claim, Options, Tables
from spikingsorn.experiments.family.settings import check_lengths

SETTINGS = {
    "size": 400,
    "plastic_steps": 100_000,
    "readout_steps": 10_000,
    "written_steps": 20_000,
    "text_size": 1_000,
    "text_readout_steps": 30_000,
}
SHORT = {"networks": 2, "text_size": 400, "text_readout_steps": 10_000}
READS_INPUT = True

SUBJECTS = ("man", "woman", "girl", "boy", "child", "cat", "dog", "fox")
OBJECTS = {
    "eats": ("meat", "bread", "fish", "vegetables"),
    "drinks": ("milk", "water", "juice", "tea"),
}
PREDICATES = [f"{verb} {thing}" for verb, things in OBJECTS.items() for thing in things]
SENTENCES = [f"{subject} {predicate}" for subject in SUBJECTS for predicate in PREDICATES]
WEIGHT_RULES = ["stdp", "scaling"]
MAX_CHARACTERS = 200  # the regression's time grows with the number of different characters


def conditions(options: Options) -> list[dict]:
    return [{"network": "SORN"}, {"network": "IP only"}]


def measure(seed: int, options: Options, network: str) -> Tables:
    check_lengths(options, readout_steps=100, text_readout_steps=100)
    if options.inputs:
        return _measure_text(seed, options, network)
    pairs = zip(SUBJECTS, np.random.default_rng(seed).permutation(PREDICATES), strict=True)
    withheld = [f"{subject} {predicate}" for subject, predicate in pairs]
    shown = [f"{sentence}. " for sentence in SENTENCES if sentence not in withheld]
    stimulus = ss.stimuli.words(shown, steps=_steps(options, "readout_steps"), seed=seed)
    net = ss.Network(_model(options, options["size"], 60), seed=seed, alphabet=stimulus.alphabet)
    scores, written = learn_and_write(net, stimulus, options, network)
    row = scores | score_sentences(written, withheld) | {"written": written}
    return {"scores": pd.DataFrame([row])}


def _measure_text(seed: int, options: Options, network: str) -> Tables:
    model = _model(options, options["text_size"], 50)
    if seed != options.seed:  # one network is enough to read what it writes
        return {}
    text, steps = _read(options), _steps(options, "text_readout_steps")
    stimulus = ss.stimuli.sequence(np.resize(text.symbols, steps), text.alphabet)
    net = ss.Network(model, seed=seed, alphabet=text.alphabet)
    scores, written = learn_and_write(net, stimulus, options, network)
    row = scores | {"tested_on_new_text": len(text) == steps, "written": written}
    return {"scores": pd.DataFrame([row])}


def _model(options: Options, size: int, units_per_input: int) -> ss.Model:
    pool_size = max(1, size // units_per_input)
    return options.load_model(
        "lazar2009", size=size, pool_size=pool_size, eta_stdp=0.005, initial_activity=0.1
    )


def _steps(options: Options, readout: str) -> int:
    """Count the characters that the three phases need; the last is only predicted."""
    return options["plastic_steps"] + 2 * options[readout] + 1


def _read(options: Options) -> ss.stimuli.Stimulus:
    """Return as much of the user's text as will be shown."""
    content = " ".join(ss.stimuli.read_text(path, options.encoding) for path in options.inputs)
    steps = _steps(options, "text_readout_steps")
    text = ss.stimuli.text(" ".join(content.lower().split(maxsplit=steps)[:steps])[:steps])
    if not 2 <= len(text.alphabet) <= MAX_CHARACTERS:
        raise InputError(
            f"{', '.join(map(str, options.inputs))}: "
            f"the text needs 2 to {MAX_CHARACTERS} different characters, "
            f"but it has {len(text.alphabet):,}"
        )
    return text


def learn_and_write(
    net: ss.Network, stimulus: ss.stimuli.Stimulus, options: Options, network: str
) -> tuple[dict[str, float], str]:
    """Self-organize, then fit and test the readout on the rest of `stimulus`.

    Return its scores, and what it writes.
    """
    plastic = options["plastic_steps"]
    frozen = [] if network == "SORN" else WEIGHT_RULES
    net.run(stimulus[:plastic], record=[], freeze=frozen, progress=False)
    states = net.run(stimulus[plastic:-1], freeze=WEIGHT_RULES, progress=False)["E.x"]
    following, half = stimulus.symbols[plastic + 1 :], len(states) // 2
    if not np.ptp(following[:half]):
        raise InputError("the stretch of text on which the readout learns has only one character")
    sparse = csr_array(states, dtype=float)
    readout = LogisticRegression(alpha=1, max_iter=1_000).fit(sparse[:half], following[:half])
    scores = {
        "accuracy": readout.score(sparse[half:], following[half:]),
        "commonest": np.mean(following[half:] == np.bincount(following[:half]).argmax()),
    }

    # This is the readout's `predict`, without the checks that would take longer than the network's
    # step.
    weights, characters = readout.coef_.T.copy(), [net.alphabet[code] for code in readout.classes_]
    x, written = states[-1], []
    with net.live(freeze=WEIGHT_RULES) as live:
        for _ in range(options["written_steps"]):
            evidence = weights[x].sum(axis=0) + readout.intercept_
            likeliest = evidence.argmax() if len(characters) > 2 else int(evidence[0] > 0)
            written.append(characters[likeliest])
            x = live.step(written[-1])
    return scores, "".join(written)


def score_sentences(written: str, withheld: list[str]) -> dict[str, float]:
    """Return the shares of valid and of withheld sentences, and count the different valid ones."""
    pieces = pd.Series([piece.removeprefix(" ") for piece in written.split(".")[1:-1]] or [""])
    valid = pieces.isin(SENTENCES)
    return {
        "valid": valid.mean(),
        "withheld": pieces.isin(withheld).mean(),
        "distinct": pieces[valid].nunique(),
    }


def claims(tables: Tables) -> list[Claim]:
    mean = tables["scores"].groupby("network").mean(numeric_only=True)
    sorn = mean.loc["SORN"]
    if "valid" not in mean:
        gain = sorn.accuracy - sorn.commonest
        return [Claim.above("Accuracy above always guessing the commonest", gain, 0)]
    learnt = Arms(tables["scores"], "SORN", "IP only")
    return [
        learnt.finding(Claim.at_least, "Next-character accuracy", "accuracy", 0.85),
        learnt.finding(Claim.at_least, "Share of valid sentences", "valid", 0.9),
        Claim.at_least("Different valid sentences", sorn.distinct, 50),
        Claim.above("Share of withheld sentences", sorn.withheld, 0),
        Claim.below("IP only: share of valid sentences", mean.valid["IP only"], 0.3),
    ]


def notes(tables: Tables) -> list[str]:
    scores, found = tables["scores"], []
    own_text = "valid" not in scores
    if own_text and not scores.tested_on_new_text.all():
        found.append(
            "The text is so short that it repeats, "
            "so the accuracy is not measured on new text alone."
        )
    for first in scores.drop_duplicates("network").itertuples():
        opening = first.written[: 600 if own_text and first.network == "SORN" else 200]
        found.append(
            f"{first.network}, with a next-character accuracy of {first.accuracy:.2f}, writes:"
        )
        found.append("  " + "\n    ".join(textwrap.wrap(opening, 100)))
    return [*found, "All that was written is in scores.csv."]


def figures(tables: Tables) -> dict[str, Figure]:
    scores = tables["scores"]
    labels = {
        "accuracy": "Next-character accuracy",
        "valid": "Share of valid sentences",
        "withheld": "Share of withheld sentences",
        "distinct": f"Different valid sentences, of {len(SENTENCES)}",
    }
    shown = [column for column in labels if column in scores]
    figure, axes = plots.panels("abcd"[: len(shown)], size=(1 + 2.2 * len(shown), 2.7))
    for ax, column in zip(axes.values(), shown, strict=True):
        plots.dots(ax, scores, "network", column).set(ylabel=labels[column])
        ax.set_ylim(0, 1.08 * scores[column].max() or 1)
    guessing = scores.commonest.mean()
    axes["a"].axhline(guessing, color=plots.GREY, linestyle=":", label="Guessing the commonest")
    axes["a"].legend(loc="center")
    return {"grammar": figure}
