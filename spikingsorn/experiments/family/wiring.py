"""The spiking SORN grows its own wiring (Miner and Triesch 2016).

The network starts without synapses between its excitatory neurons, and runs for 500 s without
input. Rates, intervals and correlations (in bins of 20 ms) come from the last 100 s, and wiring and
weights from the end. The bidirectional ratio is the share of pairs that are connected both ways,
over what independent wiring would give. In the control, distance plays no part in which pairs
connect.

A second control takes each grown network and shuffles its synapses among pairs that lie equally far
apart. It shows how much of the excess of two-way pairs and of triangles is made by geometry alone.
Triples are counted by their wiring, and chance is the count after shuffling among all pairs.

Lifetimes are those of the synapses that vanish in the last 100 s, and the power law is fitted from
1 to 100 s. They come from a look at the wiring once a second, so a synapse that is pruned and
regrown at once counts as one.
"""

from dataclasses import asdict
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import spikingsorn as ss
from spikingsorn import analysis, plots
from spikingsorn.experiments import Arms, Claim, Options, Tables
from spikingsorn.experiments.family.distributions import (
    draw_log_weights,
    draw_tally,
    fit,
    packed_wiring,
    tally,
)
from spikingsorn.experiments.family.settings import check_lengths
from spikingsorn.experiments.family.spiking import join_spikes, mean_rate, run_for

SETTINGS = {"networks": 5, "seconds": 500, "analysed_seconds": 100}
SHORT = {"networks": 1}
REVISION = 2

NETWORKS = {"SORN": {}, "Distance ignored": {"spread": "1000 m"}}
BIN = 0.02  # s
WEAKEST = 0.01  # mV
LIFETIME_WINDOW = (1, 100)
TRIANGLES = ["030T", "030C", "120D", "120U", "120C", "210", "300"]
GEOMETRY = "Shuffled by distance"
SHUFFLES = 5


def conditions(options: Options) -> list[dict]:
    return [{"network": network} for network in NETWORKS]


def measure(seed: int, options: Options, network: str) -> Tables:
    check_lengths(options, seconds=options["analysed_seconds"] + 1)
    net = ss.Network(options.load_model("miner2016", **NETWORKS[network]), seed=seed)
    end, analysed, size = options["seconds"], options["analysed_seconds"], len(net["E.V"])
    wirings, late = [], []
    for second in range(end):
        if second < end - analysed:
            run_for(net, 1)
        else:
            late.append(run_for(net, 1, record=["E.spikes", "I.spikes"]))
        wirings.append(packed_wiring(net.weights("E_to_E")))

    times, units = join_spikes(late)
    raster = analysis.bin_spikes(times, units, BIN, size=size, start=end - analysed, stop=end)
    weights = 1e3 * net.weights("E_to_E")
    history = np.concatenate(wirings)
    births, lifetimes = analysis.synapse_lifetimes([history], packed=True)
    lives = tally(lifetimes[births + lifetimes >= end - analysed])
    inhibitory_times, _ = join_spikes(late, "I")
    statistics = asdict(analysis.log_weights(weights, WEAKEST)) | {
        "strongest_share": analysis.strongest_share(weights),
        "connection_fraction": analysis.connection_fraction(weights),
        "bidirectional_ratio": analysis.bidirectional_ratio(weights),
        "excitatory_rate": mean_rate(times, size, analysed),
        "inhibitory_rate": mean_rate(inhibitory_times, len(net["I.V"]), analysed),
        "threshold": 1e3 * net["E.V_T"].mean(),
        "cv": analysis.or_nan(analysis.spike_time_cv, times, units),
        "correlation": analysis.or_nan(analysis.mean_correlation, raster),
        "lifetime_exponent": fit(lives, LIFETIME_WINDOW).exponent,
    }
    fraction = np.bitwise_count(history).sum(axis=1) / (size * (size - 1))
    tables = {
        "statistics": pd.DataFrame([statistics]),
        "fraction": pd.DataFrame({"second": np.arange(end) + 1, "fraction": fraction}),
    }
    if network == "SORN":
        tables["lifetimes"] = lives
        tables |= _against_geometry(net, seed)
    if network == "SORN" and seed == options.seed:
        tables["example_weights"] = pd.DataFrame({"weight": weights.data})
        spikes = pd.DataFrame({"second": times, "neuron": units})
        tables["example_spikes"] = spikes[times >= end - 1]
    return tables


def _against_geometry(net: ss.Network, seed: int) -> Tables:
    """Count two-way pairs and triples in the network, and in its shuffles.

    The synapses are shuffled by distance, and among all pairs.
    """
    weights, positions = net.weights("E_to_E"), np.column_stack([net["E.X"], net["E.Y"]])
    rng = np.random.default_rng(seed)

    def shuffles(**grouping: int) -> list[np.ndarray]:
        rewire = partial(analysis.rewire_by_distance, weights, positions, seed=rng, **grouping)
        return [rewire() for _ in range(SHUFFLES)]

    wirings = {"SORN": [weights], GEOMETRY: shuffles(), "Chance": shuffles(bins=1)}
    census = {
        name: pd.DataFrame(map(analysis.triad_census, some)).mean()
        for name, some in wirings.items()
    }
    chance, motifs, triads = census.pop("Chance"), [], []
    for name, counts in census.items():
        two_way = np.mean([analysis.bidirectional_ratio(wiring) for wiring in wirings[name]])
        motifs.append((name, two_way, counts[TRIANGLES].sum() / chance[TRIANGLES].sum()))
        columns = {"wiring": name, "triad": counts.index, "number": counts, "chance": chance}
        triads.append(pd.DataFrame(columns))
    return {
        "motifs": pd.DataFrame(motifs, columns=["wiring", "bidirectional_ratio", "triangles"]),
        "triads": pd.concat(triads),
    }


