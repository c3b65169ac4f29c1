"""The `Stimulus` container, which hands out its steps a stretch at a time."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spikingsorn.errors import InputError, whole_number
from spikingsorn.stimuli.wordstream import WordStream


@dataclass(frozen=True, eq=False, repr=False)
class Stimulus:
    """Input for some steps, made by the functions of `spikingsorn.stimuli`.

    It has a length, and `stimulus[a:b]` is a stretch of it. In a run that is longer, random words go on being
    drawn and anything else repeats.

    Attributes:
        kind: "symbols", "drive" (a column for each unit), "channels" (a column for each pool) or "none".
        alphabet: The symbols, or the names of the channels.
        signals: Values by name, one for each step; a short array repeats.
    """

    kind: str = "none"
    steps: int = 0
    alphabet: tuple[str, ...] = ()
    source: Any = None  # codes, a WordStream, or a dense or sparse table
    signals: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    start: int = 0
    held: int = 1

    def __len__(self) -> int:
        return self.steps

    def __repr__(self) -> str:
        signals = f", signals {list(self.signals)}" if self.signals else ""
        return f"<Stimulus: {self.steps:,} steps of {self.kind}, {len(self.alphabet)} in the alphabet{signals}>"

    def __getitem__(self, steps: slice) -> "Stimulus":
        if not isinstance(steps, slice) or steps.step not in (None, 1):
            raise InputError("take a stretch of a stimulus with stimulus[a:b]; its codes are in stimulus.symbols")
        span = range(self.steps)[steps]
        return dataclasses.replace(self, start=self.start + span.start, steps=len(span))

    def hold(self, steps: int) -> "Stimulus":
        """Return the stimulus with each symbol or row shown for `steps` steps, as spiking networks need."""
        steps = whole_number(steps, "the steps to hold", 1)
        if self.signals:
            raise InputError("call hold() before with_signals(), since signals have one value for each step")
        return dataclasses.replace(self, held=self.held * steps, steps=self.steps * steps, start=self.start * steps)

    def with_signals(self, **values: ArrayLike) -> "Stimulus":
        """Return the stimulus with named signals that rules read: a number, or one per step, in SI units."""
        signals = dict(self.signals)
        for name, given in values.items():
            array = finite_array(given, f"the signal {name!r}")
            if array.ndim > 1 or not array.size:
                raise InputError(f"the signal {name!r} must be a number or one value per step, not shape {array.shape}")
            if self.kind != "none" and not self.endless and array.size > self.steps:
                remedy = "Repeat the stimulus to that length first"
                raise InputError(f"the signal {name!r} has {array.size:,} values for {self.steps:,} steps. {remedy}")
            signals[name] = np.roll(np.atleast_1d(array), self.start)
        return dataclasses.replace(self, signals=signals)

    @cached_property
    def symbols(self) -> NDArray[np.int32]:
        """Each step's place in the alphabet, or -1 for a blank."""
        if self.kind != "symbols":
            raise InputError("this stimulus has no symbols")
        return self.rows(0, self.steps)

    @property
    def word(self) -> NDArray[np.int64]:
        """For random words: the number of the word that each step belongs to, the blanks after it included."""
        return self._places[0]

    @property
    def position(self) -> NDArray[np.int64]:
        """For random words: each step's position in its word, counting on through the blanks after it."""
        return self._places[1]

    @property
    def endless(self) -> bool:
        """Whether it goes on with new content, rather than repeating."""
        return isinstance(self.source, WordStream)

    def seeded(self, seed: int) -> "Stimulus":
        """Return the stimulus with `seed`, if it is random and has none of its own."""
        if not self.endless or self.source.seed is not None:
            return self
        return dataclasses.replace(self, source=dataclasses.replace(self.source, seed=seed))

    def rows(self, start: int, stop: int) -> NDArray[Any]:
        """Return the codes, or the rows of the table, for steps `start` to `stop` of a run."""
        if self.endless:
            return self._drawn(self.source.symbols, start, stop)
        steps = self._steps(start, stop)
        if isinstance(steps, slice) and self.held > 1:
            steps = np.arange(steps.start, steps.stop)
        rows = self.source[steps if self.held == 1 else steps // self.held]  # type: ignore[operator]
        return rows.toarray() if hasattr(rows, "toarray") else rows

    def signal(self, name: str, start: int, stop: int) -> NDArray[np.float64]:
        """Return a signal's values for steps `start` to `stop` of a run."""
        steps, values = self._steps(start, stop), self.signals[name]
        return values[(np.arange(steps.start, steps.stop) if isinstance(steps, slice) else steps) % len(values)]

    def to_data(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Return the stimulus as a dictionary that JSON can hold, and arrays by name."""
        spec = {name: getattr(self, name) for name in ("kind", "steps", "alphabet", "start", "held")}
        arrays = {f"signal_{name}": values for name, values in self.signals.items()}
        if self.endless:
            spec["words"] = {name: getattr(self.source, name) for name in ("words", "probabilities", "gap", "seed")}
        elif hasattr(self.source, "toarray"):
            spec["sparse"] = self.source.shape
            arrays |= {name: getattr(self.source, name) for name in ("data", "indices", "indptr")}
        elif self.source is not None:
            arrays["source"] = self.source
        return spec, arrays

    @classmethod
    def from_data(cls, spec: dict[str, Any], arrays: Mapping[str, Any]) -> "Stimulus":
        """Rebuild what `to_data` took apart."""
        source = arrays["source"][...] if "source" in arrays else None
        if "words" in spec:
            source = WordStream(**spec["words"])
        elif "sparse" in spec:
            from scipy.sparse import csr_array

            source = csr_array(
                tuple(arrays[name][...] for name in ("data", "indices", "indptr")), tuple(spec["sparse"])
            )
        signals = {name.removeprefix("signal_"): arrays[name][...] for name in arrays if name.startswith("signal_")}
        return cls(spec["kind"], spec["steps"], tuple(spec["alphabet"]), source, signals, spec["start"], spec["held"])

    @cached_property
    def _places(self) -> NDArray[np.int64]:
        if not self.endless:
            raise InputError("only a stimulus made by words() or random_symbols() has words and positions")
        return self._drawn(self.source.places, 0, self.steps)

    def _drawn(self, draw: Any, start: int, stop: int) -> NDArray[Any]:
        start, stop = self.start + start, self.start + stop
        drawn = draw(start // self.held, -(-stop // self.held))
        return drawn if self.held == 1 else drawn[..., np.arange(start, stop) // self.held - start // self.held]

    def _steps(self, start: int, stop: int) -> slice | NDArray[np.int64]:
        if self.endless or stop <= self.steps:
            return slice(self.start + start, self.start + stop)
        return self.start + np.arange(start, stop) % self.steps


def finite_array(values: Any, what: str) -> NDArray[np.float64]:
    """Return numbers as a contiguous float array, or raise an error that names `what` they are."""
    try:
        if np.iscomplexobj(values):
            raise TypeError
        array = np.asarray(values, float, order="C")
    except (TypeError, ValueError):
        raise InputError(f"{what} must be an array of real numbers") from None
    if array.size and not np.isfinite([array.min(), array.max()]).all():
        place = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0].tolist()
        raise InputError(f"{what} holds a value that is not finite, at index {place}")
    return array
