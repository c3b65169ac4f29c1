"""The built-in rules.

Each function returns an ordinary `Rule`; a model file names one with `use`.
"""

from spikingsorn.model.rules.excitability import adaptation, ip, spiking_ip
from spikingsorn.model.rules.inhibitory import inhibitory_stdp, vogels_stdp
from spikingsorn.model.rules.inputs import membrane_noise, noise, poisson_input, spot_input
from spikingsorn.model.rules.normalisation import periodic_scaling, scaling, soft_scaling
from spikingsorn.model.rules.registry import BUILT_IN
from spikingsorn.model.rules.structure import growth, neurogenesis, periodic_growth, pruning
from spikingsorn.model.rules.timing import exponential_stdp, reward_stdp, short_term, stdp

__all__ = [
    "BUILT_IN",
    "adaptation",
    "exponential_stdp",
    "growth",
    "inhibitory_stdp",
    "ip",
    "membrane_noise",
    "neurogenesis",
    "noise",
    "periodic_growth",
    "periodic_scaling",
    "poisson_input",
    "pruning",
    "reward_stdp",
    "scaling",
    "short_term",
    "soft_scaling",
    "spiking_ip",
    "spot_input",
    "stdp",
    "vogels_stdp",
]
