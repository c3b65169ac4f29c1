"""When the stimuli were shown, and when there was rest."""

import re
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd

from spikingsorn.analysis.epochs import runs
from spikingsorn.analysis.spike_data import SpikeData
from spikingsorn.errors import InputError
from spikingsorn.io.cells import read_array, read_cells
from spikingsorn.io.names import seconds_in, with_role
from spikingsorn.io.table import Table

NO_STIMULUS = "-"
_LAYOUTS = "needs three columns (start, stop, label) or, for rasters, one label per step"


def read_trials(
    path: Path, data: SpikeData, label_column: str | None, encoding: str | None
) -> pd.DataFrame:
    """Read rows of start, stop and label or, for activity in steps, one label per step."""
    if path.suffix.lower() == ".npy":
        cells = pd.DataFrame(read_array(path).astype(str))
    else:
        cells = read_cells(path, encoding, ",;\t|")  # a label may hold spaces
    if cells.empty:
        raise InputError(f"{path} holds no labels")
    if cells.shape[1] == 2 and not cells.iloc[0, 0]:
        cells = cells.iloc[1:, 1:]  # below the header, and beside the row numbers of pandas or R
    steps = None if data.frames is None else len(data.frames)
    names = [cell.strip() for cell in cells.iloc[0]]
    if len(names) > 1 and len(cells) - 1 == steps and _heads_steps(names, label_column):
        table = Table(str(path), cells.iloc[1:], names)
        label = _label_place(table, with_role("clock", names), label_column)
        return _of_steps(path, table.text(label, "label"), data)
    if len(names) > 1 or re.match(r"\s*(\d\S*\s+){2}\S", cells.iloc[-1, 0]):
        return trials_of(Table.read(path, encoding), data.seconds, label_column)

    labels, header = Table(str(path), cells, [""]).text(0, "label"), ""
    if len(labels) - 1 == steps and (labels[0] not in labels[1:] or labels[0] == "0"):
        header, labels = labels[0], labels[1:]
    if label_column is not None:
        Table(str(path), cells, [header]).find("label", label_column)
    return _of_steps(path, labels, data)


def _heads_steps(names: list[str], label_column: str | None) -> bool:
    """Whether a header is that of one label per step: it has a label, but no start."""
    labelled = label_column is not None or with_role("label", names) or len(names) == 2
    return bool(labelled) and not with_role("start", names)


def _of_steps(path: Path, labels: np.ndarray, data: SpikeData) -> pd.DataFrame:
    if data.frames is None or data.observed is None:
        raise InputError(f"{path} {_LAYOUTS}")
    if len(labels) != len(data.frames):
        turned = len(labels) - len(data.names) in (0, 1)
        remedy = "the raster seems transposed: see --transpose"
        if not turned:
            remedy = f"write at most one header, and {NO_STIMULUS} for a step without a stimulus"
        raise InputError(
            f"{path} has {len(labels):,} labels for {len(data.frames):,} evoked steps; {remedy}"
        )
    spans = runs(labels)
    return _trials(str(path), np.r_[data.frames, data.observed[-1, 1]][spans], labels[spans[:, 0]])


def trials_of(table: Table, seconds: float | None, label_column: str | None) -> pd.DataFrame:
    """Return start, stop and label from a table."""
    if len(table.names) < 3:
        raise InputError(f"{table.source} {_LAYOUTS}")
    spans, used = _spans(table, seconds, 3)
    label = _label_place(table, used + with_role("duration", table.names), label_column)
    return _trials(table.source, spans, table.text(label, "label"))


def _label_place(table: Table, used: list[int], label_column: str | None) -> int:
    """Return the column that is named as the label.

    Without one, it is the only column that is neither `used` nor a count of rows.
    """
    if (label := table.find("label", label_column, "--label-column")) is not None:
        return label
    others = [place for place in range(len(table.names)) if place not in used]
    others = [place for place in others if place not in with_role("row", table.names)] or others
    if not others:
        raise InputError(f"{table.source} has no column of labels")
    if len(others) > 1:
        raise table.ambiguous("label", others, "--label-column")
    return others[0]


def epochs_of(table: Table, seconds: float | None) -> np.ndarray:
    """Return rows of start and stop from a table."""
    spans, _ = _spans(table, seconds, 2)
    return spans


def _spans(table: Table, seconds: float | None, columns: int) -> tuple[np.ndarray, list[int]]:
    """Return start and stop in the unit of the spikes, and the places of their columns."""
    start, stop = table.find("start"), table.find("stop")
    duration = table.find("duration") if stop is None else None
    end = stop if duration is None else duration
    if start is None or end is None:
        # Without names, the first two of exactly as many columns as are needed.
        if len(table.names) != columns or start not in (None, 0) or end not in (None, 1):
            raise InputError(
                f"{table.source} needs a column named start, and one named stop or duration"
            )
        start, end = 0, 1
    spans = table.numbers([start, end])
    units = [seconds_in(table.names[place]) for place in (start, end)]
    if any(units):
        own = np.array([unit or max(filter(None, units)) for unit in units])
        spans *= own / (seconds or own[0])
    if duration is not None:
        spans[:, 1] += spans[:, 0]
    wrong = spans[:, 0] >= spans[:, 1]
    if wrong.any():
        raise table.error(int(wrong.argmax()), end, "the stop is not later than the start")
    return spans, [start, end]


def _trials(source: str, spans: np.ndarray, labels: np.ndarray) -> pd.DataFrame:
    spellings: dict[str, str] = {}
    for label in pd.unique(labels):
        # "a" and "A" may be two letters of a text, but "Mint" beside "mint." is a slip that would
        # split a stimulus.
        plain = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        if len(plain) > 2 and spellings.setdefault(plain, label) != label:
            raise InputError(
                f"{source}: the labels {spellings[plain]!r} and {label!r} differ only in spelling; "
                "write them alike, or clearly apart"
            )
    starts, stops = spans.T
    labels = np.where(labels == NO_STIMULUS, "", labels)
    return pd.DataFrame({"start": starts, "stop": stops, "label": labels})
