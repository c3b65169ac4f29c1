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
# These are in the subpackage `lecture`.
LECTURE = {
    "autoencoder": "Three hidden units carry eight patterns",
    "segmentation": "Redundancy reduction finds words in unspaced text",
    "hebbian": "Hebbian rules find principal and independent components",
    "whitening": "Whitening photographs gives centre-surround filters",
    "retina": "Efficient coding under noise gives ON and OFF mosaics",
    "competition": "Winner-take-all learning finds cluster means",
    "bars": "Földiák's network learns the lines that make up its input",
    "moving-bars": "A SORN driven by Földiák's code predicts a moving bar",
}
EXPERIMENTS |= LECTURE


def load(name: str) -> ModuleType:
    """Return the module of the experiment called `name`."""
    if name not in EXPERIMENTS:
        raise unknown("experiment", name, EXPERIMENTS)
    package = f"{__package__}.lecture" if name in LECTURE else __package__
    return importlib.import_module(f"{package}.{name.replace('-', '_')}")
