"""Synaptic scaling: rules that hold the sum of a unit's weights in place."""

from spikingsorn.model.parameters import fraction
from spikingsorn.model.parts import Part, Rule

RESUM_EVERY = 4096


def scaling(on: str = "E_to_E", early: bool = False) -> Rule:
    """Synaptic scaling at every step (Lazar, Pipa and Triesch 2009).

    w_ij ← w_ij / Σ_j w_ij, except in rows that are all zero

    The weights are stored as `raw / scale`, so setting a unit's `scale` to its running `total` divides its whole
    row without visiting it. A running total gathers rounding error, so a row is summed afresh when its total has
    changed eightfold, and at fixed steps.

    Make it `early` after a rule that changes weights before the spikes are delivered, as `reward_stdp` does.
    """
    total, scale, drifted = f"{on}_total", f"{on}_scale", f"{on}_drifted"
    due = f"{total} < 0.125 or {total} > 8 or (t_in_timesteps + 1) % {RESUM_EVERY} == 0"
    parts = (
        Part(on="post", event=drifted, condition=due, on_spike=f"{total} = 0"),
        Part(event=drifted, on_post=f"{total}_post += raw"),
        Part(event=drifted, on_post=f"raw /= {total}_post + int({total}_post == 0)"),
        Part(on="post", event=drifted, on_spike=f"{total} = int({total} > 0)"),
        Part(on="post", each_step=f"{scale} = {total} + int({total} == 0)"),
    )
    return Rule(name="scaling", on=on, running_total=True, parts=tuple(part.replace(early=early) for part in parts))


def soft_scaling(on: str = "E_to_E") -> Rule:
    """Soft scaling of both incoming and outgoing weights (Hartmann, Lazar, Nessler and Triesch 2015).

    w_ij ← w_ij (1 − η + η / (½ Σ_k w_ik + ½ Σ_k w_kj))
    """
    incoming, outgoing = f"{on}_incoming", f"{on}_outgoing"
    return Rule(
        name="scaling",
        on=on,
        parts=(
            Part(on="pre", equations=f"{outgoing} : 1", each_step=f"{outgoing} = 0"),
            Part(on="post", equations=f"{incoming} : 1", each_step=f"{incoming} = 0"),
            Part(each_step=f"{incoming}_post += w\n{outgoing}_pre += w"),
            Part(
                each_step=f"""
                    mean_sum = 0.5 * ({incoming}_post + {outgoing}_pre)
                    w *= (1 - eta_scaling + eta_scaling / (mean_sum + int(mean_sum == 0)))
                """
            ),
        ),
        parameters={"eta_scaling": fraction(0.1, "share of the correction that one step makes")},
    )


def periodic_scaling(on: str = "E_to_E", total: str = "total_ee", every: int | str = "1 s") -> Rule:
    """Synaptic scaling at intervals (Miner and Triesch 2016).

    w_ij ← w_ij · total / Σ_j w_ij, except in rows that are all zero

    `total` is an expression in the weights' unit, such as "total_ee * border_post".
    """
    filled = f"{on}_filled"
    return Rule(
        name="scaling",
        on=on,
        parts=(
            Part(on="post", equations=f"{filled} : 1", each_step=f"{filled} = 0", every=every),
            Part(each_step=f"{filled}_post += w / ({total})", every=every),
            Part(each_step=f"dw = w / ({filled}_post + int({filled}_post == 0)) - w", every=every),
        ),
    )
