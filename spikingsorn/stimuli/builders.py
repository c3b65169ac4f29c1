"""The functions that make stimuli."""

import dataclasses
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spikingsorn.errors import InputError, whole_number
from spikingsorn.stimuli.stimulus import Stimulus, finite_array
from spikingsorn.stimuli.timed import Timed
from spikingsorn.stimuli.wordstream import WordStream
from spikingsorn.units import Duration, in_si_units, is_time, whole_steps

MAX_ALPHABET = 1_000_000


def as_symbols(symbols: Iterable[Any]) -> list[str]:
    """Return a string's characters, or a list's items, as strings with composed accents."""
    if isinstance(symbols, str):
        return list(unicodedata.normalize("NFC", symbols))
    if isinstance(symbols, set | frozenset):  # their order changes from one process to the next
        symbols = sorted(map(str, symbols))
    if not isinstance(symbols, Iterable):
        raise InputError(f"symbols are given as a string or a list, not {symbols!r}")
    return [unicodedata.normalize("NFC", str(symbol)) for symbol in symbols]


def as_alphabet(symbols: Iterable[Any]) -> tuple[str, ...]:
    """Return the different symbols in the order of their first appearance."""
    alphabet = tuple(dict.fromkeys(as_symbols(symbols)))
    if len(alphabet) > MAX_ALPHABET:
        raise InputError(
            f"an alphabet of {len(alphabet):,} symbols is past the limit of {MAX_ALPHABET:,}"
        )
    return alphabet


