"""Spikes in flight, on their way from Brian2's queue to the library and back."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


def step_of(clock: Any) -> int:
    """Return the step at which a clock stands."""
    return int(clock.variables["timestep"].get_value()[0])


@dataclass
class Queue:
    """A pathway with delays. The library keeps its spikes in `history`, as rows of units that end with their count.

    Attributes:
        callbacks_before: How many of the objects that Python runs come before the pathway in a step.
        pending: The name of the array with the spikes that Brian2's queue held.
    """

    pathway: Any
    history: NDArray[np.int32]
    callbacks_before: int
    pending: str = ""
    _step: int = 0  # where Brian2's queue stands
    _slots: int = 0

    def take_over(self, step: int) -> NDArray[np.int64]:
        """Return the spikes in Brian2's queue, which stands before `step`, as flat rows of (step, synapse)."""
        offset, slots = self.pathway.queue._full_state()
        waiting = [np.array(slot, np.int64) for slot in (*slots[offset:], *slots[:offset])]
        self._step, self._slots = step, max(len(waiting), len(self.history))
        self.history[:] = 0
        steps = np.repeat(step + np.arange(len(waiting)), list(map(len, waiting)))
        return np.column_stack([steps, np.concatenate(waiting)]).ravel()

    def hand_back(self, step: int) -> None:
        """Bring Brian2's queue to where it would stand before `step`, for `store` and for the next run."""
        brians, depth = self.pathway.queue, len(self.history)
        recent = max(self._step, step - depth + 1)
        for _ in range(min(recent - self._step, self._slots)):
            brians.advance()
        for row in self.history[np.arange(recent, step) % depth]:
            if row[-1]:
                brians.push(row[: row[-1]])
            brians.advance()
        self._step = step
