"""Words from unspaced text.

The text is put in lower case and stripped of everything but its letters. The segmenter fuses
adjacent tokens wherever that shortens the code, and its cuts are scored against the spaces that it
never saw. It reconstructs the principle of Redlich (1993), and is not his published procedure.

The controls shuffle the order of the words, shuffle the letters, or keep only the first 5,000
words. The text is the user's, or else the reference topics that come with Python. One edition of
Lewis Carroll's "Alice's Adventures in Wonderland" is recognised by its words, and held to stricter
criteria.
"""

import hashlib
import textwrap
from pydoc_data.topics import topics

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import spikingsorn as ss
from spikingsorn import coding, plots
from spikingsorn.analysis import paired_effect
from spikingsorn.errors import InputError
from spikingsorn.experiments import Claim, Options, Tables
from spikingsorn.experiments.lecture.criteria import across_seeds

SETTINGS = {"networks": 3, "price": 4.0, "stages": 40, "first_words": 5000}
SHORT = {"networks": 1, "stages": 10}
READS_INPUT = True

# Project Gutenberg's e-book 11: its first words, how many it has from there on, and their SHA-256
# with spaces between.
BOOK_START = ["alice", "was", "beginning"]
BOOK_WORDS = 26_677
BOOK_DIGEST = "1fad92c3b768fbefef476788382083682181c83dbb37f17783638ea8439b4b4a"


def read_words(options: Options) -> tuple[list[str], bool]:
    """Return the words to work on, and whether they are the book's.

    If so, its front and back matter are cut.
    """
    texts = [ss.stimuli.read_text(path, options.encoding) for path in options.inputs]
    words = coding.split_words("\n".join(texts or topics.values()))
    if len(words) < 2:
        raise InputError(
            f"{', '.join(map(str, options.inputs))}: "
            "the text needs two words or more, to score cuts by"
        )
    places = range(min(len(words), 2000))
    start = next((k for k in places if words[k : k + len(BOOK_START)] == BOOK_START), 0)
    story, rest = words[start : start + BOOK_WORDS], words[start + BOOK_WORDS :]
    digest = hashlib.sha256(" ".join(story).encode()).hexdigest()
    # Gutenberg's licence adds some 3,000 words. Much more than that is another text, which must not
    # be dropped.
    is_book = len(rest) < 4000 and digest == BOOK_DIGEST
    return (story if is_book else words), is_book


def measure(seed: int, options: Options) -> Tables:
    words, is_book = read_words(options)
    letters = "".join(words)
    random = np.random.default_rng(seed)
    reordered = [words[k] for k in random.permutation(len(words))]
    # Each is the letters to cut, and the words whose lengths give the true cuts.
    texts = {
        "words shuffled": ("".join(reordered), reordered),
        "letters shuffled": ("".join(random.permutation(list(letters)).tolist()), words),
    }
    parses = {}
    if seed == options.seed:  # the segmenter itself draws nothing at random, so these are run once
        beginning = words[: options["first_words"]]
        texts = {
            "learned": (letters, words),
            "first words": ("".join(beginning), beginning),
            **texts,
        }
        parses = {"single letters": (list(letters), words), "true words": (words, words)}

    stages = []
    for name, (text, truth) in texts.items():
        segmenter = coding.Segmenter(price=options["price"], n_stages=options["stages"])
        parses[name] = segmenter.fit_transform(text), truth
        stages += [
            {"parse": name, "stage": k, "entropy": bits}
            for k, bits in enumerate(segmenter.entropies_)
        ]

    scores = [
        {
            "parse": name,
            "book": is_book,
            "entropy": coding.bits_per_letter(tokens),
            "distinct": len(set(tokens)),
            **coding.score_segmentation(tokens, truth),
            "opening": " ".join(tokens[:50]),
        }
        for name, (tokens, truth) in parses.items()
    ]
    tables = {"scores": pd.DataFrame(scores), "stages": pd.DataFrame(stages)}
    if "learned" in parses:
        tokens, _ = parses["learned"]
        tables["vocabulary"] = pd.Series(tokens, name="token").value_counts().reset_index()
    return tables


def claims(tables: Tables) -> list[Claim]:
    scores = dict(list(tables["scores"].groupby("parse")))
    learned, letters, words, beginning = (
        scores[name].iloc[0] for name in ("learned", "single letters", "true words", "first words")
    )
    reordered, scrambled = scores["words shuffled"], scores["letters shuffled"]
    over_shuffles = paired_effect(learned.f1 - scrambled.f1)
    least_lead = learned.f1 - scrambled.f1.max()
    boundaries = Claim.at_least("Boundary F1 above shuffled letters", least_lead, 0.2)
    general = [
        Claim.above("Fall in entropy, bits per letter", letters.entropy - learned.entropy, 1e-9),
        boundaries.against("shuffled letters", over_shuffles),
    ]
    if not learned.book:
        return general
    rises = tables["stages"].query("parse == 'learned'").entropy.diff()
    shuffled = [
        ("Words shuffled: precision", reordered.precision, Claim.at_least, 0.82),
        ("Words shuffled: recall", reordered.recall, Claim.at_least, 0.97),
        ("Letters shuffled: distinct tokens", scrambled.distinct, Claim.at_most, 30),
    ]
    return [
        *general,
        Claim.between("Entropy of single letters", letters.entropy, 4.160, 4.162),
        Claim.between("Entropy of the true words", words.entropy, 2.150, 2.152),
        Claim.at_most("Entropy of the learned tokens", learned.entropy, 2.35),
        Claim.at_most("Largest rise in entropy between stages", rises.max(), 0),
        Claim.at_least("Boundary precision", learned.precision, 0.78),
        Claim.at_least("Boundary recall", learned.recall, 0.78),
        Claim.at_least("First words alone: boundary F1", beginning.f1, 0.72),
        *across_seeds(shuffled),
    ]


def notes(tables: Tables) -> list[str]:
    learned = tables["scores"].query("parse == 'learned'").iloc[0]
    criteria = "Carroll's book was recognised, so its own" if learned.book else "The general"
    return [
        f"{criteria} criteria apply.",
        f"{learned.distinct} distinct tokens; "
        f"boundary F1 {learned.f1:.2f}, whole-word F1 {learned.word_f1:.2f}.",
        f"The parse begins: {textwrap.shorten(learned.opening, 110, placeholder=' ...')}",
    ]


def figures(tables: Tables) -> dict[str, Figure]:
    figure, ax = plots.panels("ab", size=(7.2, 2.9))
    scores = tables["scores"]
    parses = tables["stages"].groupby("parse", sort=False)
    for color, (name, stages) in zip(plots.COLORS, parses, strict=False):
        entropy = stages.groupby("stage").entropy.mean()
        ax["a"].plot(entropy, color=color, label=name, marker="o", markevery=[-1])
        rows = scores[scores.parse == name]
        ax["b"].plot(rows.recall, rows.precision, "o", color=color, clip_on=False)
        place = rows.recall.mean(), rows.precision.mean()
        offset = (0, 5 if "shuffled" in name else -11)
        ax["b"].annotate(name, place, offset, textcoords="offset points", ha="right")
    true_entropy = scores.query("parse == 'true words'").entropy.iloc[0]
    ax["a"].axhline(true_entropy, color=plots.GREY, ls=":", label="true words")
    ax["a"].set(xlabel="Stage", ylabel="Entropy (bits per letter)", title="The code shortens")
    ax["b"].set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1))
    ax["b"].set_title("Cuts against the true spaces")
    ax["a"].legend()
    return {"segmentation": figure}
