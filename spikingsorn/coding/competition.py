"""Competitive learning: winner-take-all units and their energy function."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from spikingsorn.coding.base import OnlineLearner, Seed, check_choice, check_count, check_number
from spikingsorn.errors import InputError

# Each maps inputs (samples × features) and weights (units × features) to the winning unit of each
# sample.
WINNERS = {
    "nearest": lambda X, W: cdist(X, W, "sqeuclidean").argmin(axis=1),
    "dot": lambda X, W: (X @ W.T).argmax(axis=1),
}


class WinnerTakeAll(OnlineLearner):
    """Units compete for each input. The winner has y_i = 1, the rest 0, and Δw_i = η y_i (x − w_i).

    Summed over the inputs, this descends the energy E = ½ Σ ‖x − w_winner‖², whose fixed points are
    cluster means.

    Parameters
    ----------
    n_components : the number of units.
    winner : "nearest" picks the smallest ‖x − w_i‖, which makes the rule online k-means. "dot"
        picks the largest w_i·x, as a neuron would; it lowers E only if the weight vectors are about
        equally long.
    init : "farthest" starts one unit on a random sample and each next on the sample farthest from
        those chosen; "samples" starts on random samples, and "sphere" on random unit vectors.
    learning_rate, decay_steps : η = learning_rate / (1 + t / decay_steps); None keeps it constant.
    n_steps : how many samples `fit` presents; by default all of them, repeated to make 4,000 if
        there are fewer.

    Attributes
    ----------
    components_ : units × features, the weights.
    """

    _least_steps = 4000

    def __init__(
        self,
        n_components: int = 4,
        *,
        winner: str = "nearest",
        init: str = "farthest",
        learning_rate: float = 0.1,
        decay_steps: float | None = 200,
        n_steps: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.winner = winner
        self.init = init
        self.learning_rate = learning_rate
        self.decay_steps = decay_steps
        self.n_steps = n_steps
        self.random_state = random_state

    def _check_parameters(self) -> None:
        check_count(n_components=self.n_components)
        check_choice("winner", self.winner, WINNERS)
        check_choice("init", self.init, ("farthest", "samples", "sphere"))
        check_number(learning_rate=self.learning_rate, most=1)  # a larger step overshoots the input
        if self.decay_steps is not None:
            check_number(decay_steps=self.decay_steps)

    def _start(self, X: np.ndarray, random: np.random.RandomState) -> None:
        if self.init == "sphere":
            W = random.normal(size=(self.n_components, X.shape[1]))
            self.components_ = W / np.linalg.norm(W, axis=1, keepdims=True)
            return
        if len(X) < self.n_components:
            raise InputError(
                f"{len(X)} sample(s) are too few to start {self.n_components} units on"
            )
        chosen = random.choice(len(X), self.n_components, replace=False)
        if self.init == "farthest":
            distance = np.full(len(X), np.inf)
            for unit in range(1, self.n_components):
                distance = np.minimum(distance, cdist(X, X[[chosen[unit - 1]]])[:, 0])
                chosen[unit] = distance.argmax()
        self.components_ = X[chosen]

    def _learn(self, X: np.ndarray, t: np.ndarray) -> None:
        W, winner = self.components_, WINNERS[self.winner]
        rates = self.learning_rate / (1 + t / (self.decay_steps or np.inf))
        for x, eta in zip(X, rates, strict=True):
            (i,) = winner(x[None], W)
            W[i] += eta * (x - W[i])

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the winning unit for each row of X."""
        return WINNERS[self.winner](self._new_data(X), self.components_)

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return y, samples × units: 1 for the winner and 0 for the others."""
        return (self.predict(X)[:, None] == np.arange(len(self.components_))).astype(float)

    def energy(self, X: ArrayLike) -> float:
        """Return E = ½ Σ ‖x − w_winner‖² over the rows of X."""
        return float(np.sum((self._new_data(X) - self.components_[self.predict(X)]) ** 2) / 2)

    def score(self, X: ArrayLike, y: None = None) -> float:
        """Return −E, since scikit-learn's searches take a higher score for a better one."""
        return -self.energy(X)
