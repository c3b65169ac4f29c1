"""Loading, analysing and learning, on a small input and on one ten times as large.

`python benchmarks/analyses.py` measures `spikingsorn compare` alone.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import coding
import numpy as np
import pandas as pd
from stepping import REPEATS, Row, lazar, seconds

import spikingsorn as ss
from spikingsorn import analysis

STEPS = 30_000


def jobs(steps: int, folder: str) -> dict:
    """Return each analysis, as a function of no arguments, on a recording of some steps."""
    path = f"{folder}/{steps}.h5"
    recording = lazar(200).run(
        ss.stimuli.words(["abc", "def"], steps, seed=1), to=path, progress=False
    )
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
        "fano_factor": lambda: analysis.fano_factor(
            analysis.trial_counts(x, np.arange(0, steps - 9, 9), 0, 5)
        ),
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
            yield _row(
                name, *(min(seconds(job[name]) for _ in range(REPEATS)) for job in (small, large))
            )


def write_session(folder: Path, minutes: int) -> None:
    """Write so many minutes of rest, and of trials, of 100 units at 2.5 Hz under a shared gain."""
    rng, length = np.random.default_rng(0), 60 * minutes
    rates = rng.lognormal(0, 0.6, 100)
    tenths = np.arange(20 * length) / 10
    times = tenths.repeat(rng.poisson(25 * rng.lognormal(-0.125, 0.5, len(tenths))))
    times += rng.uniform(0, 0.1, len(times))
    spikes = pd.DataFrame(
        {"time": times.round(4), "unit": rng.choice(100, len(times), p=rates / rates.sum())}
    )
    spikes.to_csv(folder / "spikes.csv", index=False)
    starts = np.arange(length, 2 * length)
    trials = pd.DataFrame(
        {"start": starts, "stop": starts + 1, "label": rng.integers(8, size=length)}
    )
    trials.to_csv(folder / "trials.csv", index=False)


def comparison() -> Iterator[Row]:
    """`spikingsorn compare` on a CSV file of 100 units in 20 ms bins, from reading to page"""
    for minutes, surrogates in ((30, 199), (30, 19), (300, 19)):
        with tempfile.TemporaryDirectory() as folder:
            write_session(Path(folder), minutes)
            words = "compare --session spikes.csv --labels trials.csv --bin-width 0.02"
            words += f" --rest 0:{60 * minutes}"
            command = [
                sys.executable,
                "-m",
                "spikingsorn",
                *words.split(),
                "--surrogates",
                str(surrogates),
            ]
            environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
            with subprocess.Popen(
                command, cwd=folder, env=environment, stdout=subprocess.DEVNULL
            ) as child:
                _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise SystemExit("The comparison failed.")
        yield {
            "minutes of rest, and of trials": minutes,
            "surrogates": surrogates,
            "CPU (s)": usage.ru_utime + usage.ru_stime,
            "peak memory (MB)": usage.ru_maxrss / 1e3,
        }


def estimators() -> Iterator[Row]:
    """The estimators of `spikingsorn.coding`"""
    return (_row(*row) for row in coding.rows())


def _row(name: str, small: float, large: float) -> Row:
    return {
        "what": name,
        "small (ms)": small * 1e3,
        "ten times as large (ms)": large * 1e3,
        "ratio": large / small,
    }


if __name__ == "__main__":
    print(pd.DataFrame(comparison()).round(1).to_string(index=False))
