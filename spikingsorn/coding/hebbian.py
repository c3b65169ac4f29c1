"""Hebbian learning: the linear rule and its eigenmodes, Oja's, Sanger's and the non-linear rule."""

from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from spikingsorn.coding.base import (
    Learner,
    OnlineLearner,
    Seed,
    check_choice,
    check_count,
    check_number,
)
from spikingsorn.coding.whitening import eigenmodes, moments
from spikingsorn.errors import InputError

INITIAL_SD = 0.1
NONLINEARITIES: dict[str, Callable[[float], float]] = {
    "cube": lambda u: u**3,
    "tanh": np.tanh,
    "linear": lambda u: u,
}


class _LinearUnits(Learner):
    mean_: np.ndarray

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return W(x − `mean_`) for each row of X, samples × units."""
        return (self._new_data(X) - self.mean_) @ self.components_.T


class LinearHebb(_LinearUnits):
    """Hebb's rule for a linear unit y = w·x, averaged over the inputs: dw/dt = ⟨yx⟩ = Cw.

    In the basis of C's eigenvectors, v = Eᵀw, each mode grows on its own:

        v_i(t) = v_i(0) exp(λ_i t)

    So w turns towards the first principal component and grows without bound.

    Parameters
    ----------
    time_step : of Euler's method; by default 0.008 / λ₁.
    n_steps : how many steps to take.

    Attributes
    ----------
    components_ : 1 × features, the final w scaled to unit length.
    times_, trajectory_, modes_ : t, w(t) and v(t), with n_steps + 1 rows.
    variances_ : the eigenvalues λ, descending.
    """

    def __init__(
        self, *, time_step: float | None = None, n_steps: int = 3000, random_state: Seed = None
    ) -> None:
        self.time_step = time_step
        self.n_steps = n_steps
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Follow w from a small random start, under the covariance of X (samples × features)."""
        self.mean_, C = moments(self._training_data(X, ensure_min_samples=2))
        self.variances_, E = eigenmodes(C)
        dt = 0.008 / (self.variances_[0] or 1) if self.time_step is None else self.time_step
        check_number(time_step=dt)
        check_count(n_steps=self.n_steps)

        w = np.empty((self.n_steps + 1, len(C)))
        w[0] = check_random_state(self.random_state).normal(0, INITIAL_SD, len(C))
        with self._refusing_divergence("n_steps" if self.time_step is None else "time_step"):
            for t in range(self.n_steps):
                w[t + 1] = w[t] + dt * (C @ w[t])
            self.components_ = w[-1:] / np.sqrt(np.sum(w[-1] ** 2))
        self.times_, self.trajectory_, self.modes_ = dt * np.arange(len(w)), w, w @ E
        return self


class _OnlineHebb(_LinearUnits, OnlineLearner):
    """Feeds a rule with centred samples and a falling learning rate.

    The mean and the variance are those of the samples so far, so the weights do not depend on how a
    stream is cut into calls of `partial_fit`.
    """

    _least_steps = 20_000
    n_components: int
    learning_rate: float | None
    decay_steps: float | None

    def _check_parameters(self) -> None:
        check_count(n_components=self.n_components)
        if self.learning_rate is not None:
            check_number(learning_rate=self.learning_rate)
        if self.decay_steps is not None:
            check_number(decay_steps=self.decay_steps)

    def _start(self, X: np.ndarray, random: np.random.RandomState) -> None:
        if self.n_components > X.shape[1]:
            raise InputError(
                f"n_components={self.n_components} is more than the {X.shape[1]} feature(s) of X"
            )
        self.components_ = random.normal(0, INITIAL_SD, (self.n_components, X.shape[1]))
        self.components_ /= np.linalg.norm(self.components_, axis=1, keepdims=True).clip(min=1)
        self.mean_, self.total_variance_ = X[0].copy(), 0.0

    def _learn(self, X: np.ndarray, t: np.ndarray) -> None:
        means = self.mean_ + np.cumsum(X - self.mean_, axis=0) / (t + 1)[:, None]
        X = X - means
        power = np.sum(X**2, axis=1)
        variances = (t[0] * self.total_variance_ + np.cumsum(power)) / (t + 1)
        self.mean_, self.total_variance_ = means[-1].copy(), variances[-1]

        if self.learning_rate is None:
            # η‖x‖² is held to ½ at most, so that no outlier can throw the weights out of their
            # stable range.
            scale = np.maximum(variances / 0.08, power / 0.5)
            rates = 1 / np.where(scale > 0, scale, np.inf)
        else:
            rates = np.full(len(X), self.learning_rate)
        self._apply_rule(X, rates / (1 + t / (self.decay_steps or np.inf)))

    def _apply_rule(self, X: np.ndarray, rates: np.ndarray) -> None:
        raise NotImplementedError


