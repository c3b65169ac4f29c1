"""Structural plasticity: synapses that appear and vanish, and units that join the network."""

from spikingsorn.errors import whole_number
from spikingsorn.model.parameters import fraction, non_negative
from spikingsorn.model.parts import Part, Rule
from spikingsorn.model.rules.registry import built_in
from spikingsorn.units import Duration

CENSUS_EVERY = 1000
GAUSSIAN = "exp(-((X_pre - X_post)**2 + (Y_pre - Y_post)**2) / (2 * spread**2))"


@built_in
def growth(on: str = "E_to_E", reference_size: int | None = None) -> Rule:
    """Growth of synapses at random (Zheng, Dimitrakakis and Triesch 2013).

    Every vacant pair has the same chance, such that `growth_rate` synapses appear per step on
    average. To spare a draw for each pair, a few sources sprout first, and only their pairs draw.
    The vacant pairs are counted every 1,000 steps.

    With `reference_size`, the rate holds for that many units and scales with the number of pairs
    (Del Papa, Priesemann and Triesch 2017).
    """
    rate = rate_pre = "growth_rate"
    if reference_size is not None:
        pairs = whole_number(reference_size, "growth's reference_size", 2) * (reference_size - 1)
        rate = f"(growth_rate * N * (N - 1.0) / {pairs})"
        # In a synapse's statements, N would count the synapses.
        rate_pre = f"(growth_rate * N_pre * (N_pre - 1.0) / {pairs})"
    room, sprouts = f"{on}_room", f"{on}_sprouts"
    return Rule(
        name="growth",
        on=on,
        parts=(
            Part(
                on="pre",
                equations=f"{room} : 1",
                each_step=f"{room} = sum_vacant(1)",
                every=CENSUS_EVERY,
                at_start=True,
            ),
            Part(on="pre", event=sprouts, condition=f"rand() * {room} < {rate} * N and {room} > 0"),
            Part(
                event=sprouts,
                on_pre=f"""
                    born = rand() * clip({rate_pre} * N_pre, 0, {room}_pre) < {rate_pre}
                    dw = w_new
                """,
            ),
        ),
        parameters={
            "growth_rate": non_negative(0.1, "new synapses per step"),
            "w_new": fraction(0.001, "weight of a new synapse"),
        },
    )


@built_in
def periodic_growth(
    on: str = "E_to_E", every: Duration = "1 s", affinity: str = GAUSSIAN, reach: str = ""
) -> Rule:
    """Growth of synapses at intervals, favouring near pairs (Miner and Triesch 2016).

    Each vacant pair draws independently, with a chance in proportion to its `affinity`, such that
    R = `growth_count` synapses appear on average. Their number then has an SD of about √R.

    Pairs further apart than `reach` do not draw. For the default affinity that is 6 SD, beyond
    which 2 in 10⁸ births would fall. Another affinity without a reach is worked out once, at the
    start, and stored for all pairs.
    """
    reach = reach or ("6 * spread" if affinity == GAUSSIAN else "")
    return Rule(
        name="growth",
        on=on,
        equations=f"affinity = {affinity} : 1" if reach else "affinity : 1",
        initial={} if reach else {"affinity": affinity},
        reach=reach,
        each_step="""
            born = rand() * sum_vacant(affinity) < growth_count * affinity
            dw = w_new
        """,
        every=every,
        parameters={
            "growth_count": non_negative(920, "new synapses per interval"),
            "w_new": non_negative("1e-4 mV", "weight of a new synapse", any_unit=True),
        },
    )


@built_in
def pruning(on: str = "E_to_E", every: Duration = 1) -> Rule:
    """Removal of synapses whose weight is below `prune_below`.

    A synapse goes as soon as a rule takes it there, or at intervals.
    """
    limit = non_negative(1e-10, "weight below which a synapse is removed", any_unit=True)
    return Rule(
        name="pruning",
        on=on,
        prune="w < prune_below",
        every=every,
        parameters={"prune_below": limit},
    )


@built_in
def neurogenesis(on: str = "E_to_E", spiking: bool = False) -> Rule:
    """Dormant units that join the network one after another, at an even pace.

    The last `dormant_fraction` of the projection's targets start silent, without synapses in this
    recurrent projection, and with their thresholds held. Once a unit has joined, a growth rule
    wires it in and intrinsic plasticity brings it to the target rate. List this rule after
    intrinsic plasticity.
    """
    threshold, unit = ("V_T", "volt") if spiking else ("T", "1")
    # This runs from 0 to 1 among the dormant units.
    place = "(i - (1 - dormant_fraction) * N + 0.5) / (dormant_fraction * N + 1e-9)"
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
                each_step=f"""
                    {threshold} += dormant * (held - {threshold})
                    dormant *= int(t_in_timesteps < joins_at)
                """,
            ),
        ),
        parameters={
            "dormant_fraction": fraction(0.1, "share of the units that start dormant"),
            "joining_starts": non_negative(10_000, "step at which units begin to join"),
            "joining_lasts": non_negative(10_000, "steps until the last has joined"),
        },
    )
