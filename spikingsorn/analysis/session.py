"""Rest and trials of the same units, binned and ready to be compared."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from spikingsorn.analysis.binning import Binned, bin_epochs
from spikingsorn.analysis.epochs import (
    as_epochs,
    as_intervals,
    epoch_of,
    intersect,
    join_touching,
    runs,
    tolerance,
)
from spikingsorn.analysis.rasters import UndefinedError, as_labels
from spikingsorn.analysis.spike_data import SpikeData, as_spike_data, in_natural_order
from spikingsorn.analysis.times import as_width, rounding_error
from spikingsorn.analysis.variability import OnsetCounts, count_around_onsets
from spikingsorn.errors import InputError

MAX_LABELS = 200
MAX_UNITS = 5_000


@dataclass(frozen=True)
class Session:
    """What a comparison works on.

    trial, codes: for each evoked step, its trial and the place of its label in `alphabet`.
    width: of a bin, in the unit of the times, or None if a bin is a step of the data.
    seconds: what a time of 1 stands for, if that is known.
    onsets: spike counts before and after the trials' onsets, if the time before them was recorded.
    """

    rest: Binned
    evoked: Binned
    trial: np.ndarray
    codes: np.ndarray
    alphabet: list[str]
    names: tuple[str, ...]
    width: float | None
    seconds: float | None
    onsets: OnsetCounts | None


def make_session(
    spontaneous: Any,
    evoked: Any,
    labels: Any = None,
    rest_epochs: Any = None,
    bin_width: Any = None,
) -> Session:
    """Check and bin the arguments of `compare_activity`."""
    one_clock = spontaneous is evoked
    resting = as_spike_data(spontaneous, "the spontaneous raster")
    driven = resting if one_clock else as_spike_data(evoked, "the evoked raster")
    resting, driven = _match_units(resting, driven)
    trials = _as_trials(driven.trials if labels is None else labels, driven)

    rest = resting.rest
    if rest_epochs is not None:
        rest = as_epochs(rest_epochs, resting.seconds, "the rest epochs")
    # A bare array that is passed twice is taken at its word.
    if one_clock and not (rest is None and isinstance(evoked, np.ndarray)):
        _require_apart(rest, trials)

    if bin_width is None:
        rest = None if rest is None else resting.steps_at(rest)
        starts, stops = driven.steps_at(_spans(trials)).T
        trials = trials.assign(start=starts, stop=stops)
        resting, driven = _in_steps(resting), _in_steps(driven)
        rest_width = width = 1.0
    else:
        rest_width, width = _width(bin_width, resting, driven), _width(bin_width, driven, driven)

    if rest is None:
        rest = _span(resting, rest_width) if resting.observed is None else resting.observed
    at_rest = _bin(resting, rest, rest_width, "rest")
    in_trials = _bin(driven, join_touching(_spans(trials)), width, "trials")

    centres = in_trials.centres + tolerance(in_trials.centres)
    trial = np.searchsorted(trials.start, centres, side="right") - 1
    if missed := len(trials) - len(np.unique(trial)):
        warnings.warn(f"{missed} of {len(trials)} presentations cover no evoked step", stacklevel=3)
    # Numbered as they first appear, so that renaming a stimulus changes no result.
    codes, alphabet = pd.factorize(trials.label.to_numpy()[trial])
    if len(alphabet) > MAX_LABELS:
        raise InputError(
            f"the evoked steps must have 1 to {MAX_LABELS} different labels, not {len(alphabet)}"
        )

    known = driven.observed
    if known is None and one_clock:
        known = join_touching(as_epochs(np.r_[rest, _spans(trials)]))
    onsets = None if known is None else count_around_onsets(driven, trials, known, width)
    return Session(
        at_rest,
        in_trials,
        trial,
        codes,
        list(alphabet),
        driven.names,
        None if bin_width is None else width,
        driven.seconds,
        onsets,
    )


def _match_units(resting: SpikeData, driven: SpikeData) -> tuple[SpikeData, SpikeData]:
    """Put the units of both in one order: by name if both have names, else by position."""
    names = driven.names
    if not (resting.named and driven.named):
        if len(resting.names) != len(names):
            raise InputError(
                f"the spontaneous activity has {len(resting.names):,} units and the evoked "
                f"{len(names):,}; a raster needs one row per step and one column per unit"
            )
        resting = replace(resting, names=names)
    elif lone := in_natural_order(list(set(resting.names) ^ set(names))):
        # A list of spikes does not mention a silent unit, but a raster has a column for it.
        if resting.frames is not None and driven.frames is not None:
            raise InputError(f"the unit {lone[0]!r} is in only one of the two rasters")
        if set(resting.names).isdisjoint(names):
            raise InputError(
                "rest and trials share no unit: "
                f"one has {resting.names[0]!r}, the other {names[0]!r}"
            )
        names = tuple(in_natural_order(list({*resting.names, *names})))
    if resting.named and driven.named:
        names = tuple(in_natural_order(names))
    if not 2 <= len(names) <= MAX_UNITS:
        raise InputError(f"a comparison needs 2 to {MAX_UNITS:,} units, not {len(names):,}")
    return resting.with_units(names), driven.with_units(names)


def _as_trials(labels: Any, driven: SpikeData) -> pd.DataFrame:
    """Return start, stop and label of each presentation, in order of time."""
    if labels is None:
        raise InputError("the evoked activity has no labels: give a table of start, stop and label")
    if hasattr(labels, "durations") or hasattr(labels, "columns"):
        spans, names = as_intervals(labels, driven.seconds, "the trials"), _label_column(labels)
    elif driven.frames is None or driven.observed is None:
        raise InputError("spike times need trials as a table of three columns: start, stop, label")
    else:
        each = _label_each_step(labels, len(driven.frames), len(driven.names))
        steps = runs(each)
        spans, names = np.r_[driven.frames, driven.observed[-1, 1]][steps], each[steps[:, 0]]
    trials = pd.DataFrame({"start": spans[:, 0], "stop": spans[:, 1], "label": names})
    trials = trials[trials.label != ""].sort_values("start", ignore_index=True)
    if trials.empty:
        raise InputError(f"the evoked steps must have 1 to {MAX_LABELS} different labels, not 0")
    starts, stops = _spans(trials).T
    overlaps = starts[1:] < stops[:-1] - 1e-6 * (stops - starts)[:-1] - tolerance(stops[:-1])
    if overlaps.any():
        raise InputError(
            f"the presentation at {starts[1:][overlaps][0]:.12g} overlaps the one before"
        )
    return trials.assign(stop=np.minimum(stops, np.r_[starts[1:], np.inf]))


def _label_each_step(labels: Any, steps: int, units: int) -> np.ndarray:
    each = as_labels(labels)
    if len(each) == units != steps:
        raise InputError(
            f"there are {units:,} labels for {steps:,} steps: the evoked raster seems transposed"
        )
    if pd.isna(each).any():
        raise InputError('a label is missing; give "" for a step without a stimulus')
    return as_labels(each, steps).astype(str)


def _label_column(table: Any) -> np.ndarray:
    if hasattr(table, "durations"):
        return as_labels(table.labels, len(table), "labels of the Neo epoch").astype(str)
    from_pynapple = hasattr(table, "tot_length")
    table = table.metadata if from_pynapple else table.drop(columns=["start", "stop"])
    if "label" not in table.columns and len(table.columns) != 1:
        raise InputError(
            f"name the trials' column of stimuli 'label'; the columns are {list(table.columns)}"
        )
    column = table["label" if "label" in table.columns else table.columns[0]]
    if column.isna().any():
        raise InputError("a trial has no label")
    return column.to_numpy().astype(str)


def _spans(trials: pd.DataFrame) -> np.ndarray:
    return trials[["start", "stop"]].to_numpy(dtype=float)


def _require_apart(rest: np.ndarray | None, trials: pd.DataFrame) -> None:
    """Refuse to compare evoked activity with itself."""
    if rest is None:
        raise InputError(
            "one session was given for both rest and trials, so say when it was at rest: "
            "rest_epochs"
        )
    if len(shared := intersect(rest, _spans(trials))):
        start, stop = shared[0]
        raise InputError(
            f"the time from {start:.12g} to {stop:.12g} lies both in a rest epoch and in a trial"
        )


def _in_steps(data: SpikeData) -> SpikeData:
    """Count time in the frames of a raster, with each spike in the middle of its own."""
    stepped = data.in_steps()
    return replace(stepped, times=stepped.times + 0.5)


def _width(bin_width: Any, data: SpikeData, driven: SpikeData) -> float:
    """Return the bin width in the unit of `data`.

    A plain number is in the unit of the evoked times.
    """
    width = as_width(bin_width, driven.seconds)
    if data.seconds and driven.seconds:
        width *= driven.seconds / data.seconds
    if data.frames is not None and len(data.frames) > 1:
        period = np.median(np.diff(data.frames))
        if width < 0.999 * period:
            raise InputError(f"bins of {width:g} are shorter than the raster's steps of {period:g}")
    return width


def _span(data: SpikeData, width: float) -> np.ndarray:
    """Return one epoch of whole bins, from the first spike to the last."""
    if not len(data.times):
        raise InputError("there are no spontaneous spikes")
    ends = np.array([data.times.min(), data.times.max()])
    first, last = np.floor((ends + rounding_error(ends, width)) / width)
    return np.array([[first, last + 1]]) * width


def _bin(data: SpikeData, epochs: np.ndarray, width: float, name: str) -> Binned:
    epochs = epochs[epochs[:, 0] < epochs[:, 1]]
    known = epochs if data.observed is None else intersect(epochs, data.observed)
    try:
        if not len(known):
            raise UndefinedError("no epoch lies in the recorded time")
        binned = bin_epochs(data, known, width)
    except UndefinedError as error:
        raise UndefinedError(
            f"{name}: {error}; have spikes, epochs and bin width the same unit of time?"
        ) from None
    if missed := len(epochs) - len(np.unique(epoch_of(binned.centres, epochs))):
        warnings.warn(
            f"{name}: {missed} of {len(epochs)} epochs hold no recorded bin", stacklevel=4
        )
    return binned
