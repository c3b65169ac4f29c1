"""Running spiking networks by the second."""

from typing import Any

import numpy as np


def run_for(net: Any, seconds: float, stimulus: Any = None, record: Any = (), freeze: Any = ()) -> Any:
    """Run `net` for a time, and return the recording, which holds nothing unless asked to."""
    return net.run(stimulus, steps=round(seconds / net.dt), record=record, freeze=freeze, progress=False)


def mean_rate(times: np.ndarray, neurons: int, seconds: float) -> float:
    """Return the rate per neuron in Hz, from the times of a population's spikes."""
    return len(times) / neurons / seconds
