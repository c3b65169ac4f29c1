"""Földiák's network: a sparse code from Hebbian, anti-Hebbian and threshold plasticity."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.utils import gen_batches

from spikingsorn.coding.base import BLOCK, OnlineLearner, Seed, check_count, check_number

WARM_UP_GAMMA = 0.1


class Foldiak(OnlineLearner):
    """Hebbian units that inhibit each other until they respond to different things (Földiák 1990).

    For each input, y* settles from 0 under

        dy*/dt = f(Qx + Wy* − t) − y*,    f(u) = 1 / (1 + exp(−λu)),

    and y is 1 where y* > ½. Then

        Δw_ij = −α (y_i y_j − p²)    anti-Hebbian; w_ij := 0 if i = j or w_ij > 0
        Δq_ij = β y_i (x_j − q_ij)   Hebbian
        Δt_i  = γ (y_i − p)          threshold

    The defaults suit inputs between 0 and 1.

    Parameters
    ----------
    n_components : the number of units.
    p : the firing probability that each unit aims at.
    alpha, beta, gamma : the three learning rates.
    steepness : λ.
    warm_up : for this many first samples only the thresholds learn, with γ = 0.1.
    settling_steps, time_step : of Euler's method for y*. A step near 1 makes the units oscillate
        together.
    n_steps : how many samples `fit` presents; by default all of them, repeated to make 3,100 if
        there are fewer.

    Attributes
    ----------
    components_, lateral_, thresholds_ : Q (units × features), W (units × units) and t.
    """

    _least_steps = 3100

    def __init__(
        self,
        n_components: int = 16,
        *,
        p: float = 1 / 8,
        alpha: float = 0.1,
        beta: float = 0.02,
        gamma: float = 0.02,
        steepness: float = 10.0,
        warm_up: int = 100,
        settling_steps: int = 100,
        time_step: float = 0.1,
        n_steps: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.p = p
        self.alpha = alpha
        self.beta = beta
        self.gamma = gamma
        self.steepness = steepness
        self.warm_up = warm_up
        self.settling_steps = settling_steps
        self.time_step = time_step
        self.n_steps = n_steps
        self.random_state = random_state

    def _check_parameters(self) -> None:
        check_count(n_components=self.n_components, settling_steps=self.settling_steps)
        check_count(warm_up=self.warm_up, least=0)
        check_number(steepness=self.steepness)
        check_number(p=self.p, time_step=self.time_step, most=1)
        # With β ≤ 1, Q stays a weighted mean of its start and the inputs, so it cannot diverge.
        check_number(alpha=self.alpha, beta=self.beta, gamma=self.gamma, zero=True, most=1)

    def _start(self, X: np.ndarray, random: np.random.RandomState) -> None:
        Q = random.uniform(size=(self.n_components, X.shape[1]))
        self.components_ = Q / np.linalg.norm(Q, axis=1, keepdims=True)
        self.lateral_ = np.zeros((self.n_components, self.n_components))
        self.thresholds_ = np.zeros(self.n_components)

    def _settle(self, x: np.ndarray) -> np.ndarray:
        """Return y for one input, or for each row of many."""
        drive = self.steepness * (x @ self.components_.T - self.thresholds_)
        feedback = self.steepness * self.lateral_.T
        y = np.zeros_like(drive)
        # On short vectors, NumPy multiplies by an array faster than by a float.
        dt = np.full_like(drive, self.time_step)
        for _ in range(self.settling_steps):
            y += dt * (expit(drive + y.dot(feedback)) - y)
        return (y > 0.5).astype(float)

    def _learn(self, X: np.ndarray, t: np.ndarray) -> None:
        Q, W, p = self.components_, self.lateral_, self.p
        rates = self.alpha, self.beta, self.gamma
        for x, warming in zip(X, t < self.warm_up, strict=True):
            alpha, beta, gamma = (0, 0, WARM_UP_GAMMA) if warming else rates
            y = self._settle(x)
            W -= alpha * (np.outer(y, y) - p**2)
            np.fill_diagonal(W, 0)
            W[W > 0] = 0
            Q += beta * y[:, None] * (x - Q)
            self.thresholds_ += gamma * (y - p)

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the code y of each row of X, samples × units, as 0 and 1. Nothing is learned."""
        X = self._new_data(X)
        return np.concatenate([self._settle(X[block]) for block in gen_batches(len(X), BLOCK)])
