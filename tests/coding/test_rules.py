"""Each learning rule against its equation, entry by entry, and against an independent solution."""

import itertools

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.cluster import KMeans
from sklearn.decomposition import FastICA

from spikingsorn import coding
from spikingsorn.coding.autoencoder import backpropagate
from spikingsorn.coding.retina import rectify
from spikingsorn.errors import InputError


def gaussian(seed, n=20_000):
    random = np.random.default_rng(seed)
    return random.normal(size=(n, 4)) * [3, 2, 1, 0.5] @ np.linalg.qr(random.normal(size=(4, 4)))[0]


def assert_is_gradient(function, arrays, gradients):
    for k, (array, gradient) in enumerate(zip(arrays, gradients, strict=True)):

        def varied(flat, k=k, shape=array.shape):
            return function(*arrays[:k], flat.reshape(shape), *arrays[k + 1 :])

        np.testing.assert_allclose(
            gradient.ravel(), approx_fprime(array.ravel(), varied, 1e-7), atol=1e-5
        )


def test_backpropagation_descends_the_error():
    random = np.random.default_rng(0)
    x = random.uniform(size=(6, 5))
    weights = [random.normal(size=shape) for shape in [(3, 5), 3, (5, 3), 5]]
    assert_is_gradient(lambda *w: -backpropagate(x, *w)[0], weights, backpropagate(x, *weights)[1])


def test_the_autoencoder_answers_in_the_units_of_the_data():
    X = np.eye(8) * np.arange(1, 9) * 100 - 30
    learner = coding.Autoencoder(random_state=0)
    errors = np.abs(learner.inverse_transform(learner.fit_transform(X)) - X)
    assert (errors < 0.2 * np.ptp(X, axis=0)).all()


def test_hebbian_modes_grow_exponentially():
    X = gaussian(0, 500)
    hebb = coding.LinearHebb(time_step=1e-4, n_steps=2000, random_state=0).fit(X)
    variances = np.linalg.eigvalsh(np.cov(X.T, bias=True))[::-1]
    np.testing.assert_allclose(
        hebb.modes_, hebb.modes_[0] * np.exp(np.outer(hebb.times_, variances)), rtol=2e-3
    )


def test_one_step_of_sangers_rule_is_its_equation():
    X = gaussian(1, 11)
    sanger = coding.Sanger(3, learning_rate=0.02, decay_steps=5, random_state=0).partial_fit(X[:10])
    w, x, eta = sanger.components_.copy(), X[10] - X.mean(axis=0), 0.02 / (1 + 10 / 5)
    y = w @ x
    change = [
        [eta * y[i] * (x[j] - sum(y[k] * w[k, j] for k in range(i + 1))) for j in range(4)]
        for i in range(3)
    ]
    np.testing.assert_allclose(sanger.partial_fit(X[10:]).components_ - w, change, atol=1e-14)


def test_sangers_first_unit_obeys_ojas_rule():
    X = gaussian(2, 500)
    oja, sanger = (
        learner.partial_fit(X)
        for learner in (coding.Oja(random_state=3), coding.Sanger(3, random_state=3))
    )
    np.testing.assert_allclose(oja.components_[0], sanger.components_[0], atol=1e-12)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-6, 0), (1e6, 1e9)])
def test_the_default_rates_find_the_eigenvectors_at_any_scale(scale, offset):
    X = gaussian(3, 1000) * scale + offset
    E = np.linalg.eigh(np.cov(X.T))[1][:, ::-1]
    for learner in (coding.Sanger(3, random_state=0), coding.LinearHebb(random_state=0)):
        W = learner.fit(X).components_
        np.testing.assert_allclose(np.abs(W @ E), np.eye(4)[: len(W)], atol=0.08)


def test_the_default_rate_survives_outliers():
    X = np.random.default_rng(0).standard_cauchy((3000, 5))
    assert np.linalg.norm(coding.Oja(random_state=0).partial_fit(X).components_) < 1.2


@pytest.mark.parametrize(("nonlinearity", "sources"), [("cube", "laplace"), (np.tanh, "uniform")])
def test_the_nonlinear_rule_finds_a_source_that_fastica_finds(nonlinearity, sources):
    mixed = getattr(np.random.default_rng(0), sources)(size=(20_000, 2)) @ [[1, 0.2], [0.6, 1]]
    white = coding.Whitening().fit_transform(mixed)
    rate = 0.002 if nonlinearity == "cube" else 0.03
    found = coding.NonlinearHebb(nonlinearity, learning_rate=rate, random_state=0).fit_transform(
        white
    )
    independent = FastICA(fun="cube", random_state=0).fit_transform(mixed)
    assert np.abs(np.corrcoef(found.T, independent.T)[0, 1:]).max() > np.cos(np.radians(15))


@pytest.mark.parametrize(("winner", "unit"), [("dot", 1), ("nearest", 0)])
def test_only_the_winner_moves(winner, unit):
    units = coding.WinnerTakeAll(2, winner=winner, learning_rate=0.5, decay_steps=None).partial_fit(
        np.eye(2)
    )
    units.components_ = np.array([[1.0, 0], [3, 0]])
    expected = units.components_.copy()
    expected[unit] = (expected[unit] + [1, 1]) / 2
    np.testing.assert_array_equal(units.transform([[1, 1]]), np.eye(2)[[unit]])
    np.testing.assert_allclose(units.partial_fit([[1, 1]]).components_, expected)


