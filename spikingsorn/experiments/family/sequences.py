"""The spiking SORN learns the path of a moving spot (Klos, Miner and Triesch 2018).

Plasticity is always on. The network grows for 400 s without input, is tested for 100 s, rests for
10 s, is trained for 200 s, rests again and is tested again. A trial starts every 2 s. In training,
a spot of Poisson input crosses the sheet at 4 µm/ms; in a test it only flashes at its starting
point for 100 ms.

Eight clusters of neurons lie along the path. The forward weight is the mean from each cluster to
the next, and the backward weight to the one before, with absent synapses as 0. A cluster's firing
time is the first peak of its smoothed spikes in the 500 ms after a flash, and a trial's score is
the Spearman correlation of these times with the clusters' order. Recall varies widely between
networks, so its gain is claimed only for ten or more.

Before each test, copies of the network get 30 s of flashes at the middle and at the end of the path
instead. The second half of each test trial, long after its flash, serves as spontaneous activity.
Its flow is the correlation of a cluster's spike count with the next cluster's one bin of 10 ms
later, minus the same in the other direction.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks
from scipy.stats import spearmanr

import spikingsorn as ss
from spikingsorn import analysis, plots
from spikingsorn.experiments import Arms, Claim, Options, Tables
from spikingsorn.experiments.family.settings import check_lengths
from spikingsorn.experiments.family.spiking import Spikes, join_spikes, mean_rate, run_for

SETTINGS = {
    "networks": 20,
    "growth_seconds": 400,
    "test_seconds": 100,
    "rest_seconds": 10,
    "training_seconds": 200,
    "cue_seconds": 30,
}
SHORT = {"networks": 1, "growth_seconds": 300}
REVISION = 2

# Lengths are in metres and times in seconds.
PATH_START, PATH_END, PATH_Y, SPEED = 275e-6, 2225e-6, 500e-6, 4e-3
CLUSTER_X, CLUSTER_RADIUS = 375e-6 + 250e-6 * np.arange(8), 100e-6
TRIAL, FLASH, WINDOW, BIN, SMOOTHING = 2, 0.1, 0.5, 0.001, 0.05
CUES = {"start": PATH_START, "middle": (PATH_START + PATH_END) / 2, "end": PATH_END}
FLOW_BIN = 0.01
STRETCH = 10  # between samples of the weights
NETWORKS_FOR_RECALL = 10


def spot(moving: bool, dt: float, start: float = PATH_START) -> ss.stimuli.Stimulus:
    """Return one trial, in which the spot crosses the sheet from `start` or flashes there."""
    time = np.arange(round(TRIAL / dt)) * dt
    if not moving:
        return ss.stimuli.signals(spot_x=start, spot_y=PATH_Y, spot_brightness=time < FLASH)
    place = start + SPEED * time
    return ss.stimuli.signals(spot_x=place, spot_y=PATH_Y, spot_brightness=place <= PATH_END)


def cluster_counts(
    spikes: Spikes, clusters: np.ndarray, starts: np.ndarray, duration: float, width: float
) -> np.ndarray:
    """Count the neurons that fire in each bin of `duration` after each start.

    The result is trials × bins × clusters.
    """
    times, units = spikes
    counts = []
    for start in starts:
        near = slice(*np.searchsorted(times, [start - width, start + duration + width]))
        raster = analysis.bin_spikes(
            times[near] - start, units[near], width, size=clusters.shape[1], stop=duration
        )
        counts.append(raster @ clusters.T.astype(float))
    return np.array(counts)


def forward_flow(counts: np.ndarray) -> float:
    """Return the lagged correlation from a cluster to the next, minus the reverse.

    `counts` is trials × bins × clusters.
    """
    clusters = counts.shape[2]
    earlier, later = counts[:, :-1].reshape(-1, clusters), counts[:, 1:].reshape(-1, clusters)
    lagged = np.corrcoef(earlier.T, later.T)[:clusters, clusters:]
    return float(lagged.diagonal(1).mean() - lagged.diagonal(-1).mean())


def recall_score(counts: np.ndarray) -> float:
    """Return the rank correlation of firing time with place.

    `counts` is one trial's spike counts, bins × clusters.
    """
    smooth = gaussian_filter1d(counts.astype(float), SMOOTHING / BIN, axis=0, mode="constant")
    times = [_first_peak(rate) for rate in smooth.T]
    return float(spearmanr(times, np.arange(len(times))).statistic) if np.ptp(times) else 0.0


def _first_peak(rate: np.ndarray) -> int:
    """Return the bin of the first peak, or the middle one if there is none."""
    peaks, _ = find_peaks(rate)
    return peaks[0] if len(peaks) else len(rate) // 2


def measure(seed: int, options: Options) -> Tables:
    check_lengths(options, test_seconds=TRIAL)
    net = ss.Network(options.load_model("klos2018"), seed=seed)
    clusters = np.hypot(net["E.X"] - CLUSTER_X[:, None], net["E.Y"] - PATH_Y) < CLUSTER_RADIUS
    weights = []

    def phase(name: str, seconds: int, trial: ss.stimuli.Stimulus | None = None) -> Spikes:
        """Run a phase while sampling the weights; return its spikes, timed from its start."""
        start, spikes = net.step_count * net.dt, []
        for done in range(0, seconds, STRETCH):
            spikes.append(run_for(net, min(STRETCH, seconds - done), trial, record="E.spikes"))
            between = analysis.group_weights(net.weights("E_to_E"), clusters)
            forward, backward = between.diagonal(-1).mean(), between.diagonal(1).mean()
            weights.append((name, round(net.step_count * net.dt), forward, backward))
        times, units = join_spikes(spikes)
        return times - start, units

    times, units = phase("growth", options["growth_seconds"])
    late = times >= 0.75 * options["growth_seconds"]
    grown = {
        "connection_fraction": analysis.connection_fraction(net.weights("E_to_E")),
        "rate": mean_rate(times[late], clusters.shape[1], 0.25 * options["growth_seconds"]),
        "cv": analysis.or_nan(analysis.spike_time_cv, times[late], units[late]),
    }
    scores, flows = [], []
    responses: list[tuple] = []

    def test(name: str) -> None:
        """Flash at the other cues in copies of the network, then at the start in itself."""
        for cue in ("middle", "end", "start"):
            flash, start = spot(False, net.dt, CUES[cue]), net.step_count * net.dt
            seconds = options["test_seconds" if cue == "start" else "cue_seconds"]
            if cue == "start":
                spikes = phase(name, seconds, flash)
            else:
                times, units = run_for(net.copy(), seconds, flash, record="E.spikes").spike_times()
                spikes = times - start, units
            onsets = np.arange(0, seconds, TRIAL)
            counts = cluster_counts(spikes, clusters, onsets, WINDOW, BIN)
            score = np.mean([recall_score(trial) for trial in counts])
            scores.append({"test": name, "cue": cue, "score": score})
        spontaneous = cluster_counts(spikes, clusters, onsets + TRIAL / 2, TRIAL / 2, FLOW_BIN)
        flows.append({"test": name, "flow": forward_flow(spontaneous)})
        per_10_ms = counts.mean(axis=0).reshape(-1, 10, len(clusters)).mean(axis=1)
        rates = per_10_ms / clusters.sum(axis=1) / BIN
        responses.extend(
            (name, 10 * row, cluster, rate) for (row, cluster), rate in np.ndenumerate(rates)
        )

    test("before")
    phase("rest", options["rest_seconds"])
    phase("training", options["training_seconds"], spot(True, net.dt))
    phase("rest", options["rest_seconds"])
    test("after")
    return {
        "grown": pd.DataFrame([grown]),
        "weights": pd.DataFrame(weights, columns=["phase", "second", "forward", "backward"]),
        "recall": pd.DataFrame(scores),
        "spontaneous": pd.DataFrame(flows),
        "responses": pd.DataFrame(responses, columns=["test", "ms", "cluster", "rate"]),
    }


def _training(table: pd.DataFrame) -> Arms:
    return Arms(table, "after", "before", by="test", label="before training")


def claims(tables: Tables) -> list[Claim]:
    grown = tables["grown"].mean()
    last = tables["weights"].groupby(["phase", "seed"], as_index=False).last()
    trained = Arms(last, "training", "before", by="phase", label="before training")
    ends = last.groupby("phase").mean()
    gap = ends.forward - ends.backward
    left = gap["after"] / gap["training"]
    spontaneous = _training(tables["spontaneous"])
    found = [
        Claim.between("Grown: connection fraction", grown.connection_fraction, 0.09, 0.11),
        Claim.between("Grown: excitatory rate, Hz", grown.rate, 2.9, 3.1),
        Claim.between("Grown: CV of the intervals", grown.cv, 0.85, 1.0),
        trained.finding(Claim.above, "Trained: forward weight", "forward", 0.7),
        trained.finding(Claim.below, "Trained: backward weight", "backward", 0.15),
        spontaneous.lead("Gain in the forward flow of spontaneous activity", "flow"),
        Claim.below("Share of their gap left after the last test", left, 0.7),
    ]
    if len(tables["grown"]) >= NETWORKS_FOR_RECALL:
        recall = _training(tables["recall"].query("cue == 'start'"))
        found.append(recall.lead("Gain in recall score", "score"))
    return found


def notes(tables: Tables) -> list[str]:
    found = []
    for cue in CUES:
        recall = _training(tables["recall"][tables["recall"].cue == cue])
        before, after = (recall.values(test, "score") for test in ("before", "after"))
        found.append(
            f"Flash at the {cue}: the recall score goes from {before.mean():.2f} to "
            f"{after.mean():.2f}, {recall.effect('score')}. "
            f"It rises in {(after > before).sum()} of {len(after)} networks."
        )
    return found


def _draw_change(ax: Axes, table: pd.DataFrame, column: str, label: str) -> None:
    values = table.pivot(index="test", columns="seed", values=column).loc[["before", "after"]]
    ax.plot(["Before", "After"], values, ".-", color=plots.GREY, linewidth=0.7)
    ax.plot(["Before", "After"], values.mean(axis=1), "o-", color=plots.COLORS[0])
    ax.set(ylabel=label, xlim=(-0.3, 1.3))


def _draw_weights(ax: Axes, weights: pd.DataFrame) -> None:
    training = weights.second[weights.phase == "training"]
    before_training = weights.second[weights.second < training.min()]
    ax.axvspan(before_training.max(), training.max(), color="0.93")
    for direction in ("forward", "backward"):
        label = direction.capitalize()
        plots.curves(ax, weights, "second", direction, label=label, marker="", capsize=0)
    ax.set(xlabel="Time (s); training is shaded", ylabel="Weight between clusters")
    ax.legend()


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("aab;cde;fgh", size=(9.6, 7.2))
    _draw_weights(axes["a"], tables["weights"])
    _draw_change(axes["b"], tables["spontaneous"], "flow", "Forward flow")
    axes["b"].set_title("Spontaneous activity")
    for letter, cue in zip("fgh", CUES, strict=True):
        recall = tables["recall"][tables["recall"].cue == cue]
        _draw_change(axes[letter], recall, "score", "Recall score")
        axes[letter].set(title=f"Flash at the {cue}")
        if letter != "f":
            axes[letter].sharey(axes["f"])
    axes["f"].autoscale(axis="y")

    rates = tables["responses"].pivot_table("rate", ["test", "cluster"], "ms")
    look: Any = {"extent": (0, 1e3 * WINDOW, 0.5, len(CLUSTER_X) + 0.5), "origin": "lower"}
    for letter, test in (("c", "before"), ("d", "after")):
        plots.matrix(axes[letter], rates.loc[test], "Rate (Hz)", vmin=0, vmax=10, **look)
        axes[letter].set_title(f"Flash, {test} training")
    change = rates.loc["after"] - rates.loc["before"]
    plots.matrix(axes["e"], change, "Hz", cmap="RdBu", vmin=-5, vmax=5, **look)
    axes["e"].set_title("After minus before")
    for letter in "cde":
        axes[letter].set(xlabel="Time since the flash began (ms)", ylabel="Cluster")
    return {"sequences": figure}