class Sanger(_OnlineHebb):
    """Sanger's rule for linear units y = Wx: Δw_ij = η y_i (x_j − Σ_{k≤i} y_k w_kj).

    Row i of W approaches the i-th principal component, up to its sign.

    Parameters
    ----------
    n_components : the number of output units.
    learning_rate : η at the start. By default 0.08 over the total variance, which is stable at any
        scale.
    decay_steps : η falls as 1 / (1 + t / decay_steps); None keeps it constant.
    n_steps : how many samples `fit` presents; by default all of them, repeated to make 20,000 if
        there are fewer.

    Attributes
    ----------
    components_ : units × features, W.
    mean_ : the mean of the samples so far, which is subtracted from each.
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        learning_rate: float | None = None,
        decay_steps: float | None = 2000,
        n_steps: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.learning_rate = learning_rate
        self.decay_steps = decay_steps
        self.n_steps = n_steps
        self.random_state = random_state

    def _apply_rule(self, X: np.ndarray, rates: np.ndarray) -> None:
        W = self.components_
        for x, eta in zip(X, rates, strict=True):
            y = (W @ x)[:, None]
            W += eta * y * (x - (y * W).cumsum(axis=0))


class Oja(_OnlineHebb):
    """Oja's rule for one linear unit y = w·x: Δw = η y (x − y w).

    w approaches the first principal component, with unit length. Parameters and attributes are as
    for `Sanger`.
    """

    n_components = 1

    def __init__(
        self,
        *,
        learning_rate: float | None = None,
        decay_steps: float | None = 2000,
        n_steps: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.learning_rate = learning_rate
        self.decay_steps = decay_steps
        self.n_steps = n_steps
        self.random_state = random_state

    def _apply_rule(self, X: np.ndarray, rates: np.ndarray) -> None:
        w = self.components_[0]
        for x, eta in zip(X, rates, strict=True):
            y = w @ x
            w += eta * y * (x - y * w)


class NonlinearHebb(_OnlineHebb):
    """Hebb's rule for one non-linear unit y = f(w·x): Δw = η y x.

    After each step, w is scaled to unit length. f brings in moments above the second, so the rule
    finds structure in whitened data, where a linear unit has no preferred direction. Put
    `Whitening` before it. `transform` returns the projection w·x, before f.

    Parameters
    ----------
    nonlinearity : f, as "cube", "tanh", "linear" or a function. "cube" seeks a heavy-tailed source;
        "tanh" avoids those, and seeks a light-tailed one.

    The other parameters and the attributes are as for `Sanger`.
    """

    n_components = 1

    def __init__(
        self,
        nonlinearity: str | Callable[[float], float] = "cube",
        *,
        learning_rate: float | None = 0.002,
        decay_steps: float | None = 2000,
        n_steps: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.nonlinearity = nonlinearity
        self.learning_rate = learning_rate
        self.decay_steps = decay_steps
        self.n_steps = n_steps
        self.random_state = random_state

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not callable(self.nonlinearity):
            check_choice("nonlinearity", self.nonlinearity, NONLINEARITIES)

    def _apply_rule(self, X: np.ndarray, rates: np.ndarray) -> None:
        f = self.nonlinearity if callable(self.nonlinearity) else NONLINEARITIES[self.nonlinearity]
        w = self.components_[0]
        for x, eta in zip(X, rates, strict=True):
            y = f(w @ x)
            w += eta * y * x
            w /= np.sqrt(w @ w)
