"""The rules for binary units, against their equations with dense matrices, or closed forms."""

import numpy as np
import pytest
from scipy.stats import norm

import spikingsorn as ss
from spikingsorn.experiments.counting import counting_words

SIZE = 47


def five_rules(**parameters):
    return ss.Network(ss.load_model("zheng2013", size=SIZE, **parameters), seed=1)


def existing(net, projection):
    matrix = net.weights(projection)
    matrix.data[:] = 1
    return matrix.toarray() > 0


def normalised(weights):
    sums = weights.sum(axis=1, keepdims=True)
    return weights / np.where(sums > 0, sums, 1)


@pytest.mark.parametrize("freeze", [[], ["inhibitory_scaling"], ["pruning"]])
def test_the_five_rules_equal_their_equations(freeze):
    """The test supplies the noise, as drive. From the simulator it takes only which pairs grow."""
    net = five_rules(noise_variance=0, eta_stdp=0.02, eta_inh=0.01, growth_rate=0.3)
    W_EE, W_EI, W_IE = (net.weights(name).toarray() for name in ("E_to_E", "I_to_E", "E_to_I"))
    exists, inhibits = existing(net, "E_to_E"), existing(net, "I_to_E")
    x, y, T_E, T_I = net["E.x"], net["I.x"], net["E.T"], net["I.T"]
    noise = np.random.default_rng(0).normal(0, 0.05**0.5, (1_500, SIZE))
    run = net.run(noise, record=["E.x", "E_to_E.alive"], freeze=freeze)
    born = deleted = floored = 0
    for xi, simulated, alive in zip(noise, run["E.x"], run["E_to_E.alive"], strict=True):
        x_new, y_new = 1.0 * (W_EE @ x - W_EI @ y - T_E + xi > 0), 1.0 * (W_IE @ x - T_I > 0)
        np.testing.assert_array_equal(simulated, x_new)
        T_E += 0.01 * (x_new - 0.1)
        W_EE = np.clip(W_EE + 0.02 * exists * (np.outer(x_new, x) - np.outer(x, x_new)), 0, 1)
        dies = exists & (W_EE < 1e-10) & ("pruning" not in freeze)
        grows = alive.reshape(SIZE, SIZE).T & ~(exists & ~dies)
        exists = exists & ~dies | grows
        W_EE = normalised(np.where(grows, 0.001, W_EE * exists))
        W_EI -= 0.01 * inhibits * np.outer(1 - x_new * (1 + 1 / 0.1), y)
        used_up = inhibits & (W_EI <= 0)
        W_EI = np.where(used_up, 0.001, W_EI.clip(max=1))
        W_EI = W_EI if "inhibitory_scaling" in freeze else normalised(W_EI)
        x, y = x_new, y_new
        born, deleted, floored = born + grows.sum(), deleted + dies.sum(), floored + used_up.sum()
    assert born == pytest.approx(450, abs=90)
    assert floored > 10
    assert deleted > 100 or "pruning" in freeze
    np.testing.assert_array_equal(existing(net, "E_to_E"), exists)
    np.testing.assert_allclose(net.weights("E_to_E").toarray(), W_EE, atol=1e-9)
    np.testing.assert_allclose(net.weights("I_to_E").toarray(), W_EI, atol=1e-9)


@pytest.mark.parametrize("variance", [0.05, 2])
def test_noise_is_gaussian_with_the_given_variance(variance):
    net = five_rules(noise_variance=variance)
    for name in ("E_to_E", "I_to_E", "E_to_I"):
        net.set_weights(name, np.zeros(net.weights(name).shape))
    scores = {name: np.linspace(-2.5, 2.5, len(net[f"{name}.T"])) for name in "EI"}
    net["E.T"], net["I.T"] = (variance**0.5 * scores[name] for name in "EI")
    run = net.run(steps=40_000, record=["E.x", "I.x"], freeze=set(net.model.rule_names) - {"noise"})
    for name in "EI":
        np.testing.assert_allclose(run[f"{name}.x"].mean(axis=0), norm.sf(scores[name]), atol=0.01)
    correlations = ss.analysis.correlations(np.hstack([run["E.x"], run["I.x"]]))
    assert np.abs(correlations - np.eye(SIZE + 9)).max() < 0.03


