"""The spiking SORN learns the path of a moving spot (Klos, Miner and Triesch 2018).

Plasticity is always on. The network grows for 400 s without input, is tested for 100 s, rests for 10 s, is trained
for 200 s, rests again and is tested again. A trial starts every 2 s. In training, a spot of Poisson input crosses the
sheet at 4 µm/ms; in a test it only flashes at its starting point for 100 ms.

Eight clusters of neurons lie along the path. The forward weight is the mean from each cluster to the next, and the
backward weight to the one before, with absent synapses as 0. A cluster's firing time is the first peak of its
smoothed spikes in the 500 ms after a flash, and a trial's score is the Spearman correlation of these times with the
clusters' order. Recall varies widely between networks, so its gain is claimed only for ten or more.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks
from scipy.stats import spearmanr

import spikingsorn as ss
from spikingsorn import analysis, plots
from spikingsorn.experiments import Claim, Options, Tables
from spikingsorn.experiments.family.settings import check_lengths
from spikingsorn.experiments.family.spiking import mean_rate, run_for

SETTINGS = {"growth_seconds": 400, "test_seconds": 100, "rest_seconds": 10, "training_seconds": 200}
SHORT = {"networks": 1, "growth_seconds": 300}

# Lengths are in metres and times in seconds.
PATH_START, PATH_END, PATH_Y, SPEED = 275e-6, 2225e-6, 500e-6, 4e-3
CLUSTER_X, CLUSTER_RADIUS = 375e-6 + 250e-6 * np.arange(8), 100e-6
TRIAL, FLASH, WINDOW, BIN, SMOOTHING = 2, 0.1, 0.5, 0.001, 0.05
STRETCH = 10  # between samples of the weights
NETWORKS_FOR_RECALL = 10


def spot(moving: bool, dt: float) -> Any:
    """Return one trial, in which the spot either crosses the sheet or flashes at its start."""
    time = np.arange(round(TRIAL / dt)) * dt
    if not moving:
        return ss.stimuli.signals(spot_x=PATH_START, spot_y=PATH_Y, spot_brightness=time < FLASH)
    place = PATH_START + SPEED * time
    return ss.stimuli.signals(spot_x=place, spot_y=PATH_Y, spot_brightness=place <= PATH_END)


def recall_score(counts: np.ndarray) -> float:
    """Return the rank correlation of firing time with place, from one trial's spike counts (bins × clusters)."""
    smooth = gaussian_filter1d(counts.astype(float), SMOOTHING / BIN, axis=0, mode="constant")
    times = [next(iter(find_peaks(rate)[0]), len(rate) // 2) for rate in smooth.T]
    return float(spearmanr(times, np.arange(len(times))).statistic) if np.ptp(times) else 0.0


def measure(seed: int, options: Options) -> Tables:
    check_lengths(options)
    net = ss.Network(options.load_model("klos2018"), seed=seed)
    clusters = np.hypot(net["E.X"] - CLUSTER_X[:, None], net["E.Y"] - PATH_Y) < CLUSTER_RADIUS
    weights = []

    def phase(name: str, seconds: int, trial: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Run a phase while sampling the weights; return its spikes, timed from its start."""
        start, spikes = net.step_count * net.dt, []
        for done in range(0, seconds, STRETCH):
            spikes.append(run_for(net, min(STRETCH, seconds - done), trial, record="E.spikes").spike_times())
            between = analysis.group_weights(net.weights("E_to_E"), clusters)
            forward, backward = between.diagonal(-1).mean(), between.diagonal(1).mean()
            weights.append((name, round(net.step_count * net.dt), forward, backward))
        times, units = map(np.concatenate, zip(*spikes, strict=True))
        return times - start, units

    times, units = phase("growth", options["growth_seconds"])
    late = times >= 0.75 * options["growth_seconds"]
    grown = {
        "connection_fraction": analysis.connection_fraction(net.weights("E_to_E")),
        "rate": mean_rate(times[late], clusters.shape[1], 0.25 * options["growth_seconds"]),
        "cv": analysis.or_nan(analysis.spike_time_cv, times[late], units[late]),
    }
    flash, tests = spot(False, net.dt), {}
    tests["before"] = phase("before", options["test_seconds"], flash)
    phase("rest", options["rest_seconds"])
    phase("training", options["training_seconds"], spot(True, net.dt))
    phase("rest", options["rest_seconds"])
    tests["after"] = phase("after", options["test_seconds"], flash)

    scores, responses = [], []
    for test, spikes in tests.items():
        onsets = range(0, options["test_seconds"], TRIAL)
        bins = (analysis.bin_spikes(*spikes, BIN, size=clusters.shape[1], start=t, stop=t + WINDOW) for t in onsets)
        counts = np.array([raster @ clusters.T.astype(float) for raster in bins])
        scores.append({"test": test, "score": np.mean([recall_score(trial) for trial in counts])})
        rates = counts.mean(axis=0).reshape(-1, 10, len(clusters)).mean(axis=1) / clusters.sum(axis=1) / BIN
        responses += [(test, 10 * row, cluster, rate) for (row, cluster), rate in np.ndenumerate(rates)]
    return {
        "grown": pd.DataFrame([grown]),
        "weights": pd.DataFrame(weights, columns=["phase", "second", "forward", "backward"]),
        "recall": pd.DataFrame(scores),
        "responses": pd.DataFrame(responses, columns=["test", "ms", "cluster", "rate"]),
    }


def _gains(tables: Tables) -> pd.Series:
    scores = tables["recall"].pivot(index="seed", columns="test", values="score")
    return scores.after - scores.before


def claims(tables: Tables) -> list[Claim]:
    grown, gains = tables["grown"].mean(), _gains(tables)
    ends = tables["weights"].groupby(["phase", "seed"]).last().groupby("phase").mean()
    gap = ends.forward - ends.backward
    found = [
        Claim.between("Grown: connection fraction", grown.connection_fraction, 0.09, 0.11),
        Claim.between("Grown: excitatory rate, Hz", grown.rate, 2.9, 3.1),
        Claim.between("Grown: CV of the intervals", grown.cv, 0.85, 1.0),
        Claim.above("Trained: forward weight", ends.forward["training"], 0.7),
        Claim.below("Trained: backward weight", ends.backward["training"], 0.15),
        Claim.below("Share of their gap left after the last test", gap["after"] / gap["training"], 0.7),
    ]
    if len(gains) >= NETWORKS_FOR_RECALL:
        found.append(Claim.above("Gain in recall score", gains.mean(), 0))
    return found


def notes(tables: Tables) -> list[str]:
    mean, gains = tables["recall"].groupby("test").score.mean(), _gains(tables)
    return [
        f"The recall score goes from {mean.before:.2f} to {mean.after:.2f}. It rises in {(gains > 0).sum()} of "
        f"{len(gains)} networks; the gains range from {gains.min():.2f} to {gains.max():.2f}."
    ]


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("aab;cde", size=(9.6, 5))
    weights = tables["weights"]
    training = weights.second[weights.phase == "training"]
    axes["a"].axvspan(weights.second[weights.second < training.min()].max(), training.max(), color="0.93")
    for direction in ("forward", "backward"):
        plots.curves(axes["a"], weights, "second", direction, label=direction.capitalize(), marker="", capsize=0)
    axes["a"].set(xlabel="Time (s); training is shaded", ylabel="Weight between adjacent clusters")
    axes["a"].legend()
    scores = tables["recall"].pivot(index="test", columns="seed", values="score").loc[["before", "after"]]
    axes["b"].plot(["Before", "After"], scores, ".-", color=plots.GREY, linewidth=0.7)
    axes["b"].plot(["Before", "After"], scores.mean(axis=1), "o-", color=plots.COLORS[0], label="Mean")
    axes["b"].set(ylabel="Recall score of each network", xlim=(-0.3, 1.3))
    axes["b"].legend()
    rates = tables["responses"].pivot_table("rate", ["test", "cluster"], "ms")
    look: Any = {"extent": (0, 1e3 * WINDOW, 0.5, len(CLUSTER_X) + 0.5), "origin": "lower"}
    for letter, test in (("c", "before"), ("d", "after")):
        plots.matrix(axes[letter], rates.loc[test], "Rate (Hz)", vmin=0, vmax=10, **look)
        axes[letter].set_title(f"Response to a flash, {test} training")
    plots.matrix(axes["e"], rates.loc["after"] - rates.loc["before"], "Hz", cmap="RdBu", vmin=-5, vmax=5, **look)
    axes["e"].set_title("After minus before")
    for letter in "cde":
        axes[letter].set(xlabel="Time since the flash began (ms)", ylabel="Cluster")
    return {"sequences": figure}
