"""How the counting task is represented (Lazar, Pipa and Triesch 2009).

Frozen networks see the counting words with n = 8, which have 20 conditions: pairs of a word and a
position. Principal components are taken from 2,000 pseudo-states, and 1,000 of them are cut into 20
clusters by Ward's method. Purity is the share of states that belong to their cluster's commonest
condition. Separation is the squared distance between the mean states after k and after k − 1 middle
letters: the same input with a different history.

SORN stands beside the tuned static reservoir, and beside a network with intrinsic plasticity only.
The latter fires at SORN's rate, so it is the control for the principal components: many of the
reservoir's units are silent, which leaves its variance few directions to lie in.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from spikingsorn import analysis, plots
from spikingsorn.experiments import Arms, Claim, Options, Tables
from spikingsorn.experiments.counting import self_organize

SETTINGS = {
    "networks": 30,
    "n": 8,
    "plastic_steps": 50_000,
    "pca_states": 2_000,
    "clustered_states": 1_000,
}
REVISION = 2
NETWORKS = ("SORN", "static", "IP only")
COMPONENTS = 20


def conditions(options: Options) -> list[dict]:
    return [{"network": name} for name in NETWORKS]


def measure(seed: int, options: Options, network: str) -> Tables:
    n, clustered = options["n"], slice(options["clustered_states"])
    states, condition = self_organize(network, n, options["pca_states"], seed, options)

    shares, _ = analysis.principal_components(states, keep=2)
    explained = np.cumsum(shares[:COMPONENTS])
    clusters = analysis.cluster_states(states[clustered], 2 * n + 4)
    composition = analysis.cluster_composition(clusters, condition[clustered])
    statistics = {
        "purity": analysis.cluster_purity(clusters, condition[clustered]),
        "most_conditions": np.count_nonzero(composition, axis=1).max(),
        "variance_3": shares[:3].sum(),
        "variance_20": explained[-1],
        "silent_share": np.mean(~states.any(axis=0)),
    }

    distances = analysis.condition_distances(states, condition)
    scatter = distances.diagonal()
    from_previous = np.r_[0, distances.diagonal(1) - (scatter[1:] + scatter[:-1]) / 2]
    # The pseudo-state at position k + 1 has seen k middle letters.
    separation = from_previous.reshape(2, n + 2).mean(axis=0)[3:]

    components = np.arange(len(explained)) + 1
    tables = {
        "statistics": pd.DataFrame([statistics]),
        "variance": pd.DataFrame({"components": components, "explained": explained}),
        "separation": pd.DataFrame({"k": np.arange(2, n + 1), "separation": separation}),
    }
    if seed == options.seed:
        word, position = np.divmod(condition[clustered], n + 2)
        example = {"word": word, "position": position, "cluster": clusters}
        tables["example_states"] = pd.DataFrame(example)
        pairs = [(*pair, distance) for pair, distance in np.ndenumerate(distances)]
        tables["example_distances"] = pd.DataFrame(pairs, columns=["first", "second", "distance"])
    return tables


def claims(tables: Tables) -> list[Claim]:
    static = Arms(tables["statistics"], "SORN", "static")
    matched = Arms(tables["statistics"], "SORN", "IP only")
    silent = tables["statistics"].groupby("network").silent_share.mean()
    return [
        static.finding(Claim.at_least, "SORN: cluster purity", "purity", 0.68),
        static.lead("Cluster purity, SORN minus static", "purity", at_least=0.10),
        matched.finding(Claim.at_least, "SORN: variance in 20 components", "variance_20", 0.75),
        matched.lead("Variance in 3 components, SORN minus IP only", "variance_3"),
        static.lead("Variance in 3 components, SORN minus static", "variance_3").not_reproduced(
            f"{silent['static']:.0%} of the tuned reservoir's units are silent, "
            f"against {silent['SORN']:.0%} of SORN's."
        ),
    ]


def notes(tables: Tables) -> list[str]:
    return [
        f"{network}: 3 components explain {mean.variance_3:.2f} of the variance, "
        f"and 20 explain {mean.variance_20:.2f}."
        for network, mean in tables["statistics"].groupby("network", sort=False).mean().iterrows()
    ]


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("abc;def;ghi", size=(9.6, 8))
    for top, middle, network in zip("abc", "def", NETWORKS, strict=True):
        _draw_example(axes[top], axes[middle], tables, network)

    plots.dots(axes["g"], tables["statistics"], "network", "purity")
    axes["g"].set(ylabel="Cluster purity", ylim=(0, 1.02))

    ax, variance = axes["h"], tables["variance"]
    plots.curves(ax, variance, "components", "explained", by="network", capsize=0, markersize=2.5)
    ax.set(xlabel="Principal components", ylabel="Variance explained", ylim=(0, 1.02))
    ax.set_xticks([1, 5, 10, 15, 20])
    ax.legend().remove()  # the panel beside it has the same one

    plots.curves(axes["i"], tables["separation"], "k", "separation", by="network")
    axes["i"].set(xlabel="Middle letters seen, k", ylabel="Separation from k − 1")
    axes["i"].legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return {"representation": figure}


def _draw_example(top: Axes, below: Axes, tables: Tables, network: str) -> None:
    """Draw one network's clusters by condition, and the distances between the conditions."""
    states = tables["example_states"].query("network == @network")
    counts = pd.crosstab(states.cluster, [states.word, states.position])
    counts = counts.iloc[np.argsort(counts.to_numpy().argmax(axis=1), kind="stable")]
    last = states.position.max()
    names = [
        ("abc", "edf")[word][(position > 0) + int(position == last)]
        for word, position in counts.columns
    ]
    shares = counts / counts.sum()
    plots.matrix(top, shares, "Share of the condition's states", columns=names, vmin=0, vmax=1)
    top.set(title=network, xlabel="Condition", ylabel="Cluster", yticks=[])

    # In all dimensions: SORN's states lie in so many that any two components overprint them.
    distances = tables["example_distances"]
    apart = distances[distances.network == network].pivot_table("distance", "first", "second")
    farthest = distances.distance.max()
    plots.matrix(below, apart, "Units that differ", names, names, vmin=0, vmax=farthest)
    below.set(title=f"{network}: distance between states", xlabel="Condition", ylabel="Condition")
