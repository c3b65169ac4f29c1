"""The echo-state network, the static reservoir from which Triesch's talk sets out."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from spikingsorn.coding.base import Seed, check_count, check_number

IN_DEGREE = 10


class EchoStateNetwork(TransformerMixin, BaseEstimator):
    """Analogue units with fixed random weights.

    It turns a series, steps × channels, into steps × units:

        x(t) = (1 − leak) x(t − 1) + leak · tanh(W x(t − 1) + W_in u(t) + bias)

    W has about ten Gaussian weights per unit, scaled to `spectral_radius`. W_in is uniform within
    ± `input_scaling`, and the bias within ± `bias_scaling`. Every `transform` starts from x = 0.
    """

    def __init__(
        self,
        size: int = 200,
        spectral_radius: float = 0.9,
        input_scaling: float = 0.5,
        bias_scaling: float = 0.2,
        leak: float = 1.0,
        random_state: Seed = 0,
    ) -> None:
        self.size = size
        self.spectral_radius = spectral_radius
        self.input_scaling = input_scaling
        self.bias_scaling = bias_scaling
        self.leak = leak
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Draw the weights. Of X, only the number of channels is used."""
        check_count(size=self.size)
        check_number(input_scaling=self.input_scaling)
        check_number(
            zero=True, spectral_radius=self.spectral_radius, bias_scaling=self.bias_scaling
        )
        check_number(most=1, leak=self.leak)
        channels = validate_data(self, X).shape[1]
        random, shape = check_random_state(self.random_state), (self.size, self.size)
        weights = random.normal(size=shape) * (random.uniform(size=shape) < IN_DEGREE / self.size)
        self.weights_ = weights * self.spectral_radius / np.abs(np.linalg.eigvals(weights)).max()
        self.input_weights_ = self.input_scaling * random.uniform(-1, 1, (self.size, channels))
        self.bias_ = self.bias_scaling * random.uniform(-1, 1, self.size)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the state after each row of X."""
        check_is_fitted(self)
        inputs = validate_data(self, X, dtype=np.float64, reset=False)
        states = inputs @ self.input_weights_.T + self.bias_
        x = np.zeros(len(self.bias_))
        for row in states:  # each row's input gives way to its state
            x += self.leak * (np.tanh(self.weights_ @ x + row) - x)
            row[:] = x
        return states
