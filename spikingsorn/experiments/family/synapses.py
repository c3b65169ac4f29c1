"""Weights and lifetimes in the five-rule SORN (Zheng, Dimitrakakis and Triesch 2013).

The network runs for three million steps on noise alone. Its weights are compared between steps
3,000 and 6,000, with a deleted synapse as 0, and their distribution is taken at step 10,000.
Lifetimes are those of the synapses that are both born and deleted in the first 100,000 steps, and
the power law is fitted from 100 to 10,000 steps. They come from a look at the wiring every ten
steps. The connection fraction is followed to the end.

The broad log-normal distribution is transient: by the end it has narrowed, as the figure shows. By
then the wiring has formed synfire rings (Zheng and Triesch 2014): pools of units, each of which
drives the next. A ring of k pools gives the weight matrix k eigenvalues on the unit circle, so
those of modulus above 0.9 are counted. In the control, each unit keeps its incoming weights but has
them from random units.
"""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

import spikingsorn as ss
from spikingsorn import analysis, plots
from spikingsorn.experiments import Claim, Options, Tables
from spikingsorn.experiments.family.distributions import (
    draw_log_weights,
    draw_tally,
    fit,
    packed_wiring,
    tally,
)
from spikingsorn.experiments.family.settings import check_lengths

SETTINGS = {"steps": 3_000_000}
SHORT = {"networks": 2}
REVISION = 2

