"""Synaptic scaling: rules that hold the sum of a unit's weights in place."""

from spikingsorn.model.parameters import fraction
from spikingsorn.model.parts import Rule
from spikingsorn.model.rules.registry import built_in
from spikingsorn.units import Duration, as_text, is_quantity, quantity


@built_in
def scaling(on: str = "E_to_E", early: bool = False) -> Rule:
    """Synaptic scaling at every step (Lazar, Pipa and Triesch 2009).

    w_ij ← w_ij · total / Σ_j w_ij

    The total is the projection's, 1 by default. Make the rule `early` after one that changes
    weights before the spikes are delivered, as `reward_stdp` does.
    """
    return Rule(name="scaling", on=on, each_step="w *= w_total / sum_incoming(w)", early=early)


@built_in
def soft_scaling(on: str = "E_to_E") -> Rule:
    """Soft scaling of incoming and outgoing weights (Hartmann, Lazar, Nessler and Triesch 2015).

    w_ij ← w_ij (1 − η + η total / (½ Σ_k w_ik + ½ Σ_k w_kj))
    """
    return Rule(
        name="scaling",
        on=on,
        each_step="""
            mean_sum = 0.5 * (sum_incoming(w) + sum_outgoing(w))
            w *= 1 - eta_scaling + eta_scaling * w_total / mean_sum
        """,
        parameters={"eta_scaling": fraction(0.1, "share of the correction that one step makes")},
    )


@built_in
def periodic_scaling(on: str = "E_to_E", total: str = "w_total", every: Duration = "1 s") -> Rule:
    """Synaptic scaling at intervals (Miner and Triesch 2016).

    w_ij ← w_ij · total / Σ_j w_ij

    `total` is the projection's, unless it is given as a quantity or as an expression in the
    weights' unit.
    """
    if is_quantity(as_text(total)):
        value, unit = quantity(total)
        total = f"{value} * {unit}"
    return Rule(name="scaling", on=on, each_step=f"w *= ({total}) / sum_incoming(w)", every=every)
