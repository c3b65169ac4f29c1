"""A file as a grid of text or of numbers.

CleverCSV finds the separator, and pandas does the parsing.
"""

import io
import re
from pathlib import Path

import clevercsv
import numpy as np
import pandas as pd

from spikingsorn.errors import InputError, require_memory

MAX_CSV_BYTES = 2**30
_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
_MISSING = ("", "na", "n/a", "null", "none", *_ERRORS)
_WORDS = {"true": "1", "false": "0"} | dict.fromkeys(_MISSING, "nan")
# It occurs in no text, so it leaves each line as one column.
_NO_SEPARATOR = "\x1f"
_NOT_DATA = re.compile(rf"(?im)^[ \t]*(?!{'|'.join(map(re.escape, _ERRORS))})(#.*|sep=.|```\w*|)$")
_NUMBER = re.compile(r'\s*"?[-+−]?\d+(,\d+)?([eE][-+]?\d+)?"?\s*')


def read_cells(path: Path, encoding: str | None, separators: str = ",;\t| ") -> pd.DataFrame:
    """Return a text file's cells, without comments and empty rows or columns.

    Rows and columns count from 1.
    """
    size = path.stat().st_size
    if size > MAX_CSV_BYTES:
        raise InputError(
            f"{path} is larger than the limit of {MAX_CSV_BYTES >> 30} GB for CSV; save it as .npy"
        )
    require_memory(20 * size, f"the table in {path}", "Save it as .npy.")
    not_text = f"{path} is not {encoding or 'UTF-8'} text: save it as CSV, or name its --encoding"
    try:
        text = path.read_text(encoding=encoding or "utf-8").removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(not_text) from error
    text = _NOT_DATA.sub("", text)
    if "\0" in text:
        raise InputError(f"{not_text} (it holds a zero byte)")
    lines = list(filter(None, text.split("\n")))
    if not lines:
        return pd.DataFrame()

    separator = _find_separator(lines, separators)
    try:
        cells = pd.read_csv(
            io.StringIO(text),
            sep=r"\s+" if separator == " " else separator,
            names=range(1, 2 + max(line.count(separator) for line in lines)),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise InputError(
            f"{path} is not a well-formed table; is a quote left open? {error}"
        ) from error
    cells.index += 1
    filled = cells.to_numpy() != ""
    return cells.loc[filled.any(axis=1), filled.any(axis=0)]


def _find_separator(lines: list[str], separators: str) -> str:
    # The last rows are data, whereas a title or a header may hold any punctuation.
    rows = [line[:2_000] for line in lines[len(lines) // 2 :][-20:]]
    if "," in rows[-1]:
        # A few rows do not tell CleverCSV a decimal comma from a separator. But if another mark
        # cuts them into numbers, the commas cannot be separators too.
        for mark in separators.replace(",", ""):
            cut = [row.split(None if mark == " " else mark) for row in rows]
            if all(len(cells) > 1 and all(map(_NUMBER.fullmatch, cells)) for cells in cut):
                return mark
    dialect = clevercsv.Detector().detect("\n".join(rows), delimiters=list(separators))
    return (dialect and dialect.delimiter) or _NO_SEPARATOR


def parse_numbers(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the number in each cell, and which cells hold text.

    A number may have a decimal comma. Text and empty cells both give NaN.
    """
    try:
        return cells.astype(float), np.zeros(cells.shape, dtype=bool)
    except ValueError:
        codes, distinct = pd.factorize(cells.ravel())
    spelt = pd.Series(distinct, dtype=object).str.normalize("NFKC").str.strip().str.lower()
    spelt = spelt.replace(_WORDS).str.replace(",", ".").str.replace("−", "-")
    is_text = (pd.to_numeric(spelt, errors="coerce").isna() & (spelt != "nan")).to_numpy()
    # Converted again, because to_numeric loses the last digit.
    numbers = np.where(is_text, "nan", spelt.to_numpy(dtype=object)).astype(float)
    return numbers[codes].reshape(cells.shape), is_text[codes].reshape(cells.shape)


def read_array(path: Path) -> np.ndarray:
    """Read a .npy file as rows × columns. Pickled objects are refused."""
    try:
        values = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise InputError(f"{path} is not a plain NumPy array: {error}") from error
    if values.ndim not in (1, 2) or not values.size:
        raise InputError(f"{path} must hold rows × columns, but its shape is {values.shape}")
    return np.array(values).reshape(len(values), -1)


def read_numbers(path: Path) -> np.ndarray:
    """Return `read_array` of a file that must hold finite numbers."""
    values = read_array(path)
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise InputError(f"{path} must hold finite numbers only")
    return values
