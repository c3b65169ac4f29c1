"""The experiments by name. Each is imported only when it is asked for."""

import importlib
from types import ModuleType

from spikingsorn.errors import unknown

# The module of "moving-bars" is moving_bars.py.
EXPERIMENTS = {
    "homeostasis": "Activity turns pathological without intrinsic plasticity or scaling",
    "counting": "SORN counts further than a tuned static reservoir",
    "representation": "SORN gives each input history its own cluster of states",
    "occluder": "Learning carries a word's identity across an occluder",
    "spontaneous": "Spontaneous activity replays the learnt words",
    "divergence": "Spontaneous and evoked patterns converge with learning",
    "prior": "An ambiguous cue is combined with the prior",
    "inference": "Hartmann's inference task, and the drop in variability at stimulus onset",
}


def load(name: str) -> ModuleType:
    """Return the module of the experiment called `name`."""
    if name not in EXPERIMENTS:
        raise unknown("experiment", name, EXPERIMENTS)
    return importlib.import_module(f"{__package__}.{name.replace('-', '_')}")
