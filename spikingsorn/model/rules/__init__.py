"""The built-in rules. Each function returns an ordinary `Rule`; a model file names one with `use`."""

from collections.abc import Callable

from spikingsorn.model.parts import Rule
from spikingsorn.model.rules.excitability import adaptation, ip, spiking_ip
from spikingsorn.model.rules.inhibitory import inhibitory_stdp, vogels_stdp
from spikingsorn.model.rules.inputs import membrane_noise, noise, poisson_input, spot_input
from spikingsorn.model.rules.normalisation import periodic_scaling, scaling, soft_scaling
from spikingsorn.model.rules.structure import growth, neurogenesis, periodic_growth, pruning
from spikingsorn.model.rules.timing import exponential_stdp, reward_stdp, short_term, stdp

_RULES: tuple[Callable[..., Rule], ...] = (
    stdp,
    exponential_stdp,
    reward_stdp,
    short_term,
    inhibitory_stdp,
    vogels_stdp,
    ip,
    spiking_ip,
    adaptation,
    scaling,
    soft_scaling,
    periodic_scaling,
    growth,
    periodic_growth,
    pruning,
    neurogenesis,
    noise,
    membrane_noise,
    poisson_input,
    spot_input,
)
BUILT_IN = {rule.__name__: rule for rule in _RULES}
