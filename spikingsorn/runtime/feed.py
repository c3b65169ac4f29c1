"""A stimulus, checked against a network and cut into jobs for its backend."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikingsorn.compiler.layout import Layout
from spikingsorn.errors import InputError, require_memory, unknown
from spikingsorn.model import Model
from spikingsorn.runtime.backend import Input, Job
from spikingsorn.runtime.state import random_stream
from spikingsorn.runtime.wiring import draw_pools
from spikingsorn.stimuli import Stimulus, drive, text, tokens
from spikingsorn.stimuli.timed import Timed
from spikingsorn.storage.plan import RunPlan

_JOB_STEPS = 2**16
_JOB_BYTES = 2**23


def as_stimulus(given: Any, dt: float) -> Stimulus:
    """Return what `Network.run` was given as a stimulus.

    That may be nothing, text, symbols, an array, or these by population.
    """
    if given is None:
        return Stimulus()
    if isinstance(given, Stimulus):
        return given
    if isinstance(given, Timed):
        return given.at(dt)
    if isinstance(given, Mapping):
        parts = {str(population): as_stimulus(each, dt) for population, each in given.items()}
        if any(part.parts for part in parts.values()):
            raise InputError("give each population one stimulus, not a dictionary of them")
        alphabet = dict.fromkeys(symbol for part in parts.values() for symbol in part.alphabet)
        steps = max(map(len, parts.values()), default=0)
        return Stimulus(steps=steps, alphabet=tuple(alphabet), parts=parts)
    if isinstance(given, PathLike):
        raise InputError(
            "a stimulus is not a path: read the file with stimuli.read_text or stimuli.read_table"
        )
    if isinstance(given, str):
        return text(given)
    listed = isinstance(given, list | tuple | np.ndarray) and np.ndim(given[:1]) == 1
    if listed and any(isinstance(item, str) for item in given[:1]):
        return tokens(given)
    return drive(given)


def pools_of(model: Model, seed: int, population: str, symbols: int) -> NDArray[np.int32]:
    """Draw the units of a population that each symbol drives."""
    settings = model.input_settings(population)
    size = settings["pool_size"]
    require_memory(24 * symbols * size, f"{symbols:,} pools of {size:,}", "Use a smaller pool_size")
    purpose = "pools" if population == model.input_population.name else f"pools of {population}"
    units = model.circuit.populations[population].size
    return draw_pools(symbols, units, size, settings["pools"], random_stream(seed, purpose))


class Source:
    """The stimulus of one population."""

    def __init__(self, population: str, stimulus: Stimulus, plan: RunPlan, layout: Layout) -> None:
        self.population, self.stimulus = population, stimulus
        self.units = layout.groups[population].size
        if stimulus.kind == "drive" and stimulus.source.shape[1] != self.units:
            raise InputError(
                f"the drive must have the shape steps × {self.units} units, "
                f"not {stimulus.source.shape}"
            )
        if stimulus.kind == "spikes":
            highest = stimulus.source[:, 1].max(initial=0)
            if highest >= self.units:
                raise InputError(
                    f"the spike trains name unit {highest}, but {population!r} has {self.units}"
                )

        place = {symbol: k for k, symbol in enumerate(plan.alphabet)}
        for symbol in stimulus.alphabet:
            if symbol not in place:
                raise unknown("symbol", symbol, plan.alphabet, "the network's alphabet")
        self._places = np.array([*(place[symbol] for symbol in stimulus.alphabet), -1], np.int32)

        self._amplitude, self._pools = plan.model.input_settings(population)["drive"], plan.pools
        if population != layout.input_group and stimulus.alphabet:
            self._pools = pools_of(plan.model, plan.seed, population, len(plan.alphabet))
        if stimulus.kind == "channels":
            self._pools = self._pools[self._places[:-1]]

    @property
    def row_bytes(self) -> int:
        """The size of one step's input, unless that is spikes."""
        sizes = {"symbols": 4, "drive": 8 * self.units, "channels": 8 * len(self._pools)}
        return sizes.get(self.stimulus.kind, 0)

    def values(self, start: int, stop: int) -> NDArray[Any]:
        """Return the rows for steps `start` to `stop`, with symbols in the network's alphabet."""
        rows = self.stimulus.rows(start, stop)
        if self.stimulus.kind == "symbols":
            return self._places.take(rows)
        return np.ascontiguousarray(rows)

    def input(self, start: int, stop: int) -> Input:
        """Return the input for steps `start` to `stop` of the run."""
        kind, values = self.stimulus.kind, self.values(start, stop)
        return Input(self.population, kind, values, self._pools, self._amplitude, start)


class ShownSymbols:
    """A stand-in for the recording of the symbols, which makes them again on demand."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def __getitem__(self, steps: slice) -> NDArray[np.int32]:
        return self._source.values(steps.start, steps.stop)[:, None]


class Feed:
    """The input of one run.

    Attributes:
        signals: The stimulus that carries each signal.
    """

    def __init__(self, stimulus: Stimulus, plan: RunPlan, layout: Layout) -> None:
        self.plan = plan
        self.sources: list[Source] = []
        self.signals: dict[str, Stimulus] = {}
        for population, part in (stimulus.parts or {layout.input_group: stimulus}).items():
            if population not in layout.groups:
                raise unknown("population", population, layout.groups)
            if plan.steps and part.repeats and not len(part):
                raise InputError(f"an empty stimulus cannot fill {plan.steps:,} steps")
            if part.kind != "none":
                self.sources.append(Source(population, part, plan, layout))
            for name in part.signals:
                if name not in layout.signals:
                    raise unknown("signal", name, layout.signals)
                if (unit := part.signal_units.get(name, "1")) not in ("1", layout.signals[name]):
                    raise InputError(
                        f"the signal {name!r} is in {layout.signals[name]}, but was given in {unit}"
                    )
                if self.signals.setdefault(name, part) is not part:
                    raise InputError(f"the signal {name!r} is given twice")

    @property
    def symbolic(self) -> Source | None:
        """The source whose symbols the variable `symbol` holds."""
        return next((source for source in self.sources if source.stimulus.kind == "symbols"), None)

    @property
    def largest_job(self) -> int:
        """The most steps that one job should have, to keep its input and recordings small."""
        taps = sum(tap.empty(1).nbytes / tap.every for tap in self.plan.taps.values())
        inputs = sum(source.row_bytes for source in self.sources)
        return max(1, min(_JOB_STEPS, int(_JOB_BYTES / (1 + taps + inputs))))

    def job(self, start: int, stop: int) -> Job:
        """Return the input for steps `start` to `stop` of the run, as a job without taps."""
        signals = {
            name: stimulus.signal(name, start, stop) for name, stimulus in self.signals.items()
        }
        return Job(stop - start, [source.input(start, stop) for source in self.sources], signals)


def refuse_unheard(layout: Layout, population: str, symbols: bool) -> None:
    """Refuse input that would have no effect. Symbols also reach the rules through `symbol`."""
    reads_symbol = layout.variables["symbol"].read and f"{population}.stimulus" in layout.variables
    if not (layout.groups[population].listens or (symbols and reads_symbol)):
        raise InputError(
            f"nothing reads the stimulus of {population!r}, so this input would have no effect. "
            "Use `stimulus` in its equations, "
            f"or add a rule such as ss.rules.poisson_input(on={population!r})"
        )
