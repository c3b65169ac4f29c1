"""Karklin and Simoncelli's efficient-coding model of the retina."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.utils import check_random_state, gen_batches
from tqdm import trange

from spikingsorn.coding.base import Learner, Seed, check_count, check_number
from spikingsorn.coding.whitening import moments

SHARPNESS = 2.5  # of the rectifier's knee


def rectify(y: np.ndarray, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rate f(y) = eᵃ ln(1 + exp(2.5 (y − b))) / 2.5 and its slope g = f′(y)."""
    u = SHARPNESS * (y - b)
    return np.exp(a) * np.logaddexp(0, u) / SHARPNESS, np.exp(a) * expit(u)


class _Adam:
    """Turns gradients into steps of about unit size (Kingma and Ba, with the usual constants)."""

    def __init__(self) -> None:
        self.mean: np.ndarray | float = 0.0
        self.square: np.ndarray | float = 0.0
        self.t = 0

    def __call__(self, gradient: np.ndarray) -> np.ndarray:
        self.t += 1
        self.mean = 0.9 * self.mean + 0.1 * gradient
        self.square = 0.999 * self.square + 0.001 * gradient**2
        return self.mean / (1 - 0.9**self.t) / (np.sqrt(self.square / (1 - 0.999**self.t)) + 1e-8)


class Retina(Learner):
    """Noisy cells that carry as much information as they can for a fixed firing rate.

    The model is that of Karklin and Simoncelli (2011):

        y = W(x + n_x),    r_j = f_j(y_j) + n_r,    maximise I(X; R) − Σ_j λ_j ⟨r_j⟩

    The noises are white and Gaussian, each row of W has unit length, and λ_j is tuned so that
    ⟨r_j⟩ = 1. Taking x for Gaussian with covariance C, and f for linear around each input with
    slopes G = diag(f′(y)), gives

        I = ½ ⟨ln det M₁ − ln det M₀⟩,    M_k = G K_k G + σ_r² I,
        K₁ = W(C + σ_x² I)Wᵀ,    K₀ = σ_x² WWᵀ.

    The paper learns the shape of each f. Here f is a soft rectifier (see `rectify`), so
    rectification is assumed, and only its gain eᵃ and its threshold b are learned. The default
    noise suits pixels of unit variance.

    Parameters
    ----------
    n_components : the number of cells.
    input_noise, output_noise : σ_x and σ_r.
    learning_rate, n_steps, batch_size : of the Adam ascent. The rate falls over the last 30% of the
        steps.
    verbose : whether to show a progress bar.

    Attributes
    ----------
    components_, log_gains_, thresholds_ : W (cells × pixels), a and b.
    mean_, covariance_ : of the training patches.
    """

    def __init__(
        self,
        n_components: int = 16,
        *,
        input_noise: float = 0.4,
        output_noise: float = 2.0,
        learning_rate: float = 0.003,
        n_steps: int = 15_000,
        batch_size: int = 32,
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.input_noise = input_noise
        self.output_noise = output_noise
        self.learning_rate = learning_rate
        self.n_steps = n_steps
        self.batch_size = batch_size
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Learn filters, gains and thresholds from the patches X (samples × pixels)."""
        check_count(n_components=self.n_components, batch_size=self.batch_size)
        check_count(n_steps=self.n_steps, least=0)
        check_number(input_noise=self.input_noise, output_noise=self.output_noise)
        # Adam's steps are this long, and the filters have length 1.
        check_number(learning_rate=self.learning_rate, most=1)
        X = self._training_data(X, ensure_min_samples=2)
        self.mean_, self.covariance_ = moments(X)
        random = check_random_state(self.random_state)
        W = random.normal(size=(self.n_components, X.shape[1]))
        W /= np.linalg.norm(W, axis=1, keepdims=True)
        a, b, price, excess = np.zeros((4, self.n_components))

        adam_W, adam_a, adam_b = _Adam(), _Adam(), _Adam()
        with self._refusing_divergence():
            for step in trange(self.n_steps, disable=not self.verbose, unit="step", leave=False):
                x = self._add_noise(X[random.randint(len(X), size=self.batch_size)], random)
                # The smoothed excess rate damps the price. Penalising each batch's own would punish
                # variance too.
                rates, (dW, da, db) = self._gradient(x, W, a, b, price + 0.2 * excess)
                dW -= W * np.sum(dW * W, axis=1, keepdims=True)  # a filter may turn, but not grow

                eta = self.learning_rate * min(1, max(0.02, (1 - step / self.n_steps) / 0.3))
                W += eta * adam_W(dW)
                a += eta * adam_a(da)
                b += eta * adam_b(db)
                W /= np.linalg.norm(W, axis=1, keepdims=True)
                excess += 0.05 * (rates - 1 - excess)
                price += 0.001 * (rates - 1)
        self.components_, self.log_gains_, self.thresholds_ = W, a, b
        return self

    def _add_noise(self, X: np.ndarray, random: np.random.RandomState) -> np.ndarray:
        return X - self.mean_ + random.normal(0, self.input_noise, X.shape)

    def _channel(self, W: np.ndarray, g: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return W times the input's covariance, K and M.

        Each is stacked as (signal and noise, noise alone).
        """
        noise = self.input_noise**2 * W
        WC = np.stack([W @ self.covariance_ + noise, noise])
        K = WC @ W.T
        M = g[:, :, None] * g[:, None, :] * K[:, None] + self.output_noise**2 * np.eye(len(W))
        return WC, K, M

    def _gradient(
        self, x: np.ndarray, W: np.ndarray, a: np.ndarray, b: np.ndarray, price: np.ndarray
    ) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        """Return the mean rates, and the gradient of I − Σ price ⟨f⟩ in (W, a, b).

        The patches x have their noise already.
        """
        f, g = rectify(x @ W.T, a, b)
        WC, K, M = self._channel(W, g)
        PG = np.linalg.inv(M) * g[:, None, :]
        by_g1, by_g0 = np.einsum("knij,kij->kni", PG, K)
        GPG1, GPG0 = np.einsum("ni,knij->kij", g, PG) / len(x)

        dg = by_g1 - by_g0  # ∂I/∂g = (P₁∘K₁ − P₀∘K₀) g, with P = M⁻¹
        dy = (dg * SHARPNESS * (1 - g / np.exp(a)) - price) * g
        dW = GPG1 @ WC[0] - GPG0 @ WC[1] + dy.T @ x / len(x)  # at fixed g, then through y
        return f.mean(axis=0), (dW, np.mean(dg * g - price * f, axis=0), -dy.mean(axis=0))

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the firing rates f(Wx), samples × cells. No noise is added."""
        y = (self._new_data(X) - self.mean_) @ self.components_.T
        rates, _ = rectify(y, self.log_gains_, self.thresholds_)
        return rates

    def score(self, X: ArrayLike, y: None = None) -> float:
        """Return the information I(X; R) in bits per patch.

        The input noise is drawn from `random_state`.
        """
        X, random, nats = self._new_data(X), check_random_state(self.random_state), 0.0
        for block in gen_batches(len(X), self.batch_size):
            y = self._add_noise(X[block], random) @ self.components_.T
            _, g = rectify(y, self.log_gains_, self.thresholds_)
            _, _, M = self._channel(self.components_, g)
            total, noise = np.linalg.slogdet(M).logabsdet
            nats += np.sum(total - noise) / 2
        return float(nats / len(X) / np.log(2))
