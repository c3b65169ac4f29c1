"""The experiments of the talk: their protocols on small cases, and their claims on ten networks."""

import numpy as np
import pandas as pd
import pytest

import spikingsorn as ss
from spikingsorn import experiments
from spikingsorn.experiments import Options, Result, counting, decisions, occluder, spontaneous

BRIEF = {"plastic_steps": 2_000}
CUES = BRIEF | {"prior": [0.5, 0.75], "readout_steps": 2_000, "trials": 5, "probe_trials": 1}
SMALL = {
    "homeostasis": BRIEF | {"analysed_steps": 1_000},
    "counting": BRIEF | {"size": 200, "n": [8, 14], "readout_steps": 500},
    "representation": BRIEF | {"pca_states": 400, "clustered_states": 200},
    "occluder": {"plastic_steps": [0, 1_000], "readout_steps": 1_000},
    "spontaneous": BRIEF
    | {"probability": [0.5, 0.67], "evoked_steps": 500, "spontaneous_steps": 2_000},
    "divergence": {"plastic_steps": [0, 1_000], "sampled_steps": 2_000},
    "prior": CUES,
    "inference": CUES,
    "decisions": BRIEF | {"readout_steps": 2_000, "trials": 20},
    "expectation": BRIEF | {"rest_steps": 500, "test_steps": 1_000},
    "series": BRIEF | {"training_steps": 500, "test_steps": 200},
}


@pytest.mark.parametrize("name", SMALL)
def test_a_small_run_gives_finite_claims_that_survive_saving(name, tmp_path, monkeypatch):
    monkeypatch.setattr(ss.plots, "save", lambda figure, *paths: figure.draw_without_rendering())
    result = experiments.measure(name, 3, Options(parameters=SMALL[name]))
    result.save(tmp_path)
    values = [claim.value for claim in result.claims]
    assert values
    assert np.isfinite(values).all()
    assert [claim.value for claim in Result.load(tmp_path).claims] == pytest.approx(values)


def test_tables_do_not_depend_on_the_workers():
    def performance(workers):
        options = Options(networks=2, parameters=SMALL["counting"], workers=workers)
        return experiments.run("counting", options).tables["performance"]

    pd.testing.assert_frame_equal(performance(1), performance(2), check_exact=True)


def test_an_override_reaches_the_model():
    options = Options(parameters={"plastic_steps": 10_000, "target_rate": 0.2})
    result = experiments.measure("homeostasis", 0, options)
    rates = result.tables["statistics"].set_index("network").rate
    assert rates["Full"] == pytest.approx(0.2, abs=0.01)
    assert result.record["parameters"]["models"][0]["target_rate"] == 0.2


def test_a_perfect_counter_scores_one_and_the_last_letter_alone_does_not():
    words = counting.counting_words(20, 20_000, seed=0)
    condition = 22 * words.word + words.position
    perfect = counting.performance(np.eye(44)[condition[:-1]], condition[1:], 20)
    assert perfect == pytest.approx(1, abs=0.01)
    assert counting.performance(np.eye(6)[words.symbols[:-1]], condition[1:], 20) < 0.2


def test_margins_predict_the_simulator_with_and_without_a_flip():
    net = ss.Network(ss.load_model("lazar2009"), seed=2, alphabet="123456789")
    words, frozen = ss.stimuli.words(occluder.WORDS, steps=3_000, seed=2), net.model.rule_names
    net.run(words)
    run = net.run(words[:100], record=["E.x", "I.x"], freeze=frozen)
    margins = occluder.next_margins(net, run, words[:100])
    np.testing.assert_array_equal(margins > 0, run["E.x"][1:])

    flipped, expected = np.random.default_rng(5).integers(200, size=99), []
    for step, unit in enumerate(flipped):
        net["E.x"], net["I.x"] = run["E.x"][step] ^ (np.arange(200) == unit), run["I.x"][step]
        following = net.run(words[step + 1 : step + 2], freeze=frozen)["E.x"][0]
        expected.append(np.sum(following != run["E.x"][step + 1]))
    spread = ss.analysis.perturbation_spread(run["E.x"][:-1], margins, net.weights("E_to_E"), 5)
    assert list(spread) == expected


def test_only_states_that_bear_on_the_choice_predict_it():
    rng = np.random.default_rng(0)
    states = rng.random((2_000, 20)) < 0.3
    accuracy, baseline = decisions.predictability(states, states[:, 0].astype(int), rng)
    assert (accuracy, baseline) == pytest.approx((1, 0.7), abs=0.03)
    accuracy, baseline = decisions.predictability(states, rng.integers(2, size=2_000), rng)
    assert (accuracy, baseline) == pytest.approx((0.5, 0.5), abs=0.04)


def test_a_clock_spells_words_but_has_no_memory_of_them():
    rng = np.random.default_rng(0)
    letters = np.array([list(word) for word in spontaneous.WORDS])
    positions = np.arange(20_000) % 4
    clock = letters[rng.integers(2, size=20_000), positions]
    speaker = letters[rng.integers(2, size=5_000).repeat(4), positions]
    for labels, forward in ((clock, 0.5), (speaker, 1)):
        shuffled = ss.analysis.shuffle_words(labels, spontaneous.WORDS)
        assert (shuffled == letters[:, positions]).any(axis=0).all()
        assert sorted(shuffled) == sorted(labels)
        for sequence, expected in ((labels, forward), (shuffled, 0.5)):
            measured = ss.analysis.transition_probability(sequence, spontaneous.WORDS)
            assert measured == pytest.approx(expected, abs=0.02)


def test_a_models_parameter_is_accepted_beside_a_condition_without_a_model():
    options = Options(parameters=SMALL["counting"] | {"eta_stdp": 0.002})
    result = experiments.measure("counting", 0, options)
    assert "echo state" in set(result.tables["performance"].network)


@pytest.mark.slow
@pytest.mark.parametrize("name", SMALL)
def test_every_claim_of_the_short_form_holds(name):
    claims = experiments.run(name, Options(short=True)).claims
    assert [claim for claim in claims if claim.passed != claim.expected] == []
