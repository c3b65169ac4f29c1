"""Tables with a row per step and a column per channel or unit."""

import re
import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from spikingsorn.errors import InputError
from spikingsorn.io.cells import parse_numbers, read_numbers
from spikingsorn.io.names import seconds_in, with_role
from spikingsorn.io.table import Table

_DATES = [
    r".*\d(:\d\d|[-/.]\d\d?[-/.]\d)",  # 10:30, 2024-01-31
    r"\s*\d{4}[-/]?(\d\d|[QW]\d\d?)\s*$",  # 2024-01, 2024Q1
    r"[A-Za-z]{3,9}[- ]\d{2,4}$",  # Jan-24
]
_WORD_OR_DATE = re.compile("|".join([r"[^\d]*$", *_DATES]))
_SUMMARY = re.compile(r"\s*((grand )?totals?|sum|mean|average)\W*", re.IGNORECASE)


@dataclass(frozen=True)
class Series:
    """Values of steps × channels.

    Where they are known, the channels' names, each step's time and the seconds in its unit come
    with them.
    """

    values: np.ndarray
    names: list[str] | None = None
    times: np.ndarray | None = None
    seconds: float | None = None


def read_table(path: str | Path, encoding: str | None = None) -> np.ndarray:
    """Read a .npy or CSV file as a rows × columns array of finite floats.

    A one-dimensional array is one column. A CSV file may be separated by commas, semicolons, tabs
    or spaces, and may have decimal commas, a header, a title, `#` comments, empty rows and columns,
    and the unnamed index column of pandas and R. A column of words or dates, or one named as a
    time, is left out with a warning, and so is a header that could be a row of values, such as
    "about 0.5". Anything else that is not a number is an error that names its line.
    """
    path = Path(path)
    if path.suffix.lower() == ".npy":
        return read_numbers(path).astype(float, copy=False)
    table = Table.read(path, encoding)
    series = series_of(table)
    if series.times is not None:
        warnings.warn(f"{path}: the column of times is no channel, and was left out", stacklevel=2)
    return series.values


def series_of(table: Table, time_column: str | None = None) -> Series:
    """Separate a table's channels from its times, dates and remarks."""
    table = _below_numbered_header(table)
    chosen = None if time_column is None else table.find("time", time_column)
    clocks = with_role("clock", table.names) if chosen is None else [chosen]
    channels, times, seconds = [], None, None
    for place, name in enumerate(table.names):
        cells = table.cells.iloc[:, place].to_numpy()
        values, is_text = parse_numbers(cells)
        # A unit may well be called "t", but then its column does not rise.
        is_clock = place in clocks or (name == "t" and time_column is None and rises(values))
        only_text = is_text.any() and np.isnan(values).all()
        if only_text and (is_clock or _WORD_OR_DATE.match(cells[is_text][0])):
            if _SUMMARY.fullmatch(cells[-1]) and cells[-1] not in cells[:-1]:
                fault = f"the row {cells[-1]!r} is no step; remove it"
                raise table.error(len(cells) - 1, place, fault)
            example, column = cells[is_text][0], table.cells.columns[place]
            warnings.warn(
                f"{table.source}: column {column} holds text, such as {example!r}, "
                "and was left out",
                stacklevel=2,
            )
        elif is_clock:
            times, seconds = table.numbers([place])[:, 0], seconds_in(name)
        else:
            channels.append(place)
    if not channels:
        raise InputError(f"{table.source} holds no row of numbers besides times and text")
    if len(table.names) == 1 and np.ptp(table.cells.index) >= len(table.cells):
        warnings.warn(f"{table.source}: empty lines between the values were skipped", stacklevel=2)
    names = [table.names[place] for place in channels]
    return Series(table.numbers(channels), names if all(names) else None, times, seconds)


def rises(values: np.ndarray) -> bool:
    """Whether there are at least four values, and each exceeds the one before."""
    return len(values) > 3 and bool((values[1:] > values[:-1]).all())


def _below_numbered_header(table: Table) -> Table:
    """Drop the header 0,1,2 that pandas writes above unnamed columns.

    It stays if the values could count like that too.
    """
    first = [cell.strip() for cell in table.cells.iloc[0]]
    counts_up = first == [str(place) for place in range(len(first))]
    if any(table.names) or len(table.cells) < 2 or not counts_up:
        return table
    below = table.cells.iloc[1:].to_numpy()
    # pandas would have written the values 0, 1, 2 in a column of fractions as 0.0, 1.0, 2.0.
    fractions = all("." in cell or "," in cell or "e" in cell for cell in below[:100].ravel())
    if not fractions and not (len(first) > 2 and parse_numbers(below)[0].max() <= 1):
        return table
    line = table.cells.index[0]
    warnings.warn(
        f"{table.source}, line {line}: the columns' numbers were taken for a header, not data",
        stacklevel=2,
    )
    return replace(table, cells=table.cells.iloc[1:])
