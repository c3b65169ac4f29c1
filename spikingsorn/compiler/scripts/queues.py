"""Spikes in flight, on their way from Brian2's queue to the library and back."""

from dataclasses import dataclass

import brian2 as b2
import numpy as np
from brian2.synapses.synapses import SynapticPathway
from numpy.typing import NDArray


def step_of(clock: b2.Clock) -> int:
    """Return the step at which a clock stands."""
    return int(clock.variables["timestep"].get_value()[0])


@dataclass
class Queue:
    """A pathway with delays.

    Attributes:
        history: The spikes that the library keeps, as rows of units that end with their count.
        callbacks_before: How many of the objects that Python runs come before the pathway in a
            step.
        pending: The name of the array with the spikes that Brian2's queue held.
    """

    pathway: SynapticPathway
    history: NDArray[np.int32]
    callbacks_before: int
    pending: str = ""
    _step: int = 0  # where Brian2's queue stands
    _slots: int = 0

    def take_over(self, step: int) -> NDArray[np.int64]:
        """Return the spikes in Brian2's queue as flat rows of (step, synapse).

        That queue stands before `step`.
        """
        offset, slots = self.pathway.queue._full_state()
        waiting = [np.array(slot, np.int64) for slot in (*slots[offset:], *slots[:offset])]
        self._step, self._slots = step, max(len(waiting), len(self.history))
        self.history[:] = 0
        steps = np.repeat(step + np.arange(len(waiting)), list(map(len, waiting)))
        return np.column_stack([steps, np.concatenate(waiting)]).ravel()

    def hand_back(self, step: int) -> None:
        """Bring Brian2's queue to where it would stand before `step`, for `store` or a new run."""
        brians, depth = self.pathway.queue, len(self.history)
        recent = max(self._step, step - depth + 1)
        for _ in range(min(recent - self._step, self._slots)):
            brians.advance()
        for row in self.history[np.arange(recent, step) % depth]:
            if row[-1]:
                brians.push(row[: row[-1]])
            brians.advance()
        self._step = step