EARLIER, LATER, BROAD, YOUTH = 3_000, 6_000, 10_000, 100_000
STRETCH, LOOK = 1_000, 10
WEAK, STRONG = 0.01, 0.1
LIFETIME_WINDOW = (100 // LOOK, 10_000 // LOOK)
ON_THE_CIRCLE = 0.9


def measure(seed: int, options: Options) -> Tables:
    check_lengths(options, steps=YOUTH)
    steps = options["steps"]
    net = ss.Network(options.load_model("zheng2013"), seed=seed)
    weights, rates = {0: net.weights("E_to_E")}, []

    def youth() -> Iterator[np.ndarray]:
        """Yield which synapses exist at every look, and note weights and rates on the way."""
        while net.step_count < YOUTH:
            rates.append(net.copy().run(steps=STRETCH, progress=False)["E.x"].mean())
            looks = []
            for _ in range(STRETCH // LOOK):
                net.run(steps=LOOK, record=[], progress=False)
                weights_now = net.weights("E_to_E")
                looks.append(packed_wiring(weights_now))
            weights[net.step_count] = weights_now
            yield np.concatenate(looks)

    _, looks_survived = analysis.synapse_lifetimes(youth(), packed=True)
    while net.step_count < steps:
        net.run(steps=min(YOUTH, steps - net.step_count), record=[], progress=False)
        weights[net.step_count] = net.weights("E_to_E")

    fates = _fates(weights[EARLIER], weights[LATER])
    middling, strong = fates[fates.earlier.between(WEAK, 3 * WEAK)], fates[fates.earlier >= STRONG]
    lives, fraction = tally(looks_survived), pd.Series(weights).map(analysis.connection_fraction)
    law = fit(lives, LIFETIME_WINDOW)
    eigenvalues = _spectra(weights[steps].toarray(), seed)
    modulus = np.hypot(eigenvalues.re, eigenvalues.im)
    on_the_circle = (modulus > ON_THE_CIRCLE).groupby(eigenvalues.wiring).sum()
    statistics = asdict(analysis.log_weights(weights[BROAD], WEAK)) | {
        "strongest_share": analysis.strongest_share(weights[BROAD]),
        "final_sd": analysis.log_weights(weights[steps], WEAK).sd,
        "initial_ks": analysis.log_weights(weights[0], WEAK).ks,
        "ring_modes": on_the_circle["SORN"],
        "shuffled_ring_modes": on_the_circle["Shuffled"],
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
    kept = [pd.DataFrame({"step": step, "weight": weights[step].data}) for step in (BROAD, steps)]
    tables = {
        "statistics": pd.DataFrame([statistics]),
        "weights": pd.concat(kept),
        "fates": fates[["earlier", "change"]],
        "lifetimes": lives,
        "fraction": fraction.rename_axis("step").reset_index(name="fraction"),
    }
    if seed == options.seed:
        tables |= {
            "example_eigenvalues": eigenvalues,
            "example_ring": _in_ring_order(weights[steps].toarray()),
        }
    return tables


def _fates(earlier: csr_array, later: csr_array) -> pd.DataFrame:
    """Return each earlier synapse's two weights, and its absolute and relative change."""
    synapses = earlier.tocoo()
    afterwards = later.toarray()[synapses.row, synapses.col]
    fates = pd.DataFrame({"earlier": synapses.data, "later": afterwards})
    fates["change"] = (fates.later - fates.earlier).abs()
    fates["relative"] = fates.change / fates.earlier
    return fates


def _spectra(weights: np.ndarray, seed: int) -> pd.DataFrame:
    """Return the weights' eigenvalues, as they are and with each unit's sources shuffled."""
    others = ~np.eye(len(weights), dtype=bool)
    shuffled = np.zeros_like(weights)
    incoming = weights[others].reshape(len(weights), -1)
    shuffled[others] = np.random.default_rng(seed).permuted(incoming, axis=1).ravel()
    spectra = {"SORN": np.linalg.eigvals(weights), "Shuffled": np.linalg.eigvals(shuffled)}
    return pd.concat(
        pd.DataFrame({"wiring": name, "re": z.real, "im": z.imag}) for name, z in spectra.items()
    )


def _in_ring_order(weights: np.ndarray) -> pd.DataFrame:
    """Return the strong synapses, with the units numbered ring by ring, and along each ring."""
    _, ring = connected_components(weights >= 3 * WEAK, connection="weak")
    phase = np.zeros(len(weights))
    for members in (np.flatnonzero(ring == number) for number in np.unique(ring)):
        values, vectors = np.linalg.eig(weights[np.ix_(members, members)])
        # The slowest rotation goes round once, so its eigenvector's phase is the place on the ring.
        rotating = (np.abs(values) > ON_THE_CIRCLE) & (values.imag > 1e-9)
        slowest = np.where(rotating, np.angle(values), np.inf).argmin()
        phase[members] = -np.angle(vectors[:, slowest])
    order = np.lexsort((phase, ring))
    target, source = np.nonzero(weights[np.ix_(order, order)] >= WEAK)
    return pd.DataFrame({"source": source, "target": target})


def claims(tables: Tables) -> list[Claim]:
    statistics = tables["statistics"]
    mean = statistics.mean()
    closer = analysis.paired_effect(statistics.ks, statistics.initial_ks)
    rings = analysis.paired_effect(statistics.ring_modes, statistics.shuffled_ring_modes)
    normal = Claim.below("KS distance of ln w from a normal", mean.ks, 0.06)
    return [
        Claim.lead(
            "Synfire rings: further eigenvalues near the unit circle", "shuffled sources", rings
        ),
        Claim.between("Mean of ln w", mean["mean"], -2.8, -2.45),
        Claim.between("SD of ln w", mean.sd, 0.6, 0.9),
        Claim.between("Skew of ln w", mean["skew"], -0.5, 0.5),
        normal.against("step 0", closer, lower=True),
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
        f"At step {BROAD:,} the strongest fifth of the synapses hold "
        f"{mean.strongest_share:.0%} of the weight.",
        f"By the end, the SD of ln w has gone from {mean.sd:.2f} to {mean.final_sd:.2f}.",
    ]


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("abc;dee;fgh", size=(9.6, 7.8))
    for letter, (step, weights) in zip("ab", tables["weights"].groupby("step"), strict=True):
        draw_log_weights(axes[letter], weights.weight, WEAK)
        axes[letter].set(xlabel="ln w", xlim=(np.log(WEAK), 0), title=f"Weights at step {step:,}")
    _draw_fluctuations(axes["c"], tables["fates"])
    draw_tally(axes["d"], tables["lifetimes"], LIFETIME_WINDOW)
    axes["d"].set(xlabel=f"Lifetime (in units of {LOOK} steps)", title="New synapses")

    fraction = tables["fraction"].pivot(index="step", columns="seed", values="fraction").iloc[1:]
    axes["e"].semilogx(fraction, color=plots.COLORS[0], linewidth=0.8)
    axes["e"].set(xlabel="Step", ylabel="Connection fraction")
    axes["e"].set_title("Decay, growth and rest, in each network")
    axes["e"].set_ylim(bottom=0)

    ring = tables["example_ring"]
    plots.spikes(axes["f"], ring.source, ring.target, plots.COLORS[0], size=1)
    axes["f"].set(xlabel="Source, in ring order", ylabel="Target")
    axes["f"].set_title("Final synapses of one network")
    _draw_spectra(axes["g"], tables["example_eigenvalues"])

    modes = tables["statistics"][["ring_modes", "shuffled_ring_modes"]]
    modes = modes.set_axis(["SORN", "Shuffled"], axis="columns")
    plots.dots(axes["h"], modes.melt(), "variable", "value")
    axes["h"].set(ylabel=f"Eigenvalues above {ON_THE_CIRCLE}", title="All networks")
    return {"synapses": figure}


def _draw_fluctuations(ax: Axes, fates: pd.DataFrame) -> None:
    fates = fates[fates.earlier >= WEAK]
    binned = fates.groupby(pd.qcut(fates.earlier, 12, duplicates="drop"), observed=True).mean()
    ax.loglog(binned.earlier, binned.change, "o-", label="Absolute")
    ax.loglog(binned.earlier, binned.change / binned.earlier, "o-", label="Relative to the weight")
    ax.set(xlabel=f"Weight at step {EARLIER:,}", ylabel=f"Mean change by step {LATER:,}")
    ax.set(xlim=(WEAK, 0.3), title="Fluctuations")
    ax.tick_params(axis="x", which="minor", labelbottom=False)
    ax.legend()


def _draw_spectra(ax: Axes, eigenvalues: pd.DataFrame) -> None:
    ax.add_patch(Circle((0, 0), 1, fill=False, color=plots.GREY, linestyle=":", linewidth=0.8))
    for name, spectrum in eigenvalues.groupby("wiring", sort=False):
        ax.plot(spectrum.re, spectrum.im, ".", markersize=3, label=name)
    ax.set(xlabel="Real part", ylabel="Imaginary part", title="Its eigenvalues", aspect="equal")
    ax.legend(loc="center", bbox_to_anchor=(0.5, 0.76))
