"""How the counting task is represented (Lazar, Pipa and Triesch 2009).

Frozen networks see the counting words with n = 8, which have 20 conditions: pairs of a word and a position.
Principal components are taken from 2,000 pseudo-states, and 1,000 of them are cut into 20 clusters by Ward's method.
Purity is the share of states that belong to their cluster's commonest condition. Separation is the squared distance
between the mean states after k and after k − 1 middle letters: the same input with a different history.

SORN stands beside the tuned static reservoir, and beside a network with intrinsic plasticity only.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from spikingsorn import analysis, plots
from spikingsorn.experiments import Claim, Options, Tables
from spikingsorn.experiments.counting import self_organize

SETTINGS = {"n": 8, "plastic_steps": 50_000, "pca_states": 2_000, "clustered_states": 1_000}
NETWORKS = ("SORN", "static", "IP only")
COMPONENTS = 20


def conditions(options: Options) -> list[dict]:
    return [{"network": name} for name in NETWORKS]


def measure(seed: int, options: Options, network: str) -> Tables:
    n, clustered = options["n"], slice(options["clustered_states"])
    states, condition = self_organize(network, n, options["pca_states"], seed, options)

    shares, scores = analysis.principal_components(states, keep=2)
    explained = np.cumsum(shares[:COMPONENTS])
    clusters = analysis.cluster_states(states[clustered], 2 * n + 4)
    composition = analysis.cluster_composition(clusters, condition[clustered])
    statistics = {
        "purity": analysis.cluster_purity(clusters, condition[clustered]),
        "most_conditions": np.count_nonzero(composition, axis=1).max(),
        "variance_3": shares[:3].sum(),
        "variance_20": explained[-1],
    }

    distances = analysis.condition_distances(states, condition)
    scatter = distances.diagonal()
    from_previous = np.r_[0, distances.diagonal(1) - (scatter[1:] + scatter[:-1]) / 2]
    # The pseudo-state at position k + 1 has seen k middle letters.
    separation = from_previous.reshape(2, n + 2).mean(axis=0)[3:]

    tables = {
        "statistics": pd.DataFrame([statistics]),
        "variance": pd.DataFrame({"components": np.arange(len(explained)) + 1, "explained": explained}),
        "separation": pd.DataFrame({"k": np.arange(2, n + 1), "separation": separation}),
    }
    if seed == options.seed:
        word, position = np.divmod(condition[clustered], n + 2)
        first, second = scores[clustered].T
        example = {"word": word, "position": position, "cluster": clusters, "pc1": first, "pc2": second}
        tables["example_states"] = pd.DataFrame(example)
    return tables


def claims(tables: Tables) -> list[Claim]:
    mean = tables["statistics"].groupby("network").mean()
    return [
        Claim.at_least("SORN: cluster purity", mean.purity["SORN"], 0.68),
        Claim.at_least("Cluster purity, SORN minus static", mean.purity["SORN"] - mean.purity["static"], 0.10),
        Claim.at_least("SORN: variance in 20 components", mean.variance_20["SORN"], 0.75),
    ]


def notes(tables: Tables) -> list[str]:
    variance = tables["statistics"].groupby("network").variance_3.mean()
    verdict = "more" if variance["SORN"] > variance["static"] else "no more"
    return [
        f"SORN's first three components explain {verdict} variance than the static reservoir's: "
        f"{variance['SORN']:.2f} against {variance['static']:.2f} (IP only: {variance['IP only']:.2f})."
    ]


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("abc;def;ghi", size=(9.6, 8))
    for top, middle, network in zip("abc", "def", NETWORKS, strict=True):
        states = tables["example_states"].query("network == @network")
        counts = pd.crosstab(states.cluster, [states.word, states.position])
        counts = counts.iloc[np.argsort(counts.to_numpy().argmax(axis=1), kind="stable")]
        last = states.position.max()
        names = [("abc", "edf")[word][(position > 0) + int(position == last)] for word, position in counts.columns]
        plots.matrix(axes[top], counts / counts.sum(), "Share of the condition's states", columns=names, vmin=0, vmax=1)
        axes[top].set(title=network, xlabel="Condition", ylabel="Cluster", yticks=[])
        for (_, own), name, shades in zip(
            states.groupby("word"), ("abb…c", "edd…f"), ("Blues", "Oranges"), strict=True
        ):
            dots = axes[middle].scatter(
                own.pc1, own.pc2, s=7, c=own.position, cmap=shades, vmin=-last / 2, linewidths=0
            )
            axes[middle].plot([], [], "o", color=dots.cmap(0.7), label=name)
        axes[middle].set(xlabel="First component", ylabel="Second component")
    axes["d"].legend(title="Darker is later", title_fontsize=7.5)
    plots.dots(axes["g"], tables["statistics"], "network", "purity").set(ylabel="Cluster purity", ylim=(0, 1.02))
    plots.curves(axes["h"], tables["variance"], "components", "explained", by="network", capsize=0, markersize=2.5)
    axes["h"].set(xlabel="Principal components", ylabel="Variance explained", ylim=(0, 1.02), xticks=[1, 5, 10, 15, 20])
    plots.curves(axes["i"], tables["separation"], "k", "separation", by="network")
    axes["i"].set(xlabel="Middle letters seen, k", ylabel="Separation from k − 1")
    axes["i"].legend().remove()  # the panel beside it has the same one
    return {"representation": figure}