def test_growth_has_its_rate_and_favours_no_unit():
    counts, gained = [], np.zeros((SIZE, SIZE))
    for seed in range(40):
        net = ss.Network(five_rules(growth_rate=0.05).model, seed=seed)
        before = existing(net, "E_to_E")
        net.run(steps=2_000, record=[], freeze=["pruning"])
        new = existing(net, "E_to_E") & ~before
        counts.append(new.sum())
        gained += new
    assert np.mean(counts) == pytest.approx(100, abs=5)
    # Sources that sprout make it √2 times a Poisson count's.
    assert np.std(counts) == pytest.approx(14, abs=6)
    for axis in (0, 1):
        assert gained.sum(axis=axis).std() < 0.22 * gained.sum(axis=axis).mean()


def test_growth_fills_every_pair_once_and_none_onto_itself():
    net = five_rules(growth_rate=20)
    before = net.weights("E_to_E").toarray()
    net.run(steps=6_000, record=[], freeze=set(net.model.rule_names) - {"growth"})
    pairs = np.stack([net["E_to_E.i"], net["E_to_E.j"]])[:, net["E_to_E.alive"] == 1]
    assert pairs.shape == np.unique(pairs, axis=1).shape == (2, SIZE * (SIZE - 1))
    expected = np.where(before > 0, before, 0.001) * (1 - np.eye(SIZE))
    np.testing.assert_allclose(net.weights("E_to_E").toarray(), expected, atol=1e-15)


@pytest.mark.slow
def test_growth_in_the_avalanche_model_scales_with_the_pairs():
    net = ss.Network(ss.load_model("delpapa2017", size=100), seed=1)
    before = net.weights("E_to_E").nnz
    net.run(steps=100_000, record=[], freeze=["pruning"])
    born = net.weights("E_to_E").nnz - before
    assert born == pytest.approx(100_000 * 0.1 * 100 * 99 / 39_800, rel=0.1)


def test_a_row_emptied_by_pruning_gives_no_nan_and_regrows():
    net = five_rules(noise_variance=0, eta_stdp=1, eta_ip=0)
    weights = np.zeros((SIZE, SIZE))
    weights[0, 1] = 1
    net.set_weights("E_to_E", weights)
    net["E.T"], net["E.x"] = 5, np.arange(SIZE) == 0
    net.run(10 * np.eye(SIZE)[[1]], freeze=["growth"])  # the target fired before the source
    net.run(steps=5_000, freeze=["growth"])
    assert net.weights("E_to_E").nnz == 0
    assert all(np.isfinite(net[name]).all() for name in net)
    net.run(steps=10_000)
    np.testing.assert_allclose(net.weights("E_to_E").sum(axis=1), 1)


