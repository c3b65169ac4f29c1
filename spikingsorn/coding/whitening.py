"""Decorrelation: principal components, and PCA and ZCA whitening."""

import math
import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from sklearn.utils import assert_all_finite, check_array, gen_batches
from sklearn.utils.validation import check_is_fitted

from spikingsorn.coding.base import BLOCK, Learner, check_choice, check_count, check_number
from spikingsorn.errors import InputError


def moments(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean of X (samples × features), and the covariance C = ⟨xxᵀ⟩ about it."""
    covariance = np.zeros((X.shape[1], X.shape[1]))
    with np.errstate(over="ignore", invalid="ignore"):
        mean = np.ones(len(X)) @ X / len(X)
        # Centring before squaring keeps a large mean from swamping the variance; blocks spare a
        # copy of X.
        for block in gen_batches(len(X), BLOCK):
            centred = X[block] - mean
            covariance += centred.T @ centred
    if not np.isfinite(covariance).all():
        assert_all_finite(X, input_name="X")
        raise InputError("X holds values too large to square: scale the data down")
    # The mean of a constant feature is off by a rounding error, which must not pass for variance.
    for feature in np.flatnonzero(np.sqrt(covariance.diagonal() / len(X)) <= 1e-9 * np.abs(mean)):
        if np.ptp(X[:, feature]) == 0:
            mean[feature], covariance[feature], covariance[:, feature] = X[0, feature], 0, 0
    return mean, covariance / len(X)


def eigenmodes(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return Λ (descending) and E of C = EΛEᵀ.

    E has one eigenvector per column, with its largest entry positive.
    """
    variances, E = np.linalg.eigh(covariance)
    E = E * np.sign(E[np.abs(E).argmax(axis=0), np.arange(len(E))])
    return variances[::-1].clip(min=0), E[:, ::-1]


class PrincipalComponents(Learner):
    """Rotate data onto the eigenvectors of its covariance C = EΛEᵀ.

    The entries of y = Eᵀx are uncorrelated.

    Parameters
    ----------
    n_components : how many leading eigenvectors to keep; all by default.

    Attributes
    ----------
    components_ : outputs × features, the matrix W of y = W(x − `mean_`).
    eigenvectors_, variances_ : features × n_components and n_components; E and Λ. C divides by the
        number of samples.
    """

    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Find the eigenvectors of X (samples × features)."""
        # `moments` finds NaN at no cost.
        X = self._training_data(X, ensure_min_samples=2, ensure_all_finite=False)
        kept = X.shape[1] if self.n_components is None else self.n_components
        check_count(n_components=kept)
        if kept > X.shape[1]:
            raise InputError(f"n_components={kept} is more than the {X.shape[1]} feature(s) of X")
        self.mean_, covariance = moments(X)
        variances, E = eigenmodes(covariance)
        self.variances_, self.eigenvectors_ = variances[:kept], E[:, :kept]
        self.components_ = self._weights(covariance, len(X))
        return self

    def _weights(self, covariance: np.ndarray, n_samples: int) -> np.ndarray:
        return self.eigenvectors_.T

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return y = W(x − `mean_`), samples × outputs."""
        X = self._new_data(X, ensure_all_finite=False)
        Y = np.empty((len(X), len(self.components_)))
        for block in gen_batches(len(X), BLOCK):
            centred = X[block] - self.mean_
            assert_all_finite(centred, input_name="X")  # here, while the block is in the cache
            np.matmul(centred, self.components_.T, out=Y[block])
        return Y

    def inverse_transform(self, Y: ArrayLike) -> np.ndarray:
        """Return the inputs (samples × features) that give Y.

        What the outputs left out is set to its mean.
        """
        check_is_fitted(self)
        return check_array(Y) @ np.linalg.pinv(self.components_).T + self.mean_


class Whitening(PrincipalComponents):
    """Give data the identity as its covariance.

    "pca" is W = Λ^−½ Eᵀ. "zca" is W = E Λ^−½ Eᵀ, which rotates back and so stays closest to the
    input; on natural images its rows are centre-surround filters. A direction in which the data do
    not vary cannot be whitened: it is mapped to 0, with a warning.

    Parameters
    ----------
    method : "zca" or "pca".
    n_components : how many leading eigenvectors to keep; all by default.
    regularization : added to Λ, so that directions of little variance are amplified less.

    Attributes
    ----------
    Those of `PrincipalComponents`.
    """

    def __init__(
        self, method: str = "zca", *, n_components: int | None = None, regularization: float = 0.0
    ) -> None:
        self.method = method
        self.n_components = n_components
        self.regularization = regularization

    def _weights(self, covariance: np.ndarray, n_samples: int) -> np.ndarray:
        check_choice("method", self.method, ("zca", "pca"))
        check_number(regularization=self.regularization, zero=True)
        E, variances = self.eigenvectors_, self.variances_ + self.regularization
        varying = variances > 10 * len(E) * np.finfo(float).eps * variances[0]
        if not varying.all():
            warnings.warn(
                f"the covariance is singular because {_why_singular(covariance, n_samples)}: "
                f"{varying.sum()} of {len(varying)} directions are whitened, "
                "and the rest are mapped to 0",
                stacklevel=3,
            )
        W = (E / np.sqrt(np.where(varying, variances, np.inf))).T
        return E @ W if self.method == "zca" else W

    def filter_image(self, image: ArrayLike) -> np.ndarray:
        """Whiten a whole image (rows × columns).

        The ZCA row of a square patch's central pixel slides over it.
        """
        check_is_fitted(self)
        side = math.isqrt(self.n_features_in_)
        if self.method != "zca" or side**2 != self.n_features_in_:
            raise InputError('filter_image needs method="zca", fitted to square patches')
        row = self.components_[side // 2 * side + side // 2]
        pixels = check_array(image, dtype=np.float64)
        return ndimage.correlate(pixels, row.reshape(side, side)) - row @ self.mean_


def _why_singular(covariance: np.ndarray, n_samples: int) -> str:
    constant = np.flatnonzero(covariance.diagonal() == 0)
    if n_samples <= len(covariance):
        return f"{n_samples} samples are too few for {len(covariance)} features"
    if len(constant):
        return f"{len(constant)} feature(s) are constant, the first being column {constant[0]}"
    return "some features are linear combinations of others, or on a far smaller scale"
