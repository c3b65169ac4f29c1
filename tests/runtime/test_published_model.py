"""The compiled network is the published model, spike for spike."""

import numpy as np
import pytest
from literal import drive_of, literal_sorn

import spikingsorn as ss

slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("parameters", "freeze"),
    [
        ({"size": 61}, []),
        ({"size": 61}, ["stdp"]),
        ({"size": 61}, ["scaling"]),
        ({"size": 61}, ["ip"]),
        ({"size": 61, "eta_stdp": 0.01, "eta_ip": 0.01}, []),
        ({"size": 61, "eta_stdp": 0.1, "in_degree": 3}, []),
        ({"size": 61, "ei_in_degree": 5, "drive": 0.5}, []),
        ({"size": 61, "inhibition": "delayed", "T_i_max": 1}, []),
        ({"size": 200}, []),
        pytest.param({"size": 200, "inhibition": "delayed", "T_i_max": 1}, [], marks=slow),
        pytest.param({"size": 200, "eta_stdp": 0.02}, ["ip"], marks=slow),
        pytest.param({"size": 7, "eta_stdp": 0.004}, [], marks=slow),
        pytest.param({"size": 333, "eta_stdp": 0.004}, [], marks=slow),
    ],
)
def test_every_spike_equals_the_literal_equations(parameters, freeze):
    net = ss.Network(ss.load_model("lazar2009", **parameters), seed=3, alphabet="abcdef")
    stimulus = ss.stimuli.random_symbols("abcdef", 20_000, seed=4)
    x, y, pseudo, thresholds, weights = literal_sorn(net, drive_of(net, stimulus), freeze)
    recording = net.run(stimulus, record=["E.x", "I.x", "E.x_pseudo"], freeze=freeze)
    assert 0.01 < x.mean() < 0.9
    np.testing.assert_array_equal(recording["E.x"], x)
    np.testing.assert_array_equal(recording["I.x"], y)
    np.testing.assert_array_equal(recording["E.x_pseudo"], pseudo)
    np.testing.assert_allclose(net["E.T"], thresholds, atol=1e-12)
    np.testing.assert_allclose(net.weights("E_to_E").toarray(), weights, atol=1e-9)


def test_edits_count_from_the_next_step():
    rng = np.random.default_rng(0)
    net = ss.Network(ss.load_model("lazar2009", size=61), seed=1)
    for _ in range(8):
        net["E.x"], net["I.x"] = rng.random(61) < 0.3, rng.random(12) < 0.5
        net["E.T", rng.integers(61)] = 0.3
        for name in rng.permutation(["E_to_E", "I_to_E", "E_to_I"])[:2]:
            shape, density = net.weights(name).shape, rng.choice([0.2, 1])
            _, sources = shape
            drawn = rng.random(shape) * (rng.random(shape) < density)
            net.set_weights(name, drawn / (sources * density))
        drive = rng.normal(0, 0.3, (50, 61))
        x, _, _, _, weights = literal_sorn(net, drive)
        np.testing.assert_array_equal(net.run(drive)["E.x"], x)
        np.testing.assert_allclose(net.weights("E_to_E").toarray(), weights, atol=1e-12)


def test_a_row_that_empties_stays_empty_until_it_regrows():
    net = ss.Network(ss.load_model("lazar2009", size=61, eta_stdp=0.3, eta_ip=0), seed=1)
    weights = np.zeros((61, 61))
    weights[0, 1] = 0.2
    net.set_weights("E_to_E", weights)
    net["E.T"], net["E.x"] = 5, np.arange(61) == 0
    fire = 10 * np.eye(61)
    net.run(fire[[1]])  # the target fired before the source
    assert net.weights("E_to_E").data.tolist() == [0]
    net.run(fire[[0]])
    assert net.weights("E_to_E").data.tolist() == [1]


@slow
@pytest.mark.parametrize("eta", [0.001, 0.05])
def test_rows_sum_to_one_after_ten_million_steps(eta):
    net = ss.Network(ss.load_model("lazar2009", eta_stdp=eta), seed=1)
    net.run(ss.stimuli.random_symbols("abcdef", 10**7), record=[])
    np.testing.assert_allclose(net.weights("E_to_E").sum(axis=1), 1, rtol=0, atol=1e-9)