@pytest.mark.parametrize("freeze", [[], ["adaptation", "reward_stdp"], ["short_term", "scaling"]])
def test_soft_scaling_reward_adaptation_and_short_term_plasticity_equal_their_equations(freeze):
    model = ss.load_model("lazar2009", size=SIZE).without_rules("stdp")
    model = model.with_rules(
        ss.rules.ip(individual=True),
        ss.rules.soft_scaling(),
        ss.rules.reward_stdp(),
        ss.rules.adaptation(binary=True),
        ss.rules.short_term(),
    )
    model = model.with_parameters(
        eta_reward=0.02, b_adaptation=0.1, U=0.4, tau_facilitation="8 ms", tau_depression="3 ms"
    )
    net, rng = ss.Network(model, seed=2), np.random.default_rng(0)
    W, W_EI, W_IE = (net.weights(name).toarray() for name in ("E_to_E", "I_to_E", "E_to_I"))
    exists, T_E, T_I, H = existing(net, "E_to_E"), net["E.T"], net["I.T"], 0.1 + net["E.H_offset"]
    assert 0.09 <= H.min() < 0.093 < 0.107 < H.max() <= 0.11
    drive, rewards = rng.normal(0, 0.3, (1_000, SIZE)), rng.choice([-1, 0, 0.5, 1], 1_000)
    run = net.run(ss.stimuli.drive(drive).with_signals(reward=rewards), freeze=freeze)

    x, x_old, a = np.zeros((3, SIZE))
    y, u, r = np.zeros(len(T_I)), np.full(SIZE, 0.4), np.ones(SIZE)
    for v, reward, simulated in zip(drive, rewards, run["E.x"], strict=True):
        a *= 1 - 1 / 10
        if "reward_stdp" not in freeze:
            timing = np.outer(x, x_old) - np.outer(x_old, x)
            W = np.clip(W + reward * 0.02 * exists * timing, 0, 1)
        u, r = 0.4 + (u - 0.4) * np.exp(-1 / 8), 1 + (r - 1) * np.exp(-1 / 3)
        released = u * r * x
        if "short_term" not in freeze:
            u, r = u + 0.4 * (1 - u) * x, r - released
        x_old, x = x, 1.0 * (W @ released - W_EI @ y - a - T_E + v > 0)
        np.testing.assert_array_equal(simulated, x)
        y = 1.0 * (W_IE @ x - T_I > 0)
        T_E += 0.001 * (x - H)
        a += 0.1 * x * ("adaptation" not in freeze)
        if "scaling" not in freeze:
            W *= 0.9 + 0.1 / (0.5 * W.sum(axis=1, keepdims=True) + 0.5 * W.sum(axis=0))
    assert 0.05 < run["E.x"].mean() < 0.3
    np.testing.assert_allclose(net.weights("E_to_E").toarray(), W, atol=1e-12)
    np.testing.assert_allclose(net["E.T"], T_E, atol=1e-12)


def test_the_rewarded_outputs_equal_their_equations():
    net = ss.Network("aswolinskiy2015", seed=1, alphabet="abcdef")
    words = counting_words(4, 1_500, seed=1)
    net["O.frequency"] = frequency = np.array([1, 4, 1, 4, 1, 1]) / 12
    W, T, x, reward = net.weights("E_to_O").toarray(), net["O.T"], net["E.x"], 0
    with net.live() as live:
        for code in words.symbols:
            x_new = live.step("abcdef"[code], reward=reward)
            output = np.eye(6)[np.argmax(W @ x - T)]
            np.testing.assert_array_equal(net["O.x"], output)
            reward = 1 if output[code] else -1
            W = normalised(np.clip(W + reward * 0.001 * np.outer(output, x), 0, None))
            T += 0.005 * (output - frequency)
            x = x_new
        live.step(reward=reward)
    np.testing.assert_allclose(net.weights("E_to_O").toarray(), W, atol=1e-12)


def test_exactly_one_output_wins_a_tie():
    net = ss.Network("aswolinskiy2015")
    net["O.T"] = 0.2
    assert net.run(steps=1, record="O.x")["O.x"].sum() == 1


def test_new_units_wait_then_wire_in_and_reach_the_target_rate():
    model = five_rules().model.with_rules(ss.rules.neurogenesis())
    joining = {"joining_starts": 2_000, "joining_lasts": 5_000}
    net = ss.Network(model.with_parameters(dormant_fraction=10 / SIZE, **joining))
    new, thresholds = slice(SIZE - 10, None), net["E.T"]
    assert not net.run(steps=2_000)["E.x"][:, new].any()
    assert not (existing(net, "E_to_E")[new].any() or existing(net, "E_to_E")[:, new].any())
    np.testing.assert_allclose(net["E.T"][new], thresholds[new])

    first_spikes = 2_000 + net.run(steps=20_000)["E.x"][:, new].argmax(axis=0)
    delays = first_spikes - (2_250 + 500 * np.arange(10))
    assert (delays > 0).all()
    assert (delays < 1_000).all()  # a threshold falls by 0.001 per step, from at most 1
    np.testing.assert_allclose(net.run(steps=20_000)["E.x"][:, new].mean(axis=0), 0.1, atol=0.003)
    weights = net.weights("E_to_E").toarray()
    np.testing.assert_allclose(weights[new].sum(axis=1), 1)
    assert (weights[:, new].sum(axis=0) > 0).all()
