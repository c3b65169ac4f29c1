"""Structural plasticity: synapses that appear and vanish, and units that join the network."""

from spikingsorn.errors import whole_number
from spikingsorn.model.parameters import Parameter, fraction, non_negative
from spikingsorn.model.parts import Part, Rule

CENSUS_EVERY = 1000
GAUSSIAN = "exp(-((X_pre - X_post)**2 + (Y_pre - Y_post)**2) / (2 * spread**2))"


def growth(on: str = "E_to_E", reference_size: int | None = None) -> Rule:
    """Growth of synapses at random (Zheng, Dimitrakakis and Triesch 2013).

    Every vacant pair has the same chance, such that `growth_rate` synapses appear per step on average. To spare a
    draw for each pair, a few sources sprout first, and only their pairs draw. The vacant pairs are counted every
    1,000 steps.

    With `reference_size`, the rate holds for that many units and scales with the number of pairs (Del Papa,
    Priesemann and Triesch 2017).
    """
    rate = "growth_rate"
    if reference_size is not None:
        pairs = whole_number(reference_size, "growth's reference_size", 2) * (reference_size - 1)
        rate = f"(growth_rate * N * (N - 1.0) / {pairs})"
    rate_pre = rate.replace("N", "N_pre")  # in a synapse's statements, N counts the synapses
    room, chance, sprouts = f"{on}_room", f"{on}_sprouting", f"{on}_sprouts"
    return Rule(
        name="growth",
        on=on,
        parts=(
            *_census(on, "vacant", CENSUS_EVERY),
            Part(
                on="pre",
                equations=f"{chance} : 1",
                each_step=f"{chance} = clip({rate} * N / ({room} + int({room} == 0)), 0, 1)",
                every=CENSUS_EVERY,
                at_start=True,
            ),
            Part(on="pre", event=sprouts, condition=f"rand() < {chance}"),
            Part(event=sprouts, on_pre=f"born = rand() * {chance}_pre * {room}_pre < {rate_pre}\ndw = w_new"),
        ),
        parameters={
            "growth_rate": non_negative(0.1, "new synapses per step"),
            "w_new": fraction(0.001, "weight of a new synapse"),
        },
    )


def periodic_growth(on: str = "E_to_E", every: int | str = "1 s", affinity: str = GAUSSIAN) -> Rule:
    """Growth of synapses at intervals, favouring near pairs (Miner and Triesch 2016).

    Each vacant pair draws independently, with a chance in proportion to its `affinity`, such that R =
    `growth_count` synapses appear on average. Their number then has an SD of about √R.
    """
    return Rule(
        name="growth",
        on=on,
        equations="affinity : 1",
        initial={"affinity": affinity},
        parts=(
            *_census(on, "vacant * affinity", every),
            Part(each_step=f"born = rand() * {on}_room_pre < growth_count * affinity\ndw = w_new", every=every),
        ),
        parameters={
            "growth_count": non_negative(920, "new synapses per interval"),
            "w_new": non_negative("1e-4 mV", "weight of a new synapse", any_unit=True),
        },
    )


def _census(on: str, amount: str, every: int | str) -> list[Part]:
    """Give every source, as `<on>_room`, the sum of `amount` over all pairs: first by target, then across targets."""
    row, room = f"{on}_row_room", f"{on}_room"
    parts = [
        Part(on="post", equations=f"{row} : 1", each_step=f"{row} = 0"),
        Part(on="pre", equations=f"{room} : 1", each_step=f"{room} = 0"),
        Part(each_step=f"{row}_post += {amount}", all_pairs=True),
        Part(each_step=f"{room}_pre += {row}_post", all_pairs=True),
    ]
    return [part.replace(every=every, at_start=True) for part in parts]


def pruning(on: str = "E_to_E", every: int | str = 1) -> Rule:
    """Removal of synapses whose weight is below `prune_below`: as soon as a rule takes it there, or at intervals."""
    return Rule(
        name="pruning",
        on=on,
        prune="w < prune_below",
        every=every,
        parameters={"prune_below": non_negative(1e-10, "weight below which a synapse is removed", any_unit=True)},
    )


def neurogenesis(on: str = "E_to_E", spiking: bool = False) -> Rule:
    """Dormant units that join the network one after another, at an even pace.

    The last `dormant_fraction` of the projection's targets start silent, without synapses in this recurrent
    projection, and with their thresholds held. Once a unit has joined, a growth rule wires it in and intrinsic
    plasticity brings it to the target rate. List this rule after intrinsic plasticity.
    """
    threshold, unit = ("V_T", "volt") if spiking else ("T", "1")
    place = "(i - (1 - dormant_fraction) * N + 0.5) / (dormant_fraction * N + 1e-9)"  # from 0 to 1 among the dormant
    return Rule(
        name="neurogenesis",
        on=on,
        eligible="(1 - dormant_pre) * (1 - dormant_post)",
        parts=(
            Part(
                on="post",
                equations=f"dormant : 1\njoins_at : 1\nheld : {unit}",
                initial={
                    "dormant": f"int({place} > 0)",
                    "joins_at": f"joining_starts + joining_lasts * {place}",
                    "held": threshold,
                },
                silenced="dormant > 0",
                each_step=f"{threshold} += dormant * (held - {threshold})\ndormant *= int(t_in_timesteps < joins_at)",
            ),
        ),
        parameters={
            "dormant_fraction": fraction(0.1, "share of the units that start dormant"),
            "joining_starts": Parameter(default=10_000, doc="step at which units begin to join", low=0),
            "joining_lasts": Parameter(default=10_000, doc="steps until the last has joined", low=0),
        },
    )