@pytest.mark.parametrize("seed", range(3))
def test_competition_reaches_the_energy_of_k_means(seed):
    X = np.random.default_rng(seed).normal(np.repeat(np.eye(5) * np.arange(1, 6), 60, axis=0), 0.1)
    optimum = KMeans(5, n_init=5, random_state=0).fit(X).inertia_ / 2
    assert optimum <= coding.WinnerTakeAll(5, random_state=seed).fit(X).energy(X) < 1.02 * optimum


def test_one_step_of_foldiaks_network_is_its_equations():
    X, _ = coding.random_bars(340, 4, random_state=0)
    net = coding.Foldiak(8, p=0.25, random_state=0).partial_fit(X[:330])
    fired = 0
    for x in X[330:]:
        q, w, t = net.components_.copy(), net.lateral_.copy(), net.thresholds_.copy()
        settled = np.zeros(8)
        for _ in range(100):
            u = np.array([q[i] @ x + w[i] @ settled - t[i] for i in range(8)])
            settled += 0.1 * (1 / (1 + np.exp(-10 * u)) - settled)
        y = settled > 0.5
        for i, j in itertools.product(range(8), repeat=2):
            w[i, j] = 0 if i == j else min(0, w[i, j] - 0.1 * (y[i] * y[j] - 0.25**2))
        np.testing.assert_array_equal(net.transform([x])[0], y)
        net.partial_fit([x])
        np.testing.assert_allclose(net.lateral_, w, atol=1e-14)
        np.testing.assert_allclose(
            net.components_, [q[i] + 0.02 * y[i] * (x - q[i]) for i in range(8)]
        )
        np.testing.assert_allclose(net.thresholds_, t + 0.02 * (y - 0.25))
        fired += y.sum()
    assert fired > 5


def test_bars_are_found_only_where_they_are():
    bars = coding.bar_patterns(4)
    np.testing.assert_array_equal(bars[5].reshape(4, 4), [[0, 1, 0, 0]] * 4)
    assert list(coding.find_bars([bars[2] + 0.1, bars[0] + bars[1], np.ones(16), bars[7]])) == [
        -1,
        -1,
        0,
        *[-1] * 4,
        3,
    ]
    with pytest.raises(InputError, match="square"):
        coding.find_bars(np.ones((2, 15)))


def test_random_bars_cover_a_pixel_as_often_as_chance_says():
    images, lit = coding.random_bars(5000, random_state=0)
    assert images.mean() == pytest.approx(1 - (7 / 8) ** 2, abs=0.01)
    np.testing.assert_array_equal(images @ coding.bar_patterns().T >= 8 * lit, True)


def test_a_moving_bar_keeps_its_direction_until_it_restarts():
    frames, shown, age = coding.moving_bar(3000, random_state=0)
    np.testing.assert_array_equal(frames, coding.bar_patterns()[shown])
    step = np.diff(shown) % 8
    assert set(step[age[1:] >= 1]) == {1, 7}
    np.testing.assert_array_equal(step[1:][age[2:] >= 2], step[:-1][age[2:] >= 2])
    assert np.mean(age == 0) == pytest.approx(0.1, abs=0.02)


def posterior_information(retina, x, W, a, b):
    """½ ln det C + ½ ln det(C⁻¹ + WᵀG M₀⁻¹ GW), which shares no algebra with the model's."""
    C, nats = retina.covariance_, []
    for g in rectify(x @ W.T, a, b)[1]:
        GW = g[:, None] * W
        noise = retina.input_noise**2 * GW @ GW.T + retina.output_noise**2 * np.eye(len(W))
        nats.append(
            np.log(
                np.linalg.det(C)
                * np.linalg.det(np.linalg.inv(C) + GW.T @ np.linalg.solve(noise, GW))
            )
            / 2
        )
    return np.mean(nats)


def test_the_retinas_gradient_is_that_of_its_objective():
    random, X = np.random.default_rng(0), gaussian(0, 200)
    retina = coding.Retina(3, n_steps=0).fit(X)
    arrays = [random.normal(size=shape) for shape in [(3, 4), 3, 3]]
    x, price = X[:7], random.uniform(size=3)

    def objective(W, a, b):
        return posterior_information(retina, x, W, a, b) - price @ rectify(x @ W.T, a, b)[0].mean(
            axis=0
        )

    assert_is_gradient(objective, arrays, retina._gradient(x, *arrays, price)[1])


def test_the_retinas_score_is_the_information_in_bits():
    X = gaussian(0, 200)
    retina = coding.Retina(3, n_steps=100, random_state=5).fit(X)
    noisy = X - X.mean(axis=0) + np.random.RandomState(5).normal(0, 0.4, X.shape)
    nats = posterior_information(
        retina, noisy, retina.components_, retina.log_gains_, retina.thresholds_
    )
    assert retina.score(X) == pytest.approx(nats / np.log(2), rel=1e-9)


def test_a_known_receptive_field_is_recovered():
    def field(row, column):
        squared = np.sum((np.indices((11, 11)).T - [row, column]).T ** 2, axis=0).ravel()
        return np.exp(-squared / (2 * 1.2**2)) - 0.3 * np.exp(-squared / (2 * 2.4**2))

    cells = coding.fit_receptive_fields(
        [field(3, 6), field(7, 3), -field(4, 6), np.cos(np.arange(121) * 2.0)]
    )
    assert list(cells.type[:3]) == ["ON", "ON", "OFF"]
    assert list(cells.centre_surround) == [True, True, True, False]
    np.testing.assert_allclose(
        cells.loc[0, ["row", "column", "width", "surround", "r2"]].tolist(), [3, 6, 1.2, -0.3, 1]
    )
    assert coding.mosaic_spacing(cells[:3]) == pytest.approx((5, 1))
