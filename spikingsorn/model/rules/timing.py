"""Rules by which the timing of spikes changes excitatory synapses."""

from spikingsorn.model.parameters import Parameter, fraction, positive
from spikingsorn.model.parts import Rule
from spikingsorn.model.rules.registry import built_in

LONG_AGO = "-1e4 * second"


@built_in
def stdp(on: str = "E_to_E") -> Rule:
    """Binary STDP (Lazar, Pipa and Triesch 2009).

    Δw_ij = η (x_i(t+1) x_j(t) − x_i(t) x_j(t+1))
    """
    return Rule(
        name="stdp",
        on=on,
        each_step="dw = eta_stdp * (x_post * x_old_pre - x_old_post * x_pre)",
        parameters={"eta_stdp": fraction(0.001, "learning rate of STDP")},
    )


@built_in
def reward_stdp(on: str = "E_to_E", depression: bool = True) -> Rule:
    """Binary STDP gated by the signal `reward` (after Aswolinskiy and Pipa 2015).

    Δw_ij = m η (x_i(t+1) x_j(t) − x_i(t) x_j(t+1))

    The reward m that comes with a step judges the step before it, so a closed loop can look at the
    output first. Without `depression` the second term is left out.
    """
    timing = "x_post * x_old_pre - x_old_post * x_pre" if depression else "x_post * x_old_pre"
    return Rule(
        name="reward_stdp",
        on=on,
        each_step=f"dw = reward * eta_reward * ({timing})",
        early=True,
        parameters={"eta_reward": fraction(0.001, "learning rate of reward-gated STDP")},
        signals={"reward": 0},
    )


@built_in
def exponential_stdp(on: str = "E_to_E", gated: bool = False) -> Rule:
    """Nearest-neighbour STDP with exponential windows (Miner and Triesch 2016).

    It is timed at a spike's arrival::

        Δw = A₊ exp(−Δt / τ₊) when the target fires, Δt after the last arrival
        Δw = A₋ exp(−Δt / τ₋) when a spike arrives, Δt after the target last fired

    If `gated`, both are multiplied by the signal `reward`.
    """
    gate = "reward * " if gated else ""
    return Rule(
        name="stdp",
        on=on,
        equations="last_arrival : second\nlast_firing : second",
        initial={"last_arrival": LONG_AGO, "last_firing": LONG_AGO},
        transient=("last_arrival", "last_firing"),
        on_pre=f"""
            dw = {gate}A_minus * exp((last_firing - t) / tau_minus)
            last_arrival = t
        """,
        on_post=f"""
            dw = {gate}A_plus * exp((last_arrival - t) / tau_plus)
            last_firing = t
        """,
        parameters={
            "A_plus": Parameter(default="0.6 mV", doc="largest potentiation", any_unit=True),
            "A_minus": Parameter(default="-0.3 mV", doc="largest depression", any_unit=True),
            "tau_plus": positive("15 ms", "width of the potentiation window"),
            "tau_minus": positive("30 ms", "width of the depression window"),
        },
        signals={"reward": 0} if gated else {},
    )


@built_in
def short_term(on: str = "E_to_E") -> Rule:
    """Short-term facilitation u and depression r (Markram, Wang and Tsodyks 1998).

    Between spikes τ_f du/dt = U − u and τ_d dr/dt = 1 − r. A spike transmits w u r; then r loses
    u r, and u gains U (1 − u). While the rule is frozen, each synapse keeps the factor u r of its
    last spike, or U if it had none.
    """
    return Rule(
        name="short_term",
        on=on,
        equations="u : 1\nr : 1\nreleased : 1\nlast_release : second",
        initial={"u": "U", "r": "1", "released": "U"},
        transient=("u", "r", "released"),
        on_pre="""
            u = U + (u - U) * exp((last_release - t) / tau_facilitation)
            r = 1 + (r - 1) * exp((last_release - t) / tau_depression)
            released = u * r
            r -= released
            u += U * (1 - u)
            last_release = t
        """,
        early=True,
        efficacy="released",
        parameters={
            "U": fraction(0.04, "release probability at rest"),
            "tau_facilitation": positive("2 s", "decay of facilitation"),
            "tau_depression": positive("0.5 s", "recovery from depression"),
        },
    )
