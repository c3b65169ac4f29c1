"""Loading, analysing and learning, on a small input and on one ten times as large."""

import tempfile
from collections.abc import Iterator

import coding
import numpy as np
from stepping import REPEATS, Row, lazar, seconds

import spikingsorn as ss
from spikingsorn import analysis

STEPS = 30_000


def jobs(steps: int, folder: str) -> dict:
    """Return each analysis, as a function of no arguments, on a recording of some steps."""
    path = f"{folder}/{steps}.h5"
    recording = lazar(200).run(ss.stimuli.words(["abc", "def"], steps, seed=1), to=path, progress=False)
    x, labels = recording["E.x"][:], recording.symbols
    (times, units), activity = recording.spike_times(), x.sum(axis=1)
    sizes = np.random.default_rng(0).zipf(1.5, steps)
    return {
        "load_recording, 1,000 rows": lambda: ss.load_recording(path)["E.x"][-1000:],
        "load_recording, all rows": lambda: ss.load_recording(path)["E.x"][:],
        "spike_times": recording.spike_times,
        "bin_spikes": lambda: analysis.bin_spikes(times, units, 0.005),
        "firing_rates": lambda: analysis.firing_rates(x),
        "burst_share": lambda: analysis.burst_share(x),
        "spike_source_entropy": lambda: analysis.spike_source_entropy(x),
        "mean_correlation": lambda: analysis.mean_correlation(x),
        "interval_cv": lambda: analysis.interval_cv(x),
        "fano_factor": lambda: analysis.fano_factor(analysis.trial_counts(x, np.arange(0, steps - 9, 9), 0, 5)),
        "classify": lambda: analysis.classify(x, labels, x),
        "principal_components": lambda: analysis.principal_components(x),
        "cluster_states, a hundredth of the rows": lambda: analysis.cluster_states(x[::100], 20),
        "condition_distances": lambda: analysis.condition_distances(x, labels),
        "match_states, to 2,500 evoked": lambda: analysis.match_states(x, x[:2500], labels[:2500]),
        "transition_counts": lambda: analysis.transition_counts(labels, range(6)),
        "pattern_divergence": lambda: analysis.pattern_divergence(x[:, :16], x[:, 16:32]),
        "shuffle_in_time": lambda: analysis.shuffle_in_time(x),
        "shuffle_units": lambda: analysis.shuffle_units(x),
        "find_avalanches": lambda: analysis.find_avalanches(activity, 20),
        "fit_power_law": lambda: analysis.fit_power_law(sizes, 1, 1000),
        "synapse_lifetimes": lambda: analysis.synapse_lifetimes([x]),
        "psychometric_curve": lambda: analysis.psychometric_curve(labels, x[:, 0], 5),
    }


def analyses() -> Iterator[Row]:
    """Loading and analysing 30,000 and 300,000 steps of 200 units"""
    with tempfile.TemporaryDirectory() as folder:
        small, large = jobs(STEPS, folder), jobs(10 * STEPS, folder)
        for name in small:
            yield _row(name, *(min(seconds(job[name]) for _ in range(REPEATS)) for job in (small, large)))


def estimators() -> Iterator[Row]:
    """The estimators of `spikingsorn.coding`"""
    return (_row(*row) for row in coding.rows())


def _row(name: str, small: float, large: float) -> Row:
    return {"what": name, "small (ms)": small * 1e3, "ten times as large (ms)": large * 1e3, "ratio": large / small}
