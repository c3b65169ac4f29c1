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
    "decisions": "Activity before an ambiguous cue predicts the decision",
    "expectation": "A learnt sequence is recognised, and its missing element is filled in",
    "series": "SORN beside an echo-state network on NARMA-10 and Mackey-Glass",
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
# And these in `family`.
FAMILY = {
    "synapses": "Five rules make weights log-normal and lifetimes a power law",
    "avalanches": "Self-organization gives avalanches with signatures of criticality",
    "memory": "Plasticity lengthens the fading memory",
    "grammar": "SORN learns a grammar, or your text, and writes in closed loop",
    "reward": "Reward-gated STDP learns to count without a fitted readout",
    "interactions": "What each mechanism adds to a SORN that has them all",
    "wiring": "The spiking SORN grows cortex-like wiring from nothing",
    "sequences": "The spiking SORN learns the path of a moving spot",
    "spiking-replay": "At low noise the spiking SORN replays its words, faster than it heard them",
    "spiking-prior": (
        "The spiking SORN combines an ambiguous cue with the prior, over a short delay"
    ),
}
EXPERIMENTS |= FAMILY | LECTURE


def load(name: str) -> ModuleType:
    """Return the module of the experiment called `name`."""
    if name not in EXPERIMENTS:
        raise unknown("experiment", name, EXPERIMENTS)
    subpackage = ".lecture" if name in LECTURE else ".family" if name in FAMILY else ""
    return importlib.import_module(f"{__package__}{subpackage}.{name.replace('-', '_')}")
