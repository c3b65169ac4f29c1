"""What both backends are asked to do: some steps, with their input and what to record."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from spikingsorn.storage.tap import Tap


@dataclass
class Input:
    """The stimulus of one population in some steps.

    Attributes:
        values: By `kind`. "symbols": a row of `pools` for each step, or -1. "drive": steps × units.
            "channels": steps × pools, the strength with which each pool is driven. "spikes": rows
            of (step, unit) in order, whose steps count such that the job starts at `first`.
        pools: symbols × pool size; a symbol gives `amplitude` to each unit in its row.
    """

    population: str
    kind: str
    values: NDArray[Any]
    pools: NDArray[np.int32]
    amplitude: float
    first: int = 0

    def stimulus(self, start: int, stop: int, units: int) -> NDArray[np.float64]:
        """Return the variable `stimulus` for some of the job's steps: steps × units."""
        if self.kind == "drive":
            return self.values[start:stop]
        rows = np.zeros((stop - start, units))
        if self.kind == "symbols":
            shown = np.flatnonzero(self.values[start:stop] >= 0)
            symbols = self.values[start + shown]
            units = self.pools[symbols]
            rows[shown[:, None], units] = self.amplitude
        elif self.kind == "channels":
            for pool, values in zip(self.pools, self.values[start:stop].T, strict=True):
                rows[:, pool] += self.amplitude * values[:, None]
        else:
            span = [self.first + start, self.first + stop]
            first, last = np.searchsorted(self.values[:, 0], span)
            steps, firing = self.values[first:last].T
            rows[steps - self.first - start, firing] = 1
        return rows


@dataclass
class Job:
    """Some steps and their input. `signals` has a value for each step, by the variable's name."""

    steps: int
    inputs: list[Input] = field(default_factory=list)
    signals: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    taps: list[Tap] = field(default_factory=list)

    @property
    def symbols(self) -> NDArray[np.int32] | None:
        """The values of the variable `symbol`: those of the first input that has any."""
        return next((each.values for each in self.inputs if each.kind == "symbols"), None)


class Backend(Protocol):
    """Advances a state in place.

    Attributes:
        first_chunk: A number of steps that is sure to take little time.
    """

    first_chunk: int

    def perform(self, phase: int) -> None:
        """Run one of the program's phases, such as the setting of initial values."""

    def advance(self, job: Job) -> tuple[int, list[NDArray[Any]]]:
        """Run a job, and return the steps done and each tap's rows.

        Only the start of the job is done if spikes fill their buffer.
        """

    def stepper(self, job: Job) -> Callable[[], object]:
        """Return a function that runs a job without taps, with the least overhead.

        Each call takes the job's arrays as they then stand.
        """

    def forget(self) -> None:
        """Drop whatever was derived from the state's arrays, which were changed or replaced."""
