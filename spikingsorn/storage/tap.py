"""How one variable is recorded."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Tap:
    """One recording, taken after each step that brings the step count to a multiple of `every`.

    Attributes:
        kind: "values" as they are; "bits", packed eight to a byte, lowest first; or "spikes", rows
            of (step, column).
        array: The array of the state that is read.
        size: The number of units or synapses, of which `units` picks some.
        divisor, divisor_index: If given, value k is divided by `divisor[divisor_index[k]]`.
        si_unit: As Brian2 spells it, such as "volt / second" or "1"; empty in files of version 1.
        of_living: `units` are places in a table of all pairs, and users know them by their rank
            among the synapses.
        targets: If not 0, the array is a growing projection's, and unit `source * targets + target`
            is that pair.
    """

    kind: Literal["values", "bits", "spikes"]
    array: str
    dtype: str
    size: int
    every: int = 1
    units: NDArray[np.int32] | None = None
    divisor: str = ""
    divisor_index: str = ""
    si_unit: str = ""
    of_living: bool = False
    targets: int = 0

    @property
    def owner(self) -> str:
        """The population or projection that is recorded."""
        return self.array.rpartition(".")[0]

    @property
    def width(self) -> int:
        """The number of units recorded."""
        return self.size if self.units is None else len(self.units)

    def rows(self, first_step: int, steps: int) -> int:
        """Return how many rows these steps give, unless the tap takes spikes."""
        return (first_step + steps) // self.every - first_step // self.every

    def empty(self, rows: int) -> NDArray[Any]:
        """Return room for some rows."""
        if self.kind == "spikes":
            return np.empty((rows, 2), np.int64)
        if self.kind == "bits":
            return np.empty((rows, (self.width + 7) // 8), np.uint8)
        return np.empty((rows, self.width), self.dtype)

    def columns(self) -> NDArray[np.int32]:
        """Return each unit's column in the recording, or -1."""
        columns = np.full(self.size, -1, np.int32)
        columns[slice(None) if self.units is None else self.units] = np.arange(self.width)
        return columns
