"""The folder that Kilosort writes and Phy curates."""

import re
import warnings
from pathlib import Path

import numpy as np

from spikingsorn.analysis.spike_data import SpikeData
from spikingsorn.errors import InputError
from spikingsorn.io.cells import read_cells, read_numbers
from spikingsorn.io.source import Choices


def read_phy(folder: Path, choices: Choices) -> SpikeData:
    """Return the clusters' spikes in seconds: all but noise, or the group `population`."""
    choices.allow(folder, "a Kilosort or Phy folder", "population")
    clusters = _first_of(folder, "spike_clusters.npy", "spike_templates.npy")
    complete = all((folder / name).exists() for name in ("spike_times.npy", "params.py"))
    if clusters is None or not complete:
        raise InputError(
            f"{folder} is no Kilosort or Phy folder: "
            "it needs spike_times.npy, spike_clusters.npy and params.py"
        )
    # The file is Python, but a recording from someone else must not be able to run code.
    settings = (folder / "params.py").read_text(encoding="utf-8", errors="replace")
    rate = re.search(r"(?m)^sample_rate\s*=\s*(\d+\.?\d*(?:[eE]\+?\d+)?)\s*(#.*)?$", settings)
    if not rate or not float(rate[1]):
        raise InputError(f"{folder / 'params.py'} needs a line such as `sample_rate = 30000.0`")
    samples, units = (read_numbers(path).ravel() for path in (folder / "spike_times.npy", clusters))
    if len(samples) != len(units):
        raise InputError(
            f"{folder} has {len(samples):,} spike times for {len(units):,} "
            f"entries of {clusters.name}"
        )
    data = SpikeData.from_spikes(samples.astype(float) / float(rate[1]), units, seconds=1.0)

    groups = _groups(folder, choices.encoding)
    if choices.population is None:
        kept = [name for name in data.names if groups.get(name) != "noise"]
    else:
        kept = [name for name in data.names if groups.get(name) == choices.population]
    if not kept:
        raise InputError(
            f"{folder} has no cluster to use; its groups are {sorted(set(groups.values()))}"
        )
    if choices.population is None and len(kept) < len(data.names):
        warnings.warn(
            f"{folder}: {len(data.names) - len(kept)} clusters marked as noise were left out",
            stacklevel=2,
        )
    return data.with_units(kept)


def _groups(folder: Path, encoding: str | None) -> dict[str, str]:
    """Return each cluster's group: as curated in Phy, or else as Kilosort judged it."""
    path = _first_of(folder, "cluster_group.tsv", "cluster_groups.csv", "cluster_KSLabel.tsv")
    rows = np.empty((0, 2)) if path is None else read_cells(path, encoding).to_numpy()
    return {row[0].strip(): row[1].strip() for row in rows[1:] if len(row) > 1}


def _first_of(folder: Path, *names: str) -> Path | None:
    return next((folder / name for name in names if (folder / name).exists()), None)