def claims(tables: Tables) -> list[Claim]:
    mean = tables["statistics"].groupby("network").mean()
    sorn, distance = mean.loc["SORN"], Arms(tables["statistics"], "SORN", "Distance ignored")
    two_way = Claim.between("Bidirectional ratio", sorn.bidirectional_ratio, 1.6, 2.3)
    geometry = Arms(tables["motifs"], GEOMETRY, "SORN", by="wiring")
    triangles = geometry.values("SORN", "triangles")
    without_distance = mean.bidirectional_ratio["Distance ignored"]
    return [
        two_way.against("Distance ignored", distance.effect("bidirectional_ratio")),
        Claim.above("Triangles over chance", triangles.mean(), 1),
        geometry.lead(
            "Bidirectional ratio, shuffled by distance minus SORN", "bidirectional_ratio"
        ),
        Claim.between("Connection fraction", sorn.connection_fraction, 0.085, 0.11),
        Claim.between("Excitatory rate, Hz", sorn.excitatory_rate, 2.9, 3.1),
        Claim.between("Inhibitory rate, Hz", sorn.inhibitory_rate, 6, 7.5),
        Claim.between("Mean excitatory threshold, mV", sorn.threshold, -57.5, -56.5),
        Claim.between("CV of the intervals", sorn.cv, 0.7, 1.0),
        Claim.below("Mean correlation of pairs", sorn.correlation, 0.01),
        Claim.below("Distance ignored: bidirectional ratio", without_distance, 0.9),
        Claim.between("SD of ln w", sorn.sd, 1.0, 1.4),
        Claim.between("Share of the weight in the strongest fifth", sorn.strongest_share, 0.5, 0.7),
        Claim.between("Lifetimes: exponent", sorn.lifetime_exponent, 1.25, 1.7),
    ]


def notes(tables: Tables) -> list[str]:
    means = tables["motifs"].groupby("wiring", sort=False).mean(numeric_only=True)
    return [
        f"{name}: two-way pairs are {mean.bidirectional_ratio:.2f} times as common as by chance, "
        f"and triangles {mean.triangles:.2f} times."
        for name, mean in means.iterrows()
    ]


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("aab;cde;fff", size=(10.4, 7.4))
    spikes = tables["example_spikes"]
    plots.spikes(axes["a"], spikes.second, spikes.neuron, size=2)
    axes["a"].set(xlabel="Time (s)", ylabel="Excitatory neuron")
    axes["a"].set_title("The last second of one network")

    ax, growth = axes["b"], tables["fraction"]
    plots.curves(ax, growth, "second", "fraction", by="network", marker="", capsize=0, elinewidth=0)
    ax.set(xlabel="Time (s)", ylabel="Connection fraction", title="Growth")

    axes["c"].axhline(1, color=plots.GREY, linestyle=":", linewidth=0.8)
    shuffled = tables["motifs"].query("wiring == @GEOMETRY").assign(network=GEOMETRY)
    arms = pd.concat([tables["statistics"], shuffled])
    arms["network"] = arms.network.str.replace(" ", "\n", n=1)
    plots.dots(axes["c"], arms, "network", "bidirectional_ratio")
    axes["c"].set(ylabel="Two-way pairs / chance", title="Reciprocity")
    axes["c"].set_ylim(bottom=0)

    draw_log_weights(axes["d"], tables["example_weights"].weight, WEAKEST)
    axes["d"].set(xlabel="ln (w / mV)", title="Weights of one network")
    draw_tally(axes["e"], tables["lifetimes"], LIFETIME_WINDOW)
    axes["e"].set(xlabel="Lifetime (s)", title="Turnover")
    _draw_triads(axes["f"], tables["triads"])
    return {"wiring": figure}


def _draw_triads(ax: Axes, triads: pd.DataFrame) -> None:
    totals = triads.groupby(["wiring", "triad"], sort=False)[["number", "chance"]].sum()
    occurs = (totals > 0).all(axis=1)  # a rare triple may not
    excess = (totals.number / totals.chance).where(occurs, 1)
    for name, color, shift in (("SORN", plots.COLORS[0], -0.2), (GEOMETRY, plots.COLORS[2], 0.2)):
        places = np.arange(len(excess[name]))
        ax.bar(places + shift, excess[name] - 1, 0.4, bottom=1, color=color, label=name)
    ax.set_xticks(places, excess["SORN"].index)
    ax.set_xlabel("Triple, by its two-way, one-way and unconnected pairs")
    ax.set(ylabel="Number over chance", yscale="log")
    ax.legend(loc="upper left")
