"""A model as the target of a sweep."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

import spikingsorn as ss
from spikingsorn import analysis
from spikingsorn.errors import InputError, unknown
from spikingsorn.model import Model, Population
from spikingsorn.model.parameters import Parameter
from spikingsorn.runtime.inputs import InputFiles, default_stimulus
from spikingsorn.stimuli import Stimulus
from spikingsorn.storage.lazy import LazyArray, Stacked
from spikingsorn.units import quantity, whole_steps

MEASURED_STEPS = 5000  # of binary units
# Of spiking neurons. `interval_cv` needs more than ten intervals, and they fire at a few hertz.
MEASURED_SECONDS = 10
_DURATIONS = ("steps", "measured_steps")
_POPULATION = "measured_population"
_SETTINGS = (*_DURATIONS, _POPULATION)
_COUNT = Parameter(default=1, low=1, whole=True)


@dataclass(frozen=True)
class ModelTarget:
    """A model that runs for `steps` on `stimulus`, or on its default one.

    The last `measured_steps` are measured. If there is a `network`, each point goes on from its
    state, and the seed chooses only the noise.
    """

    model: Model
    stimulus: Stimulus | None
    hold: int | str
    network: ss.Network | None = None

    @classmethod
    def of(cls, start: Model | ss.Network, given: InputFiles) -> ModelTarget:
        """Read the input that the model is to see, if any."""
        model, network = (start, None) if isinstance(start, Model) else (start.model, start.copy())
        return cls(model, given.read(), _duration("hold", given.hold), network)

    def __call__(self, *, seed: int, **parameters: Any) -> dict[str, float]:
        settings = {name: parameters.pop(name) for name in _SETTINGS if name in parameters}
        model = self.model.with_parameters(**parameters)
        measured = settings.get(_POPULATION, model.input_population.name)
        population = model.circuit.populations[measured]
        durations = {
            name: whole_steps(settings[name], model.dt, name)
            for name in _DURATIONS
            if name in settings
        }

        shown = self.stimulus
        if shown is None:
            shown = default_stimulus(model, durations.get("steps"))
        shown = shown.hold(whole_steps(self.hold, model.dt, "hold"))
        steps = durations.get("steps", len(shown))
        if not steps:
            raise InputError("the model's default stimulus has no steps; set `steps`")
        measured_steps = durations.get("measured_steps", _default_window(population, model.dt))
        start = max(0, steps - measured_steps)

        if self.network:
            net = self.network.copy(seed)
            for name, value in parameters.items():
                net[name] = value
        else:
            net = ss.Network(model, seed=seed)
        net.run(shown, steps=start, record=[], progress=False)
        activity = f"{measured}.x" if population.binary else f"{measured}.spikes"
        return _measures(_recordings(net, shown, start, steps, activity), population)

    def adapt(self, name: str, value: Any) -> Any:
        if name in _DURATIONS:
            return _duration(name, value)
        if name == _POPULATION:
            populations, _ = self.model.circuit
            if str(value) not in populations:
                raise unknown("population", value, populations)
            return value
        if name not in self.model.declared:
            raise unknown("parameter", name, [*self.model.declared, *_SETTINGS])
        return self.model.declared[name].check(name, value)

    def identity(self) -> Any:
        shown = None if self.stimulus is None else self.stimulus.to_data()
        start = self.network and self.network.__getstate__()[-3:]  # its alphabet, pools and state
        return self.model.model_dump_json(exclude={"origin"}), shown, self.hold, start


def _default_window(population: Population, dt: float) -> int:
    """Return the steps to measure if `measured_steps` is not set."""
    return MEASURED_STEPS if population.binary else max(1, round(MEASURED_SECONDS / dt))


def _duration(name: str, value: Any) -> Any:
    """Return a count of steps, or a time as it was given: a step's length may be swept too."""
    if not isinstance(value, str) or quantity(value).unit != "second":
        return _COUNT.check(name, value)
    if quantity(value).value <= 0:
        raise InputError(f"{name} must be longer than {value}")
    return value


def _recordings(
    net: ss.Network, shown: Stimulus, start: int, stop: int, activity: str
) -> list[ss.Recording]:
    """Go on from step `start` to `stop` of a stimulus that repeats, and record the activity."""
    offset = start % len(shown)
    rest = min(len(shown) - offset, stop - start)
    stretches = [(shown[offset:], rest), (shown, stop - start - rest)]
    return [
        net.run(part, steps, record=activity, progress=False) for part, steps in stretches if steps
    ]


def _measures(recordings: list[ss.Recording], population: Population) -> dict[str, float]:
    """Return the table's columns for recordings that follow one another.

    The raster is made a block at a time: 10 s of 8,000 neurons would take 800 MB.
    """
    first = recordings[0]
    activity, dt = first.activity_name(population.name), first.dt
    rows = reduce(Stacked, (recording[activity] for recording in recordings))
    shape = len(rows), population.size
    raster = LazyArray(activity, shape, bool, lambda start, stop: rows[start:stop])
    rates = analysis.firing_rates(raster) / (1 if population.binary else dt)

    spikes = [recording.spike_times(population.name) for recording in recordings]
    times, units = map(np.concatenate, zip(*spikes, strict=True))
    return {
        "rate": rates.mean(),
        "rate_sd": rates.std(),
        "burst_share": analysis.burst_share(raster),
        "entropy": analysis.or_nan(analysis.spike_source_entropy, raster),
        "correlation": analysis.or_nan(analysis.mean_correlation, raster),
        "interval_cv": analysis.or_nan(analysis.spike_time_cv, np.round(times / dt), units),
    }
