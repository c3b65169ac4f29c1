"""The segmenter against a literal, slow version, and its measures against known answers."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from scipy.stats import entropy

from spikingsorn import coding
from spikingsorn.errors import InputError


def babble(seed, vocabulary=("tupiro", "golabu", "bidaku", "padoti", "aaa", "kuku"), n=400):
    return [str(word) for word in np.random.default_rng(seed).choice(vocabulary, n)]


def code_length(tokens):
    return len(tokens) * entropy(list(Counter(tokens).values()), base=2)


def fuse(tokens, pairs):
    fused, k = [], 0
    while k < len(tokens):
        width = 2 if tuple(tokens[k : k + 2]) in pairs else 1
        fused.append("".join(tokens[k : k + width]))
        k += width
    return fused


def cost(token, counts):
    return math.log2(sum(counts.values()) / counts.get(token, 0.5))


def least_cost(text, counts):
    best = [0.0]
    for end in range(1, len(text) + 1):
        endings = [token for token in {*counts, text[end - 1]} if text.endswith(token, 0, end)]
        best.append(min(best[end - len(token)] + cost(token, counts) for token in endings))
    return best[-1]


@pytest.mark.parametrize("stage", [1, 2, 3])
@pytest.mark.parametrize("seed", range(2))
def test_the_first_fusions_are_those_that_shorten_the_code_most(seed, stage):
    text = "".join(babble(seed, n=100 * stage))
    savings = {
        pair: code_length(text) - code_length(fuse(text, {pair}))
        for pair in set(itertools.pairwise(text))
    }
    fusions = coding.Segmenter(n_stages=1).fit(text).fusions_[0]
    largest = sorted(savings.values(), reverse=True)[:5]
    assert [bits for *_, bits in fusions] == pytest.approx(largest)
    assert [bits for *_, bits in fusions] == pytest.approx([savings[a, b] for a, b, _ in fusions])


@pytest.mark.parametrize(
    ("tokens", "a", "b"), [("a b ab a b c a", "a", "b"), ("a a a aa b a a", "a", "a")]
)
def test_the_saving_counts_a_token_that_already_exists(tokens, a, b):
    tokens = tokens.split()
    fused, counts = fuse(tokens, {(a, b)}), Counter(tokens)
    n = len(tokens) - len(fused)
    saving = coding.segmentation.fusion_saving(
        len(tokens), n, counts[a], counts[b], counts[a + b], a == b
    )
    assert saving == pytest.approx(code_length(tokens) - code_length(fused))


@pytest.mark.parametrize("seed", range(4))
def test_a_new_text_gets_its_cheapest_parse(seed):
    segmenter = coding.Segmenter(n_stages=seed + 1).fit("".join(babble(seed)))
    text = "".join(babble(seed + 9, ("tupi", "golabu", "aaaa", "ku", "é", "🙂"), 80))
    tokens, counts = segmenter.transform(text), segmenter.vocabulary_
    assert "".join(tokens) == text
    assert sum(cost(token, counts) for token in tokens) == pytest.approx(least_cost(text, counts))


def test_the_words_of_an_artificial_language_are_found():
    words = babble(0, ("tupiro", "golabu", "bidaku", "padoti", "seme", "fyn"), 1500)
    segmenter = coding.Segmenter()
    assert segmenter.fit_transform("".join(words)) == words
    assert segmenter.vocabulary_ == Counter(words)
    assert segmenter.entropies_[-1] == pytest.approx(code_length(words) / len("".join(words)))
    assert coding.bits_per_letter(words) == pytest.approx(segmenter.entropies_[-1])


@pytest.mark.parametrize("text", ["a", "ab", "a" * 500, "ab" * 500, ("a" * 300 + "b") * 40])
def test_degenerate_texts_are_parsed_whole(text):
    tokens = coding.Segmenter(max_length=16).fit_transform(text)
    assert "".join(tokens) == text
    assert max(map(len, tokens)) <= 16


@pytest.mark.parametrize(
    ("text", "message"), [("", "the text is empty"), (["a", "b"], "one string, not list")]
)
def test_a_bad_text_is_named(text, message):
    with pytest.raises(InputError, match=message):
        coding.Segmenter().fit(text)


def test_words_are_runs_of_letters_in_any_script():
    text = "Don’t—don't _stop_, 42 CAFE\N{COMBINING ACUTE ACCENT}s!\r\nहिन्दी слово"
    assert coding.split_words(text) == ["dont", "dont", "stop", "cafés", "हिन्दी", "слово"]


def test_scores_count_cuts_and_whole_words():
    scores = coding.score_segmentation(
        ["onthe", "ba", "n", "k", "now"], ["on", "the", "bank", "now"]
    )
    assert scores == pytest.approx(
        {"precision": 2 / 4, "recall": 2 / 3, "f1": 4 / 7, "word_f1": 2 / 9}
    )
    with pytest.raises(InputError, match="hold 2 letters, but the words hold 3"):
        coding.score_segmentation(["ab"], ["abc"])
