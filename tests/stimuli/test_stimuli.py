import re
import unicodedata

import numpy as np
import pytest
from scipy import stats

from spikingsorn import stimuli
from spikingsorn.errors import InputError

TEXT = 'Café <="$> Ñandú\nПривет 世界 🙂'


def spelled(stimulus):
    return "".join(np.array([*stimulus.alphabet, "_"])[stimulus.symbols])


def test_words_come_whole_with_their_probabilities_and_gaps():
    stimulus = stimuli.words({"abbc": 3, "ed": 1}, 200_000, seed=1, gap=(1, 3))
    found = re.findall("(abbc|ed)(_+)", spelled(stimulus))[:-1]
    assert spelled(stimulus).startswith("".join(map("".join, found)))
    assert stats.binomtest(sum(word == "ed" for word, _ in found), len(found), 0.25).pvalue > 1e-3
    assert stats.chisquare(np.bincount([len(gap) for _, gap in found])[1:]).pvalue > 1e-3
    padded = np.array([list("abbc___"), list("ed_____")])
    assert "".join(padded[stimulus.word, stimulus.position]) == spelled(stimulus)


@pytest.mark.parametrize("symbols", [1, 6, 40])
def test_random_symbols_are_uniform(symbols):
    counts = np.bincount(stimuli.random_symbols(range(symbols), 100_000, seed=3).symbols)
    assert len(counts) == symbols and (symbols == 1 or stats.chisquare(counts).pvalue > 1e-3)


@pytest.mark.parametrize(
    "make",
    [
        lambda: stimuli.words(["abc", "de"], 90_000, seed=1),
        lambda: stimuli.words(["ab", "cd"], 90_000, seed=1, gap=2),
        lambda: stimuli.random_symbols("abc", 30_000, seed=1).hold(3),
        lambda: stimuli.text("abcdefg" * 3000).hold(5),
    ],
)
def test_any_stretch_equals_that_of_the_whole(make):
    whole = make().symbols
    for start, stop in np.sort(np.random.default_rng(0).integers(len(whole), size=(10, 2))):
        np.testing.assert_array_equal(make()[start:stop].symbols, whole[start:stop])
        rebuilt = stimuli.Stimulus.from_data(*make()[start:].to_data())
        np.testing.assert_array_equal(rebuilt.rows(0, 9), whole[start:][:9])


def test_a_longer_run_repeats_the_stretch_and_its_signals():
    stimulus = stimuli.text("abcdef")[1:4].with_signals(reward=[1, 2, 3])
    assert stimulus.rows(2, 7).tolist() == [3, 1, 2, 3, 1]
    assert stimulus.signal("reward", 2, 7).tolist() == [3, 1, 2, 3, 1]
    assert stimulus[1:].signal("reward", 0, 3).tolist() == [2, 3, 2]


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (TEXT.encode(), None),
        ((TEXT + "\n").replace("\n", "\r\n").encode("utf-8-sig"), None),
        (TEXT.replace("\n", "\r").encode("utf-8-sig"), "utf-8"),
        (unicodedata.normalize("NFD", TEXT + "\n\n").encode(), None),
        (TEXT.encode("utf-16"), "utf-16"),
    ],
)
def test_texts_as_people_save_them(tmp_path, content, encoding):
    (tmp_path / "text").write_bytes(content)
    assert spelled(stimuli.text(stimuli.read_text(tmp_path / "text", encoding))) == TEXT


@pytest.mark.parametrize(
    ("content", "encoding", "message"),
    [
        ("Café".encode("cp1252"), None, "cannot be decoded as UTF-8.*--encoding"),
        ("Cafe".encode("utf-16-le"), None, "zero bytes.*--encoding"),
        (b"Cafe", "latin-99", "unknown encoding"),
        (b"\xef\xbb\xbf\r\n", None, "is empty"),
    ],
)
def test_unreadable_texts(tmp_path, content, encoding, message):
    (tmp_path / "text").write_bytes(content)
    with pytest.raises(InputError, match=message):
        stimuli.read_text(tmp_path / "text", encoding)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: stimuli.words({"ab": -1, "c": 2}, 9), "must not be negative"),
        (lambda: stimuli.words([""], 9), "at least one symbol"),
        (lambda: stimuli.words(["a"], 9, gap=(3, 1)), "longest gap"),
        (lambda: stimuli.words(["a"], 9).symbols, "give it a `seed`"),
        (lambda: stimuli.sequence([0, 2], "ab"), "from -1 to 1"),
        (lambda: stimuli.signals(reward=np.zeros((2, 2))), "one value per step"),
    ],
)
def test_bad_stimuli(make, message):
    with pytest.raises(InputError, match=message):
        make()
