"""The binary SORN: excitatory and inhibitory threshold units (Lazar, Pipa and Triesch 2009).

    x(t+1) = Θ(W_EE x(t) − W_EI y(t) + v(t) − T_E)
    y(t+1) = Θ(W_IE x(t+1) − T_I)        or x(t), with delayed inhibition

The pseudo-state is x(t+1) without the stimulus v.
"""

from collections.abc import Mapping
from typing import Any

from spikingsorn.errors import InputError
from spikingsorn.model.parameters import choice, count, fraction, inhibitory_size, non_negative
from spikingsorn.model.parts import Population, Projection

EXCITATORY = """
net_input = synaptic + current - T
x = int(net_input + stimulus > 0)
x_pseudo = int(net_input > 0)
"""
INHIBITORY = "x = int(synaptic + current - T + stimulus > 0)"

PARAMETERS = {
    "size": count(200, "excitatory units", low=2),
    "inhibitory_fraction": non_negative(0.2, "inhibitory units per excitatory unit"),
    "in_degree": non_negative(10, "mean number of excitatory inputs to an excitatory unit"),
    "ee_probability": fraction(None, "probability of an E-to-E synapse, in place of in_degree"),
    "ie_probability": fraction(None, "probability of an I-to-E synapse; all-to-all if none"),
    "ei_in_degree": count(None, "inputs per unit in both E-I projections; all-to-all if none"),
    "inhibition": choice("which excitatory state the inhibitory units see", "same-step", "delayed"),
    "T_e_max": non_negative(0.5, "largest initial excitatory threshold"),
    "T_i_max": non_negative(0.5, "largest inhibitory threshold"),
    "thresholds": choice("how thresholds cover their range", "random", "even"),
    "initial_activity": fraction(0, "share of excitatory units active at the start"),
}
# Each pair says one thing in two ways, so that setting one drops the other.
ALTERNATIVES = (("in_degree", "ee_probability"), ("ie_probability", "ei_in_degree"))


def circuit(p: Mapping[str, Any]) -> tuple[list[Population], list[Projection]]:
    """Return the populations and projections for the parameter values `p`."""
    size, size_i = p["size"], inhibitory_size(p)
    if p["ei_in_degree"] and p["ei_in_degree"] > min(size, size_i):
        raise InputError(
            f"parameter 'ei_in_degree' must be at most {min(size, size_i)}, "
            "the smaller population's size"
        )
    spacing = "rand()" if p["thresholds"] == "random" else "(rank + 0.5) / N"
    populations = [
        Population(
            name="E",
            size=size,
            equations="T : 1\nx_pseudo : 1",
            update=EXCITATORY,
            initial={"T": f"T_e_max * {spacing}", "x": "int(rand() < initial_activity)"},
        ),
        Population(
            name="I",
            size=size_i,
            equations="T : 1",
            update=INHIBITORY,
            initial={"T": f"T_i_max * {spacing}"},
        ),
    ]

    recurrence = p["ee_probability"]
    if recurrence is None:
        recurrence = min(1, p["in_degree"] / (size - 1))
    degree = p["ei_in_degree"]
    inhibition = {"in_degree": degree} if degree else {"probability": p["ie_probability"]}
    same_step = p["inhibition"] == "same-step"
    projections = [
        Projection(source="E", target="E", probability=recurrence),
        Projection(source="I", target="E", sign=-1, **inhibition),
        Projection(source="E", target="I", in_degree=degree, same_step=same_step),
    ]
    return populations, projections
