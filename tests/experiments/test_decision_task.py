"""Mixed cues and the decision task, for any number of words."""

import numpy as np
import pytest

import spikingsorn as ss
from spikingsorn.errors import InputError
from spikingsorn.experiments import DecisionTask, Trials
from spikingsorn.stimuli import cue_mixtures, mixed_cues

WORDS = ["AXM", "BXXN", "CO"]


@pytest.fixture
def net():
    return ss.Network(ss.load_model("lazar2009", drive=100), seed=1, alphabet="ABCMNOX")


def test_the_mixtures_are_all_the_ways_to_share_the_units():
    expected = [[a, b, 4 - a - b] for a in range(5) for b in range(5 - a)]
    assert cue_mixtures(3, 4).tolist() == expected


@pytest.mark.parametrize("gap", [0, 2, (1, 4)])
def test_a_mixed_cue_drives_its_numbers_of_units_and_goes_on_as_a_word(net, gap):
    mixtures = np.tile([[10, 0, 0], [0, 0, 3], [2, 5, 3]], (500, 1))
    cues = mixed_cues(net, WORDS, mixtures, gap, seed=3)
    net["E.T"] = 50  # so that exactly the driven units fire
    x = net.run(cues.stimulus, freeze=net.model.rule_names)["E.x"]

    driven = np.column_stack([x[cues.onsets][:, net.pools[word[0]]].sum(axis=1) for word in WORDS])
    np.testing.assert_array_equal(driven, mixtures)
    assert x[cues.onsets[1::3]][:, net.pools["C"]].mean(axis=0) == pytest.approx(0.3, abs=0.07)
    assert (set(cues.word[::3]), set(cues.word[1::3])) == ({0}, {2})
    assert np.bincount(cues.word[2::3]) / 500 == pytest.approx([0.2, 0.5, 0.3], abs=0.06)
    lengths = np.array([3, 4, 2])[cues.word]
    assert set(np.diff(cues.onsets) - lengths[:-1]) == set(range(np.min(gap), np.max(gap) + 1))
    for number, word in enumerate(WORDS):
        for position, letter in enumerate(word[1:], start=1):
            assert x[cues.onsets[cues.word == number] + position][:, net.pools[letter]].all()
    assert x.sum() == mixtures.sum() + 10 * (lengths - 1).sum()


@pytest.mark.parametrize("hold", [1, 3])
def test_a_readout_at_the_cue_takes_the_majority_of_three(net, hold):
    task, frozen = DecisionTask(WORDS, decision=0, gap=2, hold=hold), net.model.rule_names
    net["E.T"] = 50
    ordinary = task.observe(net, [6, 3, 1], 3_000, frozen)
    shares = np.bincount(ordinary.word) / len(ordinary.word)
    assert shares == pytest.approx([0.6, 0.3, 0.1], abs=0.06)
    assert (ordinary.states[ordinary.onsets].sum(axis=1) == 10 * hold).all()

    mixtures = [[6, 2, 2], [1, 7, 2], [3, 2, 5]]
    trials = task.test(net, mixtures, 4, frozen, fillers=2, prior=[1, 0, 0])
    choices = task.choose(task.fit_readout(ordinary), trials)
    assert (
        ss.analysis.choice_shares(mixtures, trials.mixtures, choices).tolist() == np.eye(3).tolist()
    )
    assert np.diff(trials.onsets).min() >= 2 * 5 + 4


def test_a_control_sees_the_same_trials(net):
    task, control = DecisionTask(WORDS, decision=1), net.copy()
    task.train(net, [1, 1, 1], 500)
    task.train(control, [1, 1, 1], 500, freeze=["stdp"])
    first, second = (task.test(arm, cue_mixtures(3, 10), 2) for arm in (net, control))
    np.testing.assert_array_equal(first.mixtures, second.mixtures)
    np.testing.assert_array_equal(first.word, second.word)


def test_only_the_unbalanced_readout_learns_the_prior_from_uninformative_states():
    task = DecisionTask(["AXXM", "BXXN", "CXXO"], decision=2)
    word = np.repeat([0, 1, 2], [7_000, 2_000, 1_000])
    clock = Trials(
        np.tile(np.eye(4), (10_000, 1)), 4 * np.arange(10_000), word, 10 * np.eye(3)[word]
    )
    assert task.fit_readout(clock)(np.eye(4))[2] == pytest.approx(1 / 3, abs=0.001)
    unbalanced = task.fit_readout(clock, balanced=False)
    assert unbalanced(np.eye(4))[2] == pytest.approx([0.7, 0.2, 0.1], abs=0.001)


TASK = DecisionTask(WORDS, decision=1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net: DecisionTask("AXM", 1), "two or more words"),
        (lambda net: DecisionTask(["AX", "AY"], 1), "a letter of its own"),
        (lambda net: DecisionTask(WORDS, 2), "at most 1"),
        (lambda net: DecisionTask(WORDS, 1, gap=(3, 1)), "longest gap"),
        (lambda net: TASK.train(net, [0.5, 0.5], 10), "3 frequencies"),
        (lambda net: TASK.fit_readout(TASK.observe(net, [1, 1, 0], 100)), "'CO' is in none"),
        (lambda net: TASK.test(net, [[5, 5]], 1), "rows of 3"),
        (lambda net: TASK.test(net, [[11, 0, 0]], 1), "pool size, 10"),
        (lambda net: TASK.test(net, [[0.5, 0.5, 0]], 1), "whole numbers"),
        (lambda net: TASK.test(net, [[0, 0, 0]], 1), "drives no unit"),
        (lambda net: TASK.test(net, [[5, 5, 0]], 1, prior=[1, 1, 1]), "together"),
        (lambda net: mixed_cues(net, ["AX", "ZX"], [[5, 5]]), "unknown symbol 'Z'"),
        (lambda net: cue_mixtures(40, 40), "memory"),
    ],
)
def test_mistakes_are_named(net, call, message):
    with pytest.raises(InputError, match=message):
        call(net)
