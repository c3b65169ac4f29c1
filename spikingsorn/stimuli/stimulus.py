"""The `Stimulus` container, which hands out its steps a stretch at a time."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikingsorn.errors import InputError
from spikingsorn.stimuli.timed import Timed
from spikingsorn.stimuli.wordstream import WordStream
from spikingsorn.units import Duration, in_si_units, is_time, quantity, unit_of, whole_steps

_SPARSE_ARRAYS = ("data", "indices", "indptr")


@dataclass(frozen=True, eq=False, repr=False)
class Stimulus:
    """Input for some steps, made by the functions of `spikingsorn.stimuli`.

    It has a length, and `stimulus[a:b]` is a stretch of it. In a run that is longer, random words
    go on being drawn, spike trains fall silent, and anything else repeats.

    Attributes:
        kind: "symbols", "drive" (a column for each unit), "channels" (a column for each pool),
            "spikes" or "none".
        alphabet: The symbols, or the names of the channels.
        signals: Values by name, one for each step; a short array repeats.
        parts: A stimulus for each of several populations, in place of one of its own.
    """

    kind: str = "none"
    steps: int = 0
    alphabet: tuple[str, ...] = ()
    source: Any = None  # codes, a WordStream, a dense or sparse table, or rows of (step, unit)
    signals: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    start: int = 0
    held: int = 1
    signal_units: Mapping[str, str] = field(default_factory=dict)
    parts: Mapping[str, Stimulus] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.steps

    def __repr__(self) -> str:
        content = f"{self.steps:,} steps of {self.kind}, {len(self.alphabet)} in the alphabet"
        signals = f", signals {list(self.signals)}" if self.signals else ""
        return f"<Stimulus: {content}{signals}>"

    def __getitem__(self, steps: slice) -> Any:
        if not isinstance(steps, slice) or steps.step not in (None, 1):
            raise InputError(
                "take a stretch of a stimulus with stimulus[a:b]; its codes are in stimulus.symbols"
            )
        if any(map(is_time, (steps.start, steps.stop))):

            def stretch(dt: float, held: int) -> Stimulus:
                start, stop = (
                    whole_steps(end, dt, "a time") if is_time(end) else end
                    for end in (steps.start, steps.stop)
                )
                return self[start:stop].hold(held)

            return Timed(stretch)
        span = range(self.steps)[steps]
        return dataclasses.replace(self, start=self.start + span.start, steps=len(span))

    def hold(self, steps: Duration) -> Any:
        """Return the stimulus with each symbol or row shown for longer.

        `steps` is a count, or a time such as "20 ms".
        """
        if is_time(steps):
            return Timed(lambda _, held: self.hold(held)).hold(steps)
        steps = whole_steps(steps, 1, "the steps to hold", 1)
        if self.kind == "spikes" and steps > 1:
            raise InputError("spike trains have their own times, and cannot be held")
        if self.signals and steps > 1:
            raise InputError(
                "call hold() before with_signals(), since signals have one value for each step"
            )
        return dataclasses.replace(
            self, held=self.held * steps, steps=self.steps * steps, start=self.start * steps
        )

    def with_signals(self, **values: Any) -> Stimulus:
        """Return the stimulus with named signals that rules read.

        Each is a value, or one per step, in SI or given units.
        """
        signals, units = dict(self.signals), dict(self.signal_units)
        for name, given in values.items():
            first = given[0] if isinstance(given, list | tuple) and given else given
            units[name] = quantity(first).unit if isinstance(first, str) else unit_of(first) or "1"
            what = f"the signal {name!r}"
            array = finite_array(in_si_units(given, units[name], what), what)
            if array.ndim > 1 or not array.size:
                raise InputError(
                    f"{what} must be a number or one value per step, not shape {array.shape}"
                )
            if self.kind != "none" and self.repeats and array.size > self.steps:
                raise InputError(
                    f"{what} has {array.size:,} values for {self.steps:,} steps. "
                    "Repeat the stimulus to that length first"
                )
            signals[name] = np.roll(np.atleast_1d(array), self.start)
        return dataclasses.replace(self, signals=signals, signal_units=units)

    @cached_property
    def symbols(self) -> NDArray[np.int32]:
        """Each step's place in the alphabet, or -1 for a blank."""
        if self.kind != "symbols":
            raise InputError("this stimulus has no symbols")
        return self.rows(0, self.steps)

    @property
    def word(self) -> NDArray[np.int64]:
        """For random words, the number of each step's word, the blanks after it included."""
        word, _ = self._places
        return word

    @property
    def position(self) -> NDArray[np.int64]:
        """For random words, each step's position in its word, counting on through the blanks."""
        _, position = self._places
        return position

    @property
    def endless(self) -> bool:
        """Whether it goes on with new content, rather than repeating."""
        return isinstance(self.source, WordStream)

    @property
    def repeats(self) -> bool:
        """Whether a longer run shows it again and again."""
        has_content = self.kind != "none" or bool(self.signals)
        return has_content and not self.endless and self.kind != "spikes"

    def seeded(self, seed_for: Callable[[Stimulus, str], int], population: str = "") -> Stimulus:
        """Return the stimulus with a seed from `seed_for` wherever it is random and has none."""
        if self.parts:
            parts = {name: part.seeded(seed_for, name) for name, part in self.parts.items()}
            return dataclasses.replace(self, parts=parts)
        if not self.endless or self.source.seed is not None:
            return self
        stream = dataclasses.replace(self.source, seed=seed_for(self, population))
        return dataclasses.replace(self, source=stream)

    def rows(self, start: int, stop: int) -> NDArray[Any]:
        """Return the codes, the table's rows or the spikes for steps `start` to `stop` of a run."""
        if self.kind == "spikes":
            span = [self.start + min(step, self.steps) for step in (start, stop)]
            first, last = np.searchsorted(self.source[:, 0], span)
            return self.source[first:last] - [self.start, 0]
        if self.endless:
            return self._drawn(self.source.symbols, start, stop)
        steps = self._steps(start, stop)
        rows = self.source[steps if self.held == 1 else _listed(steps) // self.held]
        return rows.toarray() if hasattr(rows, "toarray") else rows

    def signal(self, name: str, start: int, stop: int) -> NDArray[np.float64]:
        """Return a signal's values for steps `start` to `stop` of a run."""
        values = self.signals[name]
        return values[_listed(self._steps(start, stop)) % len(values)]

    def to_data(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Return the stimulus as a dictionary that JSON can hold, and arrays by name."""
        fields = ("kind", "steps", "alphabet", "start", "held")
        spec = {name: getattr(self, name) for name in fields}
        arrays = {f"signal_{name}": values for name, values in self.signals.items()}
        if self.endless:
            stream_fields = ("words", "probabilities", "gap", "seed")
            spec["words"] = {name: getattr(self.source, name) for name in stream_fields}
        elif hasattr(self.source, "toarray"):
            spec["sparse"] = self.source.shape
            arrays |= {name: getattr(self.source, name) for name in _SPARSE_ARRAYS}
        elif self.source is not None:
            arrays["source"] = self.source
        for population, part in self.parts.items():
            spec.setdefault("parts", {})[population], more = part.to_data()
            arrays |= {f"{population}.{name}": array for name, array in more.items()}
        return spec, arrays

    @classmethod
    def from_data(cls, spec: dict[str, Any], arrays: Mapping[str, Any]) -> Stimulus:
        """Rebuild what `to_data` took apart."""
        source = arrays["source"][...] if "source" in arrays else None
        if "words" in spec:
            source = WordStream(**spec["words"])
        elif "sparse" in spec:
            from scipy.sparse import csr_array

            stored = tuple(arrays[name][...] for name in _SPARSE_ARRAYS)
            source = csr_array(stored, tuple(spec["sparse"]))
        signals = {
            name.removeprefix("signal_"): arrays[name][...]
            for name in arrays
            if name.startswith("signal_") and "." not in name
        }
        parts = {}
        for population, part in spec.get("parts", {}).items():
            prefix = f"{population}."
            own = {
                name.removeprefix(prefix): arrays[name]
                for name in arrays
                if name.startswith(prefix)
            }
            parts[population] = cls.from_data(part, own)
        return cls(
            kind=spec["kind"],
            steps=spec["steps"],
            alphabet=tuple(spec["alphabet"]),
            source=source,
            signals=signals,
            start=spec["start"],
            held=spec["held"],
            parts=parts,
        )

    @cached_property
    def _places(self) -> NDArray[np.int64]:
        if not self.endless:
            raise InputError(
                "only a stimulus made by words() or random_symbols() has words and positions"
            )
        return self._drawn(self.source.places, 0, self.steps)

    def _drawn(
        self, draw: Callable[[int, int], NDArray[Any]], start: int, stop: int
    ) -> NDArray[Any]:
        start, stop = self.start + start, self.start + stop
        first = start // self.held
        drawn = draw(first, -(-stop // self.held))
        if self.held == 1:
            return drawn
        return drawn[..., np.arange(start, stop) // self.held - first]

    def _steps(self, start: int, stop: int) -> slice | NDArray[np.int64]:
        if not self.repeats or stop <= self.steps:
            return slice(self.start + start, self.start + stop)
        return self.start + np.arange(start, stop) % self.steps


def _listed(steps: slice | NDArray[np.int64]) -> NDArray[np.int64]:
    return np.arange(steps.start, steps.stop) if isinstance(steps, slice) else steps


def finite_array(values: Any, what: str) -> NDArray[np.float64]:
    """Return numbers as a contiguous float array, or raise an error that names `what` they are."""
    if (unit := unit_of(values)) not in (None, "1"):
        raise InputError(f"{what} must be plain numbers, but is in {unit}")
    try:
        if np.iscomplexobj(values):
            raise TypeError
        array = np.asarray(values, float, order="C")
    except TypeError, ValueError:
        raise InputError(f"{what} must be an array of real numbers") from None
    if array.size and not np.isfinite([array.min(), array.max()]).all():
        place = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0].tolist()
        raise InputError(f"{what} holds a value that is not finite, at index {place}")
    return array
