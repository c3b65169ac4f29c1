"""Weights and lifetimes in the five-rule SORN (Zheng, Dimitrakakis and Triesch 2013).

The network runs for three million steps on noise alone. Its weights are compared between steps 3,000 and 6,000,
with a deleted synapse as 0, and their distribution is taken at step 10,000. Lifetimes are those of the synapses that
are both born and deleted in the first 100,000 steps, and the power law is fitted from 100 to 10,000 steps. The
connection fraction is followed to the end.

The broad log-normal distribution is transient: by the end it has narrowed, as the figure shows.
"""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import spikingsorn as ss
from spikingsorn import analysis, plots
from spikingsorn.experiments import Claim, Options, Tables
from spikingsorn.experiments.family.distributions import draw_log_weights, draw_tally, fit, tally
from spikingsorn.experiments.family.settings import check_lengths

SETTINGS = {"steps": 3_000_000}
SHORT = {"networks": 2}

EARLIER, LATER, BROAD, YOUTH = 3_000, 6_000, 10_000, 100_000
STRETCH = 1_000
WEAK, STRONG = 0.01, 0.1
LIFETIME_WINDOW = (100, 10_000)


def measure(seed: int, options: Options) -> Tables:
    check_lengths(options, steps=YOUTH)
    steps = options["steps"]
    net = ss.Network(options.load_model("zheng2013"), seed=seed)
    weights, rates = {0: net.weights("E_to_E")}, []

    def youth() -> Iterator[np.ndarray]:
        """Yield which synapses exist at every step, and note weights and rates on the way."""
        while net.step_count < YOUTH:
            run = net.run(steps=STRETCH, record=["E.x", "E_to_E.alive"], progress=False)
            weights[net.step_count] = net.weights("E_to_E")
            rates.append(run["E.x"].mean())
            yield run.packed("E_to_E.alive")

    _, lifetimes = analysis.synapse_lifetimes(youth(), packed=True)
    while net.step_count < steps:
        net.run(steps=min(YOUTH, steps - net.step_count), record=[], progress=False)
        weights[net.step_count] = net.weights("E_to_E")

    earlier = weights[EARLIER].tocoo()
    fates = pd.DataFrame({"earlier": earlier.data, "later": weights[LATER].toarray()[earlier.row, earlier.col]})
    fates["change"] = (fates.later - fates.earlier).abs()
    fates["relative"] = fates.change / fates.earlier
    middling, strong = fates[fates.earlier.between(WEAK, 3 * WEAK)], fates[fates.earlier >= STRONG]
    lives, fraction = tally(lifetimes), pd.Series(weights).map(analysis.connection_fraction)
    law = fit(lives, LIFETIME_WINDOW)
    statistics = asdict(analysis.log_weights(weights[BROAD], WEAK)) | {
        "strongest_share": analysis.strongest_share(weights[BROAD]),
        "final_sd": analysis.log_weights(weights[steps], WEAK).sd,
        "absolute_change": strong.change.mean() / middling.change.mean(),
        "relative_change": strong.relative.mean() / middling.relative.mean(),
        "weak_survival": (fates.later[fates.earlier < WEAK] > 0).mean(),
        "strong_survival": (strong.later > 0).mean(),
        "lifetime_exponent": law.exponent,
        "lifetime_llr": law.llr,
        "young_fraction": fraction[YOUTH],
        "regrowth": fraction[steps] / fraction[YOUTH],
        "late_change": abs(fraction[steps] - fraction.asof(2 * steps // 3)),
        "rate": np.mean(rates[BROAD // STRETCH :]),
    }
    return {
        "statistics": pd.DataFrame([statistics]),
        "weights": pd.concat([pd.DataFrame({"step": step, "weight": weights[step].data}) for step in (BROAD, steps)]),
        "fates": fates[["earlier", "change"]],
        "lifetimes": lives,
        "fraction": fraction.rename_axis("step").reset_index(name="fraction"),
    }


def claims(tables: Tables) -> list[Claim]:
    mean = tables["statistics"].mean()
    return [
        Claim.between("Mean of ln w", mean["mean"], -2.8, -2.45),
        Claim.between("SD of ln w", mean.sd, 0.6, 0.9),
        Claim.between("Skew of ln w", mean["skew"], -0.5, 0.5),
        Claim.below("KS distance of ln w from a normal", mean.ks, 0.06),
        Claim.above("Absolute change, strong over weak synapses", mean.absolute_change, 1),
        Claim.below("Relative change, strong over weak synapses", mean.relative_change, 0.5),
        Claim.below("Survival of weights below 0.01", mean.weak_survival, 0.4),
        Claim.above("Survival of weights above 0.1", mean.strong_survival, 0.98),
        Claim.between("Lifetimes: exponent", mean.lifetime_exponent, 1.3, 1.7),
        Claim.above("Lifetimes: likelihood over an exponential", mean.lifetime_llr, 0.1),
        Claim.below("Connection fraction at step 100,000", mean.young_fraction, 0.05),
        Claim.at_least("Final connection fraction over that", mean.regrowth, 2),
        Claim.below("Its change in the last third of the run", mean.late_change, 0.01),
        Claim.between("Firing rate", mean.rate, 0.098, 0.102),
    ]


def notes(tables: Tables) -> list[str]:
    mean = tables["statistics"].mean()
    return [
        f"At step {BROAD:,} the strongest fifth of the synapses hold {mean.strongest_share:.0%} of the weight.",
        f"By the end, the SD of ln w has gone from {mean.sd:.2f} to {mean.final_sd:.2f}.",
    ]


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("abc;dee")
    for letter, (step, weights) in zip("ab", tables["weights"].groupby("step"), strict=True):
        draw_log_weights(axes[letter], weights.weight, WEAK)
        axes[letter].set(xlabel="ln w", xlim=(np.log(WEAK), 0), title=f"Weights at step {step:,}")
    fates = tables["fates"][tables["fates"].earlier >= WEAK]
    binned = fates.groupby(pd.qcut(fates.earlier, 12, duplicates="drop"), observed=True).mean()
    axes["c"].loglog(binned.earlier, binned.change, "o-", label="Absolute")
    axes["c"].loglog(binned.earlier, binned.change / binned.earlier, "o-", label="Relative to the weight")
    axes["c"].set(xlabel=f"Weight at step {EARLIER:,}", ylabel=f"Mean change by step {LATER:,}", title="Fluctuations")
    axes["c"].set_xlim(WEAK, 0.3)
    axes["c"].tick_params(axis="x", which="minor", labelbottom=False)
    axes["c"].legend()
    draw_tally(axes["d"], tables["lifetimes"], LIFETIME_WINDOW).set(xlabel="Lifetime (steps)", title="New synapses")
    fraction = tables["fraction"].pivot(index="step", columns="seed", values="fraction").iloc[1:]
    axes["e"].semilogx(fraction, color=plots.COLORS[0], linewidth=0.8)
    axes["e"].set(xlabel="Step", ylabel="Connection fraction", title="Decay, growth and rest, in each network")
    axes["e"].set_ylim(bottom=0)
    return {"synapses": figure}
