"""Rules by which a unit's own activity changes how easily it fires."""

from spikingsorn.model.parameters import Parameter, fraction, non_negative, positive
from spikingsorn.model.parts import Rule
from spikingsorn.model.rules.registry import built_in


@built_in
def ip(on: str = "E", individual: bool = False) -> Rule:
    """Intrinsic plasticity (Lazar, Pipa and Triesch 2009).

    ΔT_i = η (x_i − H)

    If `individual`, each unit draws its own target H within `target_spread` of `target_rate`.
    """
    rule = Rule(
        name="ip",
        on=on,
        each_step="T += eta_ip * (x - target_rate)",
        parameters={
            "eta_ip": fraction(0.001, "learning rate of intrinsic plasticity"),
            "target_rate": fraction(0.1, "share of steps in which a unit should fire"),
        },
    )
    if not individual:
        return rule
    spread = fraction(0.01, "half the range of the units' target rates")
    return rule.replace(
        equations="H_offset : 1",
        initial={"H_offset": "target_spread * (2 * rand() - 1)"},
        each_step="T += eta_ip * (x - (target_rate + H_offset))",
        parameters=rule.parameters | {"target_spread": spread},
    )


@built_in
def spiking_ip(on: str = "E") -> Rule:
    """Intrinsic plasticity for spiking neurons (Miner and Triesch 2016).

    The threshold rises by η at each spike and falls at the speed η h, so it rests at the rate h.
    """
    return Rule(
        name="ip",
        on=on,
        each_step="V_T -= eta_ip * target_rate * dt",
        on_spike="V_T += eta_ip",
        parameters={
            "eta_ip": non_negative("0.1 mV", "rise of the threshold per spike"),
            "target_rate": non_negative("3 Hz", "rate at which the threshold rests"),
        },
    )


@built_in
def adaptation(on: str = "E", binary: bool = False) -> Rule:
    """Spike-frequency adaptation (in the form of Brette and Gerstner 2005).

    τ_a da/dt = −a; each spike adds b to a, which is subtracted from the unit's input. For `binary`
    units a is a pure number, and a step lasts `dt`.
    """
    unit, jump, decay = ("1", 0.02, "10 ms") if binary else ("volt", "2.7 mV", "144 ms")
    return Rule(
        name="adaptation",
        on=on,
        equations=f"da/dt = -a / tau_adaptation : {unit}",
        transient=("a",),
        on_spike="a += b_adaptation",
        current="-a",
        parameters={
            "b_adaptation": Parameter(default=jump, doc="adaptation added by a spike"),
            "tau_adaptation": positive(decay, "decay of adaptation"),
        },
    )
