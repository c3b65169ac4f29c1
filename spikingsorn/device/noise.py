"""The key of a script's counter-based random numbers.

It comes from NumPy's generator, which `brian2.seed` seeds.
"""

import zlib
from dataclasses import dataclass

import brian2 as b2
import numpy as np


@dataclass
class NoiseKey:
    """A run that simply goes on keeps its key, so that results do not depend on how it is cut.

    Any other gets a new one: the same steps come again after `restore`, and must not bring the same
    noise. Steps count from the time `since` at which the key was drawn, so that the generator's
    state alone fixes the noise.
    """

    key: int | None = None
    since: float = 0.0
    left_at: tuple[float, ...] | None = None

    def for_run(self, network: b2.Network) -> int:
        """Return the key for a run that is about to begin."""
        if self.key is None or self.left_at != _situation(network):
            self.key = int(np.random.randint(2**62, dtype=np.int64))  # noqa: NPY002
            self.since = network.t_
        return self.key

    def ran(self, network: b2.Network) -> None:
        """Note where a run has ended."""
        self.left_at = _situation(network)


def _situation(network: b2.Network) -> tuple[float, ...]:
    _, words, position, *_ = np.random.get_state()  # noqa: NPY002
    steps = sorted({clock.dt_ for clock in network._clocks})  # a new dt numbers the steps anew
    return network.t_, zlib.crc32(np.asarray(words).tobytes(), int(position)), *steps
