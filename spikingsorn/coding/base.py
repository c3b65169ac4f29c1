"""What the learners share: checks of parameters and data, and the loop over single samples."""

import copy
import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array, check_random_state, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from spikingsorn.errors import InputError, unknown

Seed = int | np.random.RandomState | None

# Samples handled at a time: few enough to stay in the cache, and enough to hide Python.
BLOCK = 1024


def check_count(*, least: int = 1, **values: object) -> None:
    """Refuse any of `values` that is not a whole number of at least `least`."""
    for name, value in values.items():
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")


def check_number(*, zero: bool = False, most: float = math.inf, **values: object) -> None:
    """Refuse any of `values` that is not finite and within (0, most], or [0, most] with `zero`."""
    for name, value in values.items():
        within = isinstance(value, Real) and math.isfinite(value) and 0 <= float(value) <= most
        if not (within and (zero or value)):
            lower = "at least 0" if zero else "above 0"
            upper = f" and at most {most:g}" if most < math.inf else ""
            raise InputError(f"{name} must be a finite number {lower}{upper}, not {value!r}")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a `value` that is not one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise unknown(name, value, choices)


def square_filters(filters: ArrayLike) -> tuple[np.ndarray, int]:
    """Return `filters` as an array of units × side², and the side."""
    weights = check_array(filters, dtype=np.float64)
    side = math.isqrt(weights.shape[1])
    if side**2 != weights.shape[1]:
        raise InputError(f"{weights.shape[1]} weights per unit do not make a square image")
    return weights, side


class Learner(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A transformer with its units' weights in the rows of `components_` (units × features)."""

    components_: np.ndarray

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    def _training_data(self, X: ArrayLike, **checks: Any) -> np.ndarray:
        return validate_data(self, X, dtype=np.float64, **checks)

    def _new_data(self, X: ArrayLike, **checks: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False, **checks)

    @contextmanager
    def _refusing_divergence(self, rate: str = "learning_rate") -> Iterator[None]:
        """Stop at the first overflow and name the parameter to lower, rather than return NaN."""
        try:
            with np.errstate(over="raise", invalid="raise", divide="raise", under="ignore"):
                yield
        except (FloatingPointError, np.linalg.LinAlgError) as error:
            raise InputError(
                f"{type(self).__name__} diverged with {rate}={getattr(self, rate)!r}: "
                "lower it, or scale the data down"
            ) from error


class OnlineLearner(Learner):
    """A learner that changes its weights after every sample.

    A subclass gives `_start` and `_learn`.
    """

    # What `fit` presents by default when there are fewer samples than this.
    _least_steps: ClassVar[int]
    n_steps: int | None
    random_state: Seed

    def _check_parameters(self) -> None:
        raise NotImplementedError

    def _start(self, X: np.ndarray, random: np.random.RandomState) -> None:
        """Set the initial weights."""
        raise NotImplementedError

    def _learn(self, X: np.ndarray, t: np.ndarray) -> None:
        """Apply the rule to each row of X in turn; `t` counts the samples that came before each."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Learn afresh from `n_steps` rows of X (samples × features), in shuffled passes."""
        self._check_parameters()
        X = self._training_data(X)
        steps = max(len(X), self._least_steps) if self.n_steps is None else self.n_steps
        check_count(n_steps=steps)
        random = check_random_state(self.random_state)
        self._start(X, random)
        self.n_steps_ = 0
        passes = math.ceil(steps / len(X))
        order = np.concatenate([random.permutation(len(X)) for _ in range(passes)])
        return self._present(X, order[:steps])

    def partial_fit(self, X: ArrayLike, y: None = None) -> Self:
        """Go on learning from each row of X once, in order.

        A call that diverges leaves the weights as they were.
        """
        self._check_parameters()
        first = not self.__sklearn_is_fitted__()
        X = self._training_data(X, reset=first)
        if first:
            self._start(X, check_random_state(self.random_state))
            self.n_steps_ = 0
        return self._present(X, np.arange(len(X)))

    def _present(self, X: np.ndarray, order: np.ndarray) -> Self:
        before = {
            name: copy.copy(value) for name, value in vars(self).items() if name.endswith("_")
        }
        try:
            with self._refusing_divergence():
                for block in gen_batches(len(order), BLOCK):
                    samples = X[order[block]]
                    self._learn(samples, self.n_steps_ + np.arange(len(samples)))
                    self.n_steps_ += len(samples)
        except InputError:
            self.__dict__.update(before)
            raise
        return self
