"""Running spiking networks by the second."""

from collections.abc import Iterable
from typing import Any

import numpy as np

import spikingsorn as ss
from spikingsorn.experiments import Options

WEIGHT_RULES = ["stdp", "scaling", "pruning", "growth"]
LETTER = 0.02  # s
GAP = (8, 14)  # letters


def grow_listener(seed: int, options: Options, alphabet: Iterable[str]) -> ss.Network:
    """Return Miner and Triesch's network, grown in silence, with Poisson input to each pool."""
    model = options.load_model("miner2016").with_rules(ss.rules.poisson_input())
    net = ss.Network(
        model.with_parameters(input_rate=options["input_rate"]), seed=seed, alphabet=alphabet
    )
    run_for(net, options["growth_seconds"])
    return net


def run_for(
    net: Any, seconds: float, stimulus: Any = None, record: Any = (), freeze: Any = ()
) -> Any:
    """Run `net` for a time, and return the recording, which holds nothing unless asked to."""
    return net.run(
        stimulus, steps=round(seconds / net.dt), record=record, freeze=freeze, progress=False
    )


def join_spikes(recordings: Iterable[Any], population: str = "E") -> tuple[np.ndarray, np.ndarray]:
    """Return the times and the neurons of the spikes in successive recordings."""
    times, units = zip(
        *(recording.spike_times(population) for recording in recordings), strict=True
    )
    return np.concatenate(times), np.concatenate(units)


def mean_rate(times: np.ndarray, neurons: int, seconds: float) -> float:
    """Return the rate per neuron in Hz, from the times of a population's spikes."""
    return len(times) / neurons / seconds
