"""The true words of a text, and how well a segmentation matches them."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy

from spikingsorn.errors import InputError

APOSTROPHES = "'’ʼ\N{SOFT HYPHEN}"


def split_words(text: str) -> list[str]:
    """Return the runs of letters in `text`, of any script, in lower case.

    An apostrophe does not end a word.
    """
    text = unicodedata.normalize("NFC", text.lower())
    table: dict[int, str] = {
        ord(other): " " for other in set(text) if unicodedata.category(other)[0] not in "LM"
    }
    return text.translate(table | dict.fromkeys(map(ord, APOSTROPHES), "")).split()


def phi(count: ArrayLike) -> np.ndarray:
    """φ(c) = c log₂ c, with φ(0) = 0. N tokens with counts c take φ(N) − Σ φ(c) bits to encode."""
    return xlogy(count, count) / np.log(2)


def bits_per_letter(tokens: Sequence[str]) -> float:
    """Return the bits per letter of the best code that treats `tokens` as independent."""
    letters = sum(map(len, tokens))
    if letters == 0:
        raise InputError("the text is empty")
    return float((phi(len(tokens)) - phi(list(Counter(tokens).values())).sum()) / letters)


def score_segmentation(tokens: Sequence[str], words: Sequence[str]) -> dict[str, float]:
    """Compare the cuts between `tokens` with those between the true `words`.

    Both must hold equally many letters. The result has these keys:

    precision, recall : the share of cuts that are true, and of true boundaries that are cut; 1 if
        there are none.
    f1 : their harmonic mean.
    word_f1 : the same for whole words. A word is right when both its ends are cut, with no cut
        between.
    """
    found, true = (np.cumsum([0, *map(len, parse)]) for parse in (tokens, words))
    if found[-1] != true[-1]:
        raise InputError(f"the tokens hold {found[-1]} letters, but the words hold {true[-1]}")
    if true[-1] == 0:
        raise InputError("the text is empty")
    _, in_found, in_true = np.intersect1d(found, true, return_indices=True)
    # The text's two ends are free.
    hits, cuts, boundaries = len(in_found) - 2, len(found) - 2, len(true) - 2
    right_words = np.sum((np.diff(in_found) == 1) & (np.diff(in_true) == 1))
    return {
        "precision": hits / cuts if cuts else 1.0,
        "recall": hits / boundaries if boundaries else 1.0,
        "f1": 2 * hits / (cuts + boundaries) if cuts + boundaries else 1.0,
        "word_f1": float(2 * right_words / (len(tokens) + len(words))),
    }
