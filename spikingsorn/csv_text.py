"""CSV files in which text stays text.

A spreadsheet evaluates a cell that starts with =, +, - or @, even in quotes. Such text gets an
apostrophe in front, and so does text that already looks escaped, so that reading can undo it
exactly.
"""

import csv
import numbers
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table without its index."""
    _with_text(table, _escaped).to_csv(path, index=False, quoting=csv.QUOTE_NONNUMERIC)


def read_csv(path: Path, text_columns: Iterable[str]) -> pd.DataFrame:
    """Read what `write_csv` wrote. The `text_columns` stay text even if they look like numbers."""
    types = {_escaped(name): str for name in text_columns}
    table = pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""])
    return _with_text(table, _unescaped)


def _with_text(table: pd.DataFrame, change: Callable[[Any], Any]) -> pd.DataFrame:
    table = table.rename(columns=change)
    for place, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            cells = table.iloc[:, place]
            changed = [change(cell) for cell in cells]
            kind = dtype if isinstance(dtype, pd.StringDtype) else object
            table.isetitem(place, pd.Series(changed, cells.index, kind))
    return table


def _escaped(cell: Any) -> Any:
    is_number = isinstance(cell, numbers.Number | np.number)
    return f"'{cell}" if not is_number and _FORMULA.match(str(cell)) else cell


def _unescaped(cell: Any) -> Any:
    return cell.removeprefix("'") if isinstance(cell, str) and _FORMULA.match(cell) else cell