def words(
    probabilities: Mapping[Any, float] | Sequence[Any],
    steps: Duration,
    seed: int | None = None,
    gap: Duration | tuple[Duration, Duration] = 0,
) -> Any:
    """Return words drawn at random, one symbol per step.

    They are made as needed, so any length costs no memory.

    Args:
        probabilities: Each word with its relative frequency, or a list of equally likely words. A
            word is a string of characters or a tuple of symbols.
        steps: The length, as a count of symbols or as a time. A time holds also after `hold`.
        seed: If None, the network that runs the stimulus supplies one, from its own seed and step
            count.
        gap: The blank steps after each word: a count or a time, or the lowest and highest of a
            uniform draw.

    Example:
        >>> stimulus = words({"abbbc": 0.75, "edddf": 0.25}, steps=50_000, seed=2)
    """
    low, high = gap if isinstance(gap, list | tuple) else (gap, gap)
    if any(map(is_time, (steps, low, high))):

        def make(dt: float, held: int) -> Stimulus:
            gaps = [whole_steps(end, held * dt, "a gap") for end in (low, high)]
            length = whole_steps(steps, dt, "steps") * (1 if is_time(steps) else held)
            return words(probabilities, -(-length // held), seed, gaps).hold(held)[:length]

        return Timed(make)
    if not isinstance(probabilities, Mapping):
        listed = [probabilities] if isinstance(probabilities, str) else probabilities
        probabilities = dict.fromkeys(listed, 1.0)
    weights = finite_array(list(probabilities.values()), "the words' probabilities")
    if not weights.size or weights.min() < 0 or not weights.sum():
        raise InputError(
            "the words' probabilities must not be negative, and at least one must be positive"
        )
    spelled = [as_symbols(word) for word in probabilities]
    if not all(spelled):
        raise InputError("a word must have at least one symbol")
    alphabet = as_alphabet(sorted({symbol for word in spelled for symbol in word}))
    code = {symbol: k for k, symbol in enumerate(alphabet)}
    low = whole_number(low, "the shortest gap")
    stream = WordStream(
        words=[[code[symbol] for symbol in word] for word in spelled],
        probabilities=(weights / weights.sum()).tolist(),
        gap=(low, whole_number(high, "the longest gap", low, 10**7)),
        seed=None if seed is None else whole_number(seed, "the seed", high=2**64),
    )
    return Stimulus("symbols", whole_number(steps, "steps"), alphabet, stream)


def random_symbols(alphabet: Iterable[Any], steps: Duration, seed: int | None = None) -> Any:
    """Return independent, equally likely symbols. The arguments are as for `words`."""
    return words([(symbol,) for symbol in as_alphabet(alphabet)], steps, seed)


def text(content: str) -> Stimulus:
    """Return a string, one character per step. Its alphabet is its sorted characters."""
    composed = unicodedata.normalize("NFC", content)
    points = np.frombuffer(composed.encode("utf-32-le", "replace"), "<u4")
    present = np.zeros(points.max(initial=0) + 1, bool)
    present[points] = True
    codes = (np.cumsum(present, dtype=np.int32) - 1)[points]
    return Stimulus("symbols", len(codes), tuple(map(chr, np.flatnonzero(present))), codes)


def tokens(items: Iterable[Any]) -> Stimulus:
    """Return a list of words or other tokens, one per step, such as `tokens(content.split())`."""
    symbols = as_symbols(items)
    alphabet = as_alphabet(sorted(set(symbols)))
    code = {symbol: k for k, symbol in enumerate(alphabet)}
    codes = np.fromiter(map(code.get, symbols), np.int32, len(symbols))
    return Stimulus("symbols", len(codes), alphabet, codes)


def sequence(codes: ArrayLike, alphabet: Iterable[Any]) -> Stimulus:
    """Return the symbols at these places in `alphabet`, one per step; -1 is a blank."""
    symbols, array = as_symbols(alphabet), np.asarray(codes)
    if len(as_alphabet(symbols)) < len(symbols):
        raise InputError("the alphabet lists a symbol twice")
    in_range = not array.size or (
        array.dtype.kind in "iu" and array.min() >= -1 and array.max() < len(symbols)
    )
    if array.ndim != 1 or not in_range:
        raise InputError(
            f"codes must be a flat array of whole numbers from -1 to {len(symbols) - 1}"
        )
    return Stimulus("symbols", len(array), tuple(symbols), array.astype(np.int32))


def drive(values: Any) -> Stimulus:
    """Return input given directly: a dense or sparse array of steps × units.

    It is added to each unit's input.
    """
    if hasattr(values, "tocsr"):
        table = values.tocsr().astype(float)
        finite_array(table.data, "the drive")
    else:
        table = finite_array(values, "the drive")
    if table.ndim != 2:
        raise InputError(f"the drive must have the shape steps × units, not {table.shape}")
    return Stimulus("drive", table.shape[0], (), table)


def series(values: ArrayLike, channels: Iterable[Any] | None = None) -> Stimulus:
    """Return a time series of steps × channels.

    Each channel drives a pool of its own, in proportion to its value. The channels are named "0",
    "1" and so on, unless `channels` names them.
    """
    table = finite_array(values, "the series")
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2 or not table.shape[1]:
        raise InputError(f"a series must have the shape steps × channels, not {table.shape}")
    names = as_alphabet(range(table.shape[1]) if channels is None else channels)
    if len(names) != table.shape[1]:
        raise InputError(
            f"the series has {table.shape[1]} channels, but {len(names)} different names"
        )
    return Stimulus("channels", len(table), names, table)


def spike_trains(times: Any, units: ArrayLike, duration: Duration | None = None) -> Timed:
    """Return given spikes.

    The stimulus of unit `units[k]` is 1 in the step that holds `times[k]`, and else 0.

    A population declared with `trains=True` fires exactly then. The times count from the start of
    the run, in seconds or with a unit. The stimulus lasts `duration`, by default until the last
    spike, and does not repeat.

    Example:
        >>> stimulus = spike_trains([0.010, 0.012, 0.030], [0, 3, 0], duration="50 ms")
    """
    seconds = finite_array(in_si_units(times, "second", "a spike's time"), "the spike times")
    firing = np.asarray(units)
    if seconds.ndim != 1 or firing.shape != seconds.shape:
        raise InputError(
            f"give one unit for each spike time, not the shapes {seconds.shape} and {firing.shape}"
        )
    whole = firing.dtype.kind in "iuf" and not (firing % 1).any()
    if seconds.size and (seconds.min() < 0 or not whole or firing.min() < 0):
        raise InputError("spike times must not be negative, and units must be whole numbers from 0")

    def make(dt: float, held: int) -> Stimulus:
        steps = (seconds / dt + 1e-3).astype(np.int64)  # as Brian2 finds a time's step
        rows = np.column_stack([steps, firing.astype(np.int64)])
        spikes, counts = np.unique(rows, axis=0, return_counts=True)
        for step, unit in spikes[counts > 1][:1]:
            raise InputError(
                f"unit {unit} has two spikes in the step at {step * dt:g} s; use a shorter step"
            )
        length = int(steps.max(initial=-1)) + 1
        if duration is not None:
            length = whole_steps(duration, dt, "the duration of these spikes", low=length)
        return Stimulus("spikes", length, (), spikes).hold(held)

    return Timed(make)


def signals(steps: Duration | None = None, **values: Any) -> Any:
    """Return named signals and no other input. It lasts `steps`, or as the longest signal does."""
    if is_time(steps):
        return Timed(
            lambda dt, held: signals(whole_steps(steps, held * dt, "steps"), **values).hold(held)
        )
    stimulus = Stimulus().with_signals(**values)
    longest = max(map(len, stimulus.signals.values()), default=0)
    length = longest if steps is None else whole_number(steps, "steps")
    return dataclasses.replace(stimulus, steps=length)
