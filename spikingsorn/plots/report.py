"""An HTML page for any run.

It reads a bounded sample of slices, so its cost does not grow with the run's length.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from spikingsorn import analysis
from spikingsorn.errors import UnknownNameError
from spikingsorn.plots import activity
from spikingsorn.plots.canvas import literal, panels, style
from spikingsorn.plots.page import Section, format_numbers, write_page
from spikingsorn.storage.recording import Recording

_SAMPLES = 200  # places in the run at which a time course is read
_SAMPLE_CELLS = 2**20
_UNITS = 400  # drawn in a raster, and used for its statistics
_TRACES = 8
_MATRIX_CELLS = 200  # along each side


def write_report(path: str | Path, recording: Recording, title: str | None = None) -> None:
    """Write a recording as one page.

    It shows the activity, other variables, final thresholds and weights, and parameters.
    """
    model = recording.model
    rasters = {recording.activity_name(name): name for name in model.circuit.populations}
    filled = [name for name in recording.names if recording[name].size]
    with style():
        sections = [_overview(recording)]
        sections += [
            _activity(recording, name, rasters[name]) for name in filled if name in rasters
        ]
        if others := [name for name in filled if name not in rasters]:
            text = (
                f"Up to {_TRACES} units or synapses of each variable, in SI units, "
                f"at up to {_SAMPLES} times."
            )
            figures = [_traces(recording, others)]
            sections.append(Section("Recorded variables", text=[text], figures=figures))
        if figures := _thresholds(recording):
            sections.append(Section("Final thresholds", figures=figures))
        if figures := [_weights(recording, projection) for projection in model.circuit.projections]:
            text = "Weights that have a unit are in SI units."
            sections.append(Section("Final weights", text=[text], figures=figures))
    parameters = [
        (name, value, model.declared[name].doc)
        for name, value in model.parameters.items()
        if value is not None
    ]
    table = pd.DataFrame(parameters, columns=["Name", "Value", "Meaning"])
    sections.append(Section("Parameters", table=table))
    write_page(path, title or model.name, sections)


def _overview(recording: Recording) -> Section:
    model, alphabet = recording.model, recording.alphabet
    steps = f"{len(recording):,}"
    if not recording.complete:
        steps += f" of {recording.steps_planned:,}: the run is not complete"
    sizes = [f"{group.size:,} {name}" for name, group in model.circuit.populations.items()]
    rules = [name + " (frozen)" * (name in recording.frozen) for name in model.rule_names]
    facts = {
        "Steps": steps,
        "Units": ", ".join(sizes),
        "Rules": ", ".join(rules) or "none",
        "Symbols": ", ".join(map(repr, alphabet[:40])) + ", …" * (len(alphabet) > 40) or "none",
        "Recorded": ", ".join(recording.names) or "nothing but the final state",
        "Seed": recording.seed,
    }
    table = pd.DataFrame(facts.items(), columns=["Model", model.name])
    return Section("Run", lead=model.description, table=table)


def _times(recording: Recording, name: str, rows: np.ndarray) -> tuple[np.ndarray, str]:
    """Return when these rows were taken, and the axis label.

    Time is in steps for binary units, and in seconds for spiking ones.
    """
    thinned = len(recording[name]) != len(recording)
    steps = recording.steps(name)[rows] if thinned else recording.first_step + rows
    if recording.model.input_population.binary:
        return steps, "Step"
    return steps * recording.dt, "Time (s)"


def _spaced(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).astype(np.int64)


def _activity(recording: Recording, name: str, population: str) -> Section:
    raster, units = recording[name], recording.units(name)
    steps, width = raster.shape
    if recording.model.circuit.populations[population].binary:
        shown, analysed, scale, rate = 200, 10_000, 1.0, "Rate (spikes per step)"
    else:
        scale, rate = 1 / recording.dt, "Rate (Hz)"
        shown, analysed = max(round(scale), 1), 100_000

    figure, axes = panels("aabb;cccd", size=(9.6, 5.4))
    last = max(steps - shown, 0)
    for ax, start, title in ((axes["a"], 0, "At the start"), (axes["b"], last, "At the end")):
        window = raster[start : start + shown, :_UNITS]
        times, time = _times(recording, name, start + np.arange(len(window)))
        rows, columns = np.nonzero(window)
        activity.spikes(ax, times[rows], units[columns]).set(title=title, xlabel=time)
        ax.update_datalim([(times[0], units[:_UNITS].min()), (times[-1], units[:_UNITS].max())])
        ax.locator_params(axis="x", nbins=4)
        ax.ticklabel_format(axis="x", style="plain", useOffset=False)

    length = max(min(steps // _SAMPLES, _SAMPLE_CELLS // width), 1)
    starts = _spaced(steps - length + 1, _SAMPLES)
    means = [scale * raster[start : start + length].mean() for start in starts]
    middles, _ = _times(recording, name, starts + length // 2)
    axes["c"].plot(middles, means, marker="." * (len(starts) == 1))
    axes["c"].set(xlabel=time, ylabel=rate, ylim=(0, 1.1 * max(means) or 1))
    axes["c"].set_title("Population rate")

    recent = raster[-analysed:, :_UNITS]
    activity.histogram(axes["d"], scale * analysis.firing_rates(recent), rate)
    axes["d"].set_title("Units' rates")
    thinned = steps != len(recording)
    statistics = {
        rate: scale * recent.mean(),
        "Mean correlation": analysis.or_nan(analysis.mean_correlation, recent),
        "Spike-source entropy": analysis.or_nan(analysis.spike_source_entropy, recent),
        "CV of the intervals": np.nan if thinned else analysis.or_nan(analysis.interval_cv, recent),
    }
    text = (
        f"The population rate is the mean of {length:,} recorded steps at each of {len(starts)} "
        f"places. The units' rates and the table are from the last {len(recent):,} recorded steps "
        f"of {recent.shape[1]:,} units."
    )
    table = format_numbers(pd.DataFrame(statistics.items(), columns=["Measure", "Value"]))
    return Section(f"Activity of {population}", text=[text], figures=[figure], table=table)


def _row(count: int) -> tuple[Figure, list[Axes]]:
    """Return a figure with `count` unlettered panels, three to a row."""
    columns, rows = min(count, 3), -(-count // 3)
    figure = Figure(figsize=(min(4.4 * columns, 9.6), 2.6 * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def _traces(recording: Recording, names: list[str]) -> Figure:
    figure, axes = _row(len(names))
    for ax, name in zip(axes, names, strict=True):
        values = recording[name]
        rows = _spaced(len(values), _SAMPLES)
        # Most entries of a table of all possible synapses are empty.
        columns = np.flatnonzero(values[-1]) if values[-1].any() else np.arange(values.shape[1])
        columns = columns[_spaced(len(columns), _TRACES)]
        times, time = _times(recording, name, rows)
        traces = np.array([values[int(row)][columns] for row in rows], dtype=float)
        ax.plot(times, traces, linewidth=0.8, marker="." * (len(rows) < 20))
        ax.set(xlabel=time, ylabel=literal(name))
        ax.locator_params(axis="x", nbins=4)
    return figure


def _thresholds(recording: Recording) -> list[Figure]:
    found = {}
    for name, population in recording.model.circuit.populations.items():
        variable, scale, unit = ("T", 1, "") if population.binary else ("V_T", 1e3, " (mV)")
        try:
            found[f"Threshold of {name}{unit}"] = scale * recording.final(f"{name}.{variable}")
        except UnknownNameError:  # a user's own population need not have one
            continue
    if not found:
        return []
    figure, axes = _row(len(found))
    for ax, (label, values) in zip(axes, found.items(), strict=True):
        activity.histogram(ax, values, label)
    return [figure]


def _weights(recording: Recording, projection: str) -> Figure:
    weights = recording.weights(projection)
    figure, (distribution, wiring) = _row(2)
    activity.histogram(distribution, weights.data, "Weight", counted="Synapses")
    distribution.set_title(f"{projection}: {weights.nnz:,} synapses")
    distribution.set_yscale("log" if weights.nnz else "linear")
    corner = weights[:_MATRIX_CELLS, :_MATRIX_CELLS].toarray()
    norm = PowerNorm(0.5, vmin=0, vmax=corner.max() or 1)
    activity.matrix(wiring, corner, "Weight", interpolation="nearest", norm=norm)
    wiring.set(xlabel="Source", ylabel="Target")
    if corner.shape != weights.shape:
        targets, sources = corner.shape
        wiring.set_title(f"The first {targets} targets and {sources} sources")
    return figure
