"""A two-layer sigmoid network that learns to reproduce its input through a narrow hidden layer."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from spikingsorn.coding.base import Learner, Seed, check_count, check_number


def backpropagate(
    x: np.ndarray, W: np.ndarray, b: np.ndarray, V: np.ndarray, c: np.ndarray
) -> tuple[float, tuple[np.ndarray, ...]]:
    """Return E = ½ Σ ‖x − z‖² over the rows of x, and −∂E/∂(W, b, V, c)."""
    y = expit(x @ W.T + b)
    z = expit(y @ V.T + c)
    delta = (x - z) * z * (1 - z)
    epsilon = (delta @ V) * y * (1 - y)
    dW, db = epsilon.T @ x, epsilon.sum(axis=0)
    dV, dc = delta.T @ y, delta.sum(axis=0)
    return np.sum((x - z) ** 2) / 2, (dW, db, dV, dc)


class Autoencoder(Learner):
    """A network y = σ(Wx + b), z = σ(Vy + c) that learns to reproduce its input.

    It is trained by gradient descent on E = ½ Σ ‖x − z‖² over all samples at once.

    A sigmoid can only give values between 0 and 1, so each feature is first scaled to that range,
    and `inverse_transform` scales it back. Binary data stay as they are.

    Parameters
    ----------
    n_components : the number of hidden units.
    learning_rate : η. E is a sum over samples, so the default is 16 / samples: 2 for the 8-3-8
        problem.
    n_steps : the number of epochs.
    bias : whether b and c are learned. Without them the 8-3-8 problem is not solved.

    Attributes
    ----------
    components_, hidden_bias_ : W (hidden × features) and b.
    decoder_, output_bias_ : V (features × hidden) and c.
    errors_ : E before each epoch and after the last.
    """

    def __init__(
        self,
        n_components: int = 3,
        *,
        learning_rate: float | None = None,
        n_steps: int = 2000,
        bias: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.learning_rate = learning_rate
        self.n_steps = n_steps
        self.bias = bias
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Learn to reproduce the rows of X (samples × features)."""
        X = self._training_data(X)
        eta = 16 / len(X) if self.learning_rate is None else self.learning_rate
        check_count(n_components=self.n_components, n_steps=self.n_steps)
        check_number(learning_rate=eta)
        self.scaler_ = MinMaxScaler().set_output(transform="default")
        x = self.scaler_.fit_transform(X)

        random = check_random_state(self.random_state)
        W = random.uniform(-0.5, 0.5, (self.n_components, x.shape[1]))
        V = random.uniform(-0.5, 0.5, (x.shape[1], self.n_components))
        b, c = np.zeros(len(W)), np.zeros(len(V))
        errors = np.empty(self.n_steps + 1)
        with self._refusing_divergence():
            for epoch in range(self.n_steps):
                errors[epoch], (dW, db, dV, dc) = backpropagate(x, W, b, V, c)
                W += eta * dW
                V += eta * dV
                if self.bias:
                    b += eta * db
                    c += eta * dc
            errors[-1], _ = backpropagate(x, W, b, V, c)

        # Too large a step does not overflow here. It drives the sigmoids into their flat ends,
        # where learning stops.
        if errors[-1] > 1.01 * np.sum((x - x.mean(axis=0)) ** 2) / 2 > 0:
            warnings.warn(
                "Autoencoder does worse than always giving the mean: "
                f"lower learning_rate={eta:g}, or raise n_steps",
                ConvergenceWarning,
                stacklevel=2,
            )
        self.components_, self.hidden_bias_ = W, b
        self.decoder_, self.output_bias_ = V, c
        self.errors_ = errors
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the hidden activities y, samples × hidden."""
        X = self._new_data(X)
        return expit(self.scaler_.transform(X) @ self.components_.T + self.hidden_bias_)

    def inverse_transform(self, Y: ArrayLike) -> np.ndarray:
        """Return the outputs z for hidden activities Y, in the units of the data.

        The result is samples × features.
        """
        check_is_fitted(self)
        z = expit(check_array(Y) @ self.decoder_.T + self.output_bias_)
        return self.scaler_.data_min_ + z * self.scaler_.data_range_
