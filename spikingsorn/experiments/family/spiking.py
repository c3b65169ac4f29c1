"""Running spiking networks by the second."""

from collections.abc import Iterable, Sequence

import numpy as np

import spikingsorn as ss
from spikingsorn.experiments import Options

WEIGHT_RULES = ["stdp", "scaling", "pruning", "growth"]
LETTER = 0.02  # s
GAP = (8, 14)  # letters

# The time and the neuron of each spike.
type Spikes = tuple[np.ndarray, np.ndarray]


def grow_listener(seed: int, options: Options, alphabet: Iterable[str]) -> ss.Network:
    """Return Miner and Triesch's network, grown in silence, with Poisson input to each pool."""
    model = options.load_model("miner2016").with_rules(ss.rules.poisson_input())
    model = model.with_parameters(input_rate=options["input_rate"])
    net = ss.Network(model, seed=seed, alphabet=alphabet)
    run_for(net, options["growth_seconds"])
    return net


def run_for(
    net: ss.Network,
    seconds: float,
    stimulus: ss.stimuli.Stimulus | None = None,
    record: Sequence[str] = (),
    freeze: Iterable[str] = (),
) -> ss.Recording:
    """Run `net` for a time, and return the recording, which holds nothing unless asked to."""
    steps = round(seconds / net.dt)
    return net.run(stimulus, steps=steps, record=record, freeze=freeze, progress=False)


def join_spikes(recordings: Iterable[ss.Recording], population: str = "E") -> Spikes:
    """Return the times and the neurons of the spikes in successive recordings."""
    parts = [recording.spike_times(population) for recording in recordings]
    times, units = zip(*parts, strict=True)
    return np.concatenate(times), np.concatenate(units)


def mean_rate(times: np.ndarray, neurons: int, seconds: float) -> float:
    """Return the rate per neuron in Hz, from the times of a population's spikes."""
    return len(times) / neurons / seconds
