"""What a user may change about an experiment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import numpy as np

import spikingsorn as ss
from spikingsorn.errors import InputError, whole_number


@dataclass(frozen=True)
class Options:
    """How to run an experiment.

    seed, networks: the networks have the seeds `seed`, `seed + 1`, ...; None is the experiment's
        own number.
    inputs, encoding: the user's files, for the experiments that read any, and their text encoding.
    short: run the experiment's short form, if it has one.
    parameters: overrides. A name among the experiment's `SETTINGS` changes the protocol; any other
        goes to every model that it loads.
    workers, scheduler, progress: as in `spikingsorn.parallel.as_finished`.
    """

    seed: int = 0
    networks: int | None = None
    inputs: Sequence[Path] = ()
    encoding: str | None = None
    short: bool = False
    parameters: Mapping[str, Any] = field(default_factory=dict)
    workers: int | None = None
    scheduler: str | None = None
    progress: bool | None = None
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)
    models: list[dict[str, Any]] = field(
        default_factory=list, init=False, repr=False, compare=False
    )

    def __getitem__(self, name: str) -> Any:
        """Return one of the experiment's settings."""
        return self.settings[name]

    @property
    def seeds(self) -> range:
        """One seed per network."""
        return range(self.seed, self.seed + self["networks"])

    @property
    def model_parameters(self) -> dict[str, Any]:
        """The overrides that are not settings of the protocol."""
        return {name: value for name, value in self.parameters.items() if name not in self.settings}

    def load_model(self, name: str, **parameters: Any) -> ss.Model:
        """Load a model with the user's overrides on top of `parameters`.

        It is noted for results.json.
        """
        model = ss.load_model(name, **(parameters | self.model_parameters))
        self.models.append({"model": name, **model.parameters})
        return model

    def applied_to(self, experiment: ModuleType) -> Self:
        """Return these options with the settings of `experiment` filled in."""
        settings = {"networks": 10, **getattr(experiment, "SETTINGS", {})}
        if self.short:
            settings |= getattr(experiment, "SHORT", {})
        for name in settings.keys() & self.parameters.keys():
            settings[name] = _like(settings[name], self.parameters[name], name)
        if self.networks is not None:
            settings["networks"] = self.networks
        if settings["networks"] < 1:
            raise InputError(f"networks must be at least 1, not {settings['networks']}")
        if self.seed < 0:
            raise InputError(f"the seed must not be negative, but it is {self.seed}")
        return replace(self, settings=settings)


def _like(default: Any, value: Any, name: str) -> Any:
    """Return `value` as the same kind of thing as the setting's `default`."""
    if isinstance(default, list | tuple):
        values = value if isinstance(value, list | tuple) else [value]
        if not values:
            raise InputError(f"the setting {name} must have at least one value")
        return [_like(default[0], item, name) for item in values]
    if type(default) is int:
        # No learning at all is a control; no samples, trials or units are a mistake.
        return whole_number(value, f"the setting {name}", 0 if name == "plastic_steps" else 1)
    if type(default) is not float:
        return value
    if not (isinstance(value, int | float | np.number) and 0 <= value < np.inf):
        raise InputError(
            f"the setting {name} must be a number that is not negative, such as {default}, "
            f"not {value!r}"
        )
    return float(value)
