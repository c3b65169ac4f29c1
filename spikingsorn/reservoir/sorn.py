"""A binary SORN behind scikit-learn's `fit` and `transform`."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from os import PathLike
from typing import Any, Self

import numpy as np
from scipy.signal import lfilter
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

import spikingsorn as ss
from spikingsorn.coding.base import Seed, check_choice, check_count
from spikingsorn.errors import InputError, unknown
from spikingsorn.reservoir.population_code import PopulationCode
from spikingsorn.stimuli.builders import as_symbols


class SORN(TransformerMixin, BaseEstimator):
    """A network that self-organizes in `fit`, and whose frozen states `transform` returns.

    A sequence is either symbols (a string, or a flat list of strings or whole numbers) or a series
    (steps × channels). Every sequence starts from silence, so none affects the next.

    Args:
        model: A binary `Model`, or what `load_model` takes.
        parameters: Overrides of the model's parameters. Unless they or a `Model` give `pool_size`,
            it is lowered where that is needed to leave half of the units without input.
        code: The transformer that turns a series into one input for each pool, by default
            `PopulationCode()`. With "passthrough", each channel drives a pool as it is.
        plastic_steps: How long `fit` runs. It goes through the sequences as often as that takes.
        freeze: The rules that `fit` skips, for a control.
        smoothing: Time constants in steps. Each adds a column per unit, with its exponentially
            smoothed activity; 0 is the state itself.
        output: With "steps", X is one sequence and each step gives a row. With "last" or "mean", X
            is a list of sequences, and each gives one row: its last, or the mean of its rows.

    Attributes:
        network_: The `Network` after `fit`.
    """

    def __init__(
        self,
        model: ss.Model | str | PathLike[str] = "lazar2009",
        parameters: Mapping[str, Any] | None = None,
        code: Any = None,
        plastic_steps: int = 50_000,
        freeze: Sequence[str] = (),
        smoothing: float | Sequence[float] = 0,
        output: str = "steps",
        random_state: Seed = 0,
    ) -> None:
        self.model = model
        self.parameters = parameters
        self.code = code
        self.plastic_steps = plastic_steps
        self.freeze = freeze
        self.smoothing = smoothing
        self.output = output
        self.random_state = random_state

    def fit(self, X: Any, y: object = None) -> Self:
        """Build the network, and let it self-organize on X."""
        check_count(least=0, plastic_steps=self.plastic_steps)
        self._time_constants()
        sequences = self._sequences(X)
        alphabet = self._fit_input(sequences)
        net = self._build(alphabet)
        for stimulus in cycle([self._stimulus(sequence, alphabet) for sequence in sequences]):
            net.reset()
            net.run(stimulus[: self.plastic_steps - net.step_count], record=[], freeze=self.freeze)
            if net.step_count == self.plastic_steps:
                break
        self.network_ = net
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return the states under X with every rule frozen: rows × (time constants · units)."""
        check_is_fitted(self, "network_")
        start, rows = self.network_.copy(), []
        start.reset()
        for sequence in self._sequences(X):
            stimulus = self._stimulus(sequence, start.alphabet)
            # A copy each time, for the sake of rules with a state of their own, such as adaptation.
            states = start.copy().run(stimulus, record="E.x", freeze=start.model.rule_names)["E.x"]
            features = np.hstack([smoothed(states, tau) for tau in self._time_constants()])
            if self.output == "steps":
                return features
            rows.append(features[-1].copy() if self.output == "last" else features.mean(axis=0))
        return np.array(rows)

    def _sequences(self, X: Any) -> list[Any]:
        check_choice("output", self.output, ("steps", "last", "mean"))
        if self.output == "steps":
            sequences = [X]
        elif isinstance(X, str) or hasattr(X, "columns") or not np.iterable(X):
            raise InputError(f"with output={self.output!r}, X must be a list of sequences")
        else:
            sequences = list(X)
        filled = all(hasattr(sequence, "__len__") and len(sequence) for sequence in sequences)
        if not (sequences and filled):
            raise InputError(
                "X must hold at least one sequence, and each sequence at least one step"
            )
        return sequences

    def _fit_input(self, sequences: list[Any]) -> list[str]:
        """Fit the code of a series, and return the symbols or channels that need a pool."""
        if all(map(_is_symbolic, sequences)):
            if self.code is not None:
                raise InputError("`code` is for a series, but X holds symbols")
            self.code_ = None
            return sorted({symbol for sequence in sequences for symbol in as_symbols(sequence)})
        if any(map(_is_symbolic, sequences)):
            raise InputError("X mixes sequences of symbols with series")
        code = PopulationCode() if self.code is None else self.code
        if not hasattr(code, "transform"):
            check_choice("code", code, ["passthrough"])
            code = FunctionTransformer()
        tables = [
            validate_data(self, series, reset=not place) for place, series in enumerate(sequences)
        ]
        self.code_ = clone(code).fit(np.concatenate(tables))
        return [str(channel) for channel in range(self.code_.transform(tables[0][:1]).shape[1])]

    def _build(self, alphabet: list[str]) -> ss.Network:
        overrides = dict(self.parameters or {})
        size_given = "pool_size" in overrides or isinstance(self.model, ss.Model)
        if isinstance(self.model, ss.Model):
            model = self.model.with_parameters(**overrides)
        else:
            model = ss.load_model(self.model, **overrides)
        if not model.input_population.binary:
            raise InputError(
                "the transformer needs a model of binary units; run a spiking one with `Network`"
            )
        room = max(1, model.input_population.size // (2 * len(alphabet)))
        if not size_given and model.parameters["pool_size"] > room:
            model = model.with_parameters(pool_size=room)
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        return ss.Network(model, seed=int(seed), alphabet=alphabet)

    def _stimulus(self, sequence: Any, alphabet: Sequence[str]) -> ss.stimuli.Stimulus:
        if _is_symbolic(sequence) != (self.code_ is None):
            fitted_to = "symbols" if self.code_ is None else "a series, steps × channels"
            raise InputError(f"the transformer was fitted to {fitted_to}, which X does not hold")
        if self.code_ is not None:
            inputs = self.code_.transform(validate_data(self, sequence, reset=False))
            return ss.stimuli.series(inputs.toarray() if hasattr(inputs, "toarray") else inputs)
        stimulus = ss.stimuli.tokens(sequence)
        if unseen := set(stimulus.alphabet) - set(alphabet):
            raise unknown("symbol", min(unseen), alphabet, "the symbols that `fit` saw")
        return stimulus

    def _time_constants(self) -> np.ndarray:
        taus = np.atleast_1d(self.smoothing)
        numbers = taus.ndim == 1 and taus.size and taus.dtype.kind in "iuf"
        if not (numbers and np.isfinite(taus).all() and taus.min() >= 0):
            raise InputError(
                f"smoothing must be one or more time constants from 0, not {self.smoothing!r}"
            )
        return taus


def _is_symbolic(sequence: Any) -> bool:
    if isinstance(sequence, str):
        return True
    values = np.asarray(sequence)
    if values.ndim == 1 and values.dtype.kind == "f":
        raise InputError(
            "a series must be steps × channels; for one channel, pass values.reshape(-1, 1)"
        )
    return values.ndim == 1


def smoothed(states: np.ndarray, tau: float) -> np.ndarray:
    """Return the exponential moving average of steps × units, with a time constant in steps."""
    if tau == 0:
        return states.astype(float)
    kept = np.exp(-1 / tau)
    return lfilter([1 - kept], [1, -kept], states, axis=0)
