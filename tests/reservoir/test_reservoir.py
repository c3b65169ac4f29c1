import pickle

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import spikingsorn as ss
from spikingsorn.errors import InputError
from spikingsorn.reservoir import SORN, EchoStateNetwork, PopulationCode, mackey_glass, narma10

TEXT = "abbbcedddf" * 30
SERIES = np.random.default_rng(0).random((300, 2))


def test_the_states_are_those_of_a_network_that_is_run_by_hand():
    net = ss.Network(ss.load_model("lazar2009"), seed=4, alphabet="abcdef")
    for steps in (300, 200):
        net["E.x"] = net["I.x"] = 0
        net.run(TEXT[:steps])
    net["E.x"] = net["I.x"] = 0
    expected = net.run("edddf", freeze=net.model.rule_names)["E.x"]
    np.testing.assert_array_equal(
        SORN(plastic_steps=500, random_state=4).fit(TEXT).transform("edddf"), expected
    )


@pytest.mark.parametrize(
    "X", [TEXT, list(TEXT), np.arange(300) % 7, SERIES], ids=["str", "list", "codes", "series"]
)
def test_transform_changes_nothing_and_survives_pickling(X):
    sorn = SORN(plastic_steps=600).fit(X)
    states = sorn.transform(X)
    assert states.shape == (300, 200)
    assert 0.02 < states.mean() < 0.5
    np.testing.assert_array_equal(sorn.transform(X[:50]), states[:50])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(sorn)).transform(X), states)


def test_smoothing_is_a_leaky_average_and_no_sequence_affects_the_next():
    sorn, words = SORN(plastic_steps=500, smoothing=(0, 4)).fit(TEXT), ["abbbc", "ed", "abbbc"]
    states, smooth = np.hsplit(sorn.transform("abbbc"), 2)
    expected = np.zeros(200)
    for row in states:
        expected += (1 - np.exp(-1 / 4)) * (row - expected)
    assert smooth[-1] == pytest.approx(expected)
    last, mean = (sorn.set_params(output=output).transform(words) for output in ("last", "mean"))
    assert last[0] == pytest.approx(np.r_[states[-1], expected])
    assert mean[2, :200] == pytest.approx(states.mean(axis=0))
    np.testing.assert_array_equal(last[0], last[2])


def test_a_pipeline_classifies_sequences_by_a_letter_that_is_gone():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=60)
    words = [
        "".join(rng.choice(list("xyz"), rng.integers(1, 5))) + "ab"[label] + "xy"
        for label in labels
    ]
    pipeline = make_pipeline(SORN(plastic_steps=2_000, output="last"), RidgeClassifier())
    assert cross_val_score(pipeline, words, labels, cv=2).mean() > 0.9


def test_a_frozen_rule_leaves_its_weights_and_pools_make_room():
    untrained, control = (
        SORN(plastic_steps=steps, freeze=["stdp", "scaling"]).fit(SERIES) for steps in (0, 300)
    )
    assert (untrained.network_.weights("E_to_E") != control.network_.weights("E_to_E")).nnz == 0
    assert [len(pool) for pool in control.network_.pools.values()] == [2] * 40
    assert (
        len(SORN(parameters={"pool_size": 4}, plastic_steps=0).fit(SERIES).network_.pools["0"]) == 4
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SORN().fit(SERIES[:, 0]), "reshape"),
        (lambda: SORN().fit(""), "at least one step"),
        (lambda: SORN(output="last").fit(TEXT), "list of sequences"),
        (lambda: SORN(output="final").fit(TEXT), "unknown output"),
        (lambda: SORN(smoothing=-1).fit(TEXT), "smoothing"),
        (lambda: SORN(code=PopulationCode()).fit(TEXT), "holds symbols"),
        (lambda: SORN("miner2016").fit(TEXT), "binary units"),
        (lambda: SORN(plastic_steps=0).fit(TEXT).transform("abz"), "unknown symbol 'z'"),
        (lambda: SORN(plastic_steps=0).fit(TEXT).transform(SERIES), "fitted to symbols"),
        (lambda: PopulationCode(levels=1).fit(SERIES), "levels"),
        (lambda: EchoStateNetwork(leak=2).fit(SERIES), "leak"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_population_code_keeps_the_value_and_scikit_learns_contract():
    code = PopulationCode(levels=11).fit([[0.0], [10.0]])
    values = np.array([4.3, 5, 5.9])
    activity = code.transform(values[:, None])
    assert activity @ np.arange(11) / activity.sum(axis=1) == pytest.approx(values, abs=1e-3)
    assert code.transform([[99.0]])[0, -1] == 1
    check_estimator(PopulationCode(), on_skip=None)


@pytest.mark.slow
def test_the_echo_state_network_is_that_of_reservoirpy():
    nodes = pytest.importorskip("reservoirpy.nodes")
    ours = EchoStateNetwork(50, leak=0.4).fit(SERIES)
    theirs = nodes.Reservoir(W=ours.weights_, Win=ours.input_weights_, bias=ours.bias_, lr=0.4)
    assert ours.transform(SERIES) == pytest.approx(theirs.run(SERIES))
    assert np.abs(np.linalg.eigvals(ours.weights_)).max() == pytest.approx(0.9)


def test_narma_obeys_its_recurrence_and_stays_bounded():
    inputs, y = narma10(100_000, seed=1)
    u, t = inputs[:, 0], np.arange(10, 100_000)
    recent = sum(y[t - back] for back in range(1, 11))
    assert np.allclose(
        y[t], 0.3 * y[t - 1] + 0.05 * y[t - 1] * recent + 1.5 * u[t - 9] * u[t] + 0.1
    )
    assert y.max() <= 1.5


def test_mackey_glass_follows_its_equation_from_its_own_past():
    x = mackey_glass(200, seed=2)[:, 0]
    past = CubicSpline(np.arange(200), x)
    solved = solve_ivp(
        lambda t, now: 0.2 * past(t - 17) / (1 + past(t - 17) ** 10) - 0.1 * now,
        (20, 199),
        [x[20]],
        t_eval=np.arange(20, 200),
        rtol=1e-7,
    )
    assert solved.y[0] == pytest.approx(x[20:], abs=1e-3)
    assert np.ptp(x) > 0.7
