"""Rules by which inhibition learns to hold its target at a firing rate."""

from spikingsorn.model.parameters import Parameter, fraction, non_negative, positive
from spikingsorn.model.parts import Rule
from spikingsorn.model.rules.registry import built_in


@built_in
def inhibitory_stdp(on: str = "I_to_E") -> Rule:
    """Binary inhibitory STDP (Zheng, Dimitrakakis and Triesch 2013).

    Δw_ik = −η y_k(t) (1 − x_i(t+1) (1 + 1/h))

    A weight that would fall to zero or below becomes `w_inh_floor`.
    """
    return Rule(
        name="inhibitory_stdp",
        on=on,
        each_step="""
            change = -eta_inh * (1 - x_post * (1 + 1 / inh_target_rate))
            dw = x_old_pre * (change + int(w + change <= 0) * (w_inh_floor - w - change))
        """,
        parameters={
            "eta_inh": fraction(0.001, "learning rate of inhibitory STDP"),
            "inh_target_rate": Parameter(
                default=0.1, doc="rate h at which inhibitory STDP rests", low=1e-6, high=1
            ),
            "w_inh_floor": fraction(0.001, "weight of an inhibitory synapse that was used up"),
        },
    )


@built_in
def vogels_stdp(on: str = "I_to_E") -> Rule:
    """Inhibitory STDP for spiking neurons (Vogels et al. 2011).

    Δw = η (z_post − 2 ρ τ) when a spike arrives, and Δw = η z_pre when the target fires. Each trace
    z jumps by 1 at its neuron's spikes and decays with τ.
    """
    return Rule(
        name="inhibitory_stdp",
        on=on,
        equations="""
            dz_source/dt = -z_source / tau_inh : 1 (event-driven)
            dz_target/dt = -z_target / tau_inh : 1 (event-driven)
        """,
        transient=("z_source", "z_target"),
        on_pre="""
            z_source += 1
            dw = eta_inh * (z_target - 2 * inh_target_rate * tau_inh)
        """,
        on_post="""
            z_target += 1
            dw = eta_inh * z_source
        """,
        parameters={
            "eta_inh": non_negative(
                "0.01 mV", "learning rate, in the weights' unit", any_unit=True
            ),
            "inh_target_rate": non_negative("3 Hz", "rate ρ at which inhibitory STDP rests"),
            "tau_inh": positive("20 ms", "decay of both traces"),
        },
    )
