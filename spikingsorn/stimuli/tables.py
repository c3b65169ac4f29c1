"""Tables of numbers from .npy files, and from CSV files as spreadsheets save them."""

import csv
import re
import unicodedata
import warnings
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from pathlib import Path

import numpy as np

from spikingsorn.errors import InputError

Row = tuple[int, list[str]]

MAX_CSV_BYTES = 2**30
_BATCH_CELLS = 2**18
_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(["", "na", "n/a", "null", "none", *_ERRORS], np.nan)
_COMMENT = re.compile(rf"\s*(?!{'|'.join(map(re.escape, _ERRORS))})(#|sep=.$)", re.IGNORECASE)
_WORD_OR_DATE = re.compile(r"[^\d]*$|.*\d(:\d\d|[-/.]\d\d?[-/.]\d)")
# "about 0.5", "<3", "7 mV" and "?" may be values. So may "about 5", but beside "unit 6" it is surely a name.
_SPOILT_VALUE = re.compile(r"\W*(\d|$)|.*\d[.,]\d")
_WORDS_AND_NUMBER = re.compile(r".*\b\d")
# 1,234 is a thousand in one country and about one in another.
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def read_table(path: str | Path, encoding: str | None = None) -> np.ndarray:
    """Read a .npy or CSV file as a rows × columns array of finite floats. A one-dimensional array is one column.

    A CSV file may be separated by commas, semicolons, tabs or spaces, and may have decimal commas, a header, a title,
    `#` comments, empty rows and columns, and the unnamed index column of pandas and R. A column of words or dates is
    left out with a warning, and so is a header that could be a row of values, such as "about 0.5". Anything else that
    is not a number is an error that names its line.
    """
    return read_named_table(path, encoding)[1].astype(float, copy=False)


def read_named_table(path: str | Path, encoding: str | None = None) -> tuple[list[str], np.ndarray]:
    """Return the column names ("" where there is none) and the values of `read_table`. A .npy file keeps its type."""
    path = Path(path)
    if path.suffix.lower() == ".npy":
        values = read_array(path)
        if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
            raise InputError(f"{path} must hold finite numbers only")
        return [""] * values.shape[1], values

    rows = read_rows(path, encoding)
    above, first = _split_header(rows)
    if not first:
        raise InputError(f"{path} holds no row of numbers")
    header = above[-1][1] if above else []
    lines, values, texts = _convert(path, chain(first, rows))
    if len(header) == 1 and values.shape[1] == 2 and all(cell.lstrip("-").isdigit() for cell in first[0][1]):
        raise InputError(
            f"{path}, line {lines[0]}: {','.join(first[0][1])!r} could be two numbers or one with a decimal comma; "
            "name both columns, or use a decimal point"
        )

    used = ~np.isnan(values).all(axis=0)
    names = [*header, *[""] * len(used)][: len(used)]
    for column, (line, cell) in texts.items():
        if used[column] or not _WORD_OR_DATE.match(cell):
            raise InputError(f"{path}, line {line}, column {column + 1}: {cell!r} is not a plain number")
        warnings.warn(f"{path}: column {column + 1} holds text, such as {cell!r}, and was left out", stacklevel=2)
    used |= [bool(name) and column not in texts for column, name in enumerate(names)]
    if not used.any():
        raise InputError(f"{path} holds no row of numbers")
    if len(used) == 1 and np.ptp(lines) >= len(lines):
        warnings.warn(f"{path}: empty lines between the values were skipped", stacklevel=2)
    for line, cells in above:
        if _could_be_values(cells, used.sum()):
            warnings.warn(f"{path}, line {line}: {', '.join(cells)!r} was taken for a header, not data", stacklevel=2)
    start = used.argmax()
    if header and not names[start] and used.sum() > 1 and all(np.array(names)[used][1:]) and is_index(values[:, start]):
        used[start] = False
    faults = np.argwhere(~np.isfinite(values) & used)
    if len(faults):
        raise InputError(f"{path}, line {lines[faults[0, 0]]}, column {faults[0, 1] + 1}: a finite number is missing")
    return [name for name, keep in zip(names, used, strict=True) if keep], values[:, used]


def read_array(path: Path) -> np.ndarray:
    """Read a .npy file as rows × columns. Pickled objects are refused."""
    try:
        values = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise InputError(f"{path} is not a plain NumPy array: {error}") from error
    if values.ndim not in (1, 2) or not values.size:
        raise InputError(f"{path} must hold rows × columns, but its shape is {values.shape}")
    return np.array(values).reshape(len(values), -1)


def read_rows(path: Path, encoding: str | None = None, spaces: bool = True) -> Iterator[Row]:
    """Yield the line number and cells of each row that is not empty or a comment. Spaces separate cells if `spaces`."""
    if path.stat().st_size > MAX_CSV_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_CSV_BYTES >> 30} GB for CSV; save it as .npy")
    try:
        lines = path.read_text(encoding=encoding or "utf-8").removeprefix("\ufeff").split("\n")
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{path} is not {encoding or 'UTF-8'} text: save it as CSV, or name its --encoding") from error
    lines = ["" if _COMMENT.match(line) else line for line in lines]
    # The last rows are data, whereas a title or a header may hold any punctuation.
    last = [re.sub(r'"[^"]*"', "0", line).strip(" ") for line in islice(filter(str.strip, reversed(lines)), 3)]
    marks = "\x1f;\t|," + " " * spaces  # the first occurs in no text, and stands for a single column
    separator = max(marks, key=lambda mark: 2 * sum(mark in line for line in last) > len(last))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from error


def parse_number(cell: str) -> float | None:
    """Return the number in a cell, which may have a decimal comma; NaN if it is blank, and None if it is text."""
    text = unicodedata.normalize("NFKC", cell).strip().lower().replace("−", "-")
    try:
        return _WORDS[text] if text in _WORDS else float(text.replace(",", "."))
    except ValueError:
        return None


def is_index(values: np.ndarray | list) -> bool:
    """Whether the values count up from 0 or 1, as the row numbers of pandas and R do."""
    return values[0] in (0, 1) and all(after == before + 1 for before, after in pairwise(values))


def _could_be_values(cells: list[str], columns: int) -> bool:
    texts = [cell for cell in cells if cell and parse_number(cell) is None]
    if columns == len(texts) == 1 and _WORDS_AND_NUMBER.match(texts[0]):
        return True
    return len(texts) >= columns and all(map(_SPOILT_VALUE.match, texts))


def _split_header(rows: Iterator[Row]) -> tuple[list[Row], list[Row]]:
    """Consume the rows above the data, and return them and the first row of data."""
    above: list[Row] = []
    for line, cells in rows:
        cells = [cell.strip() for cell in cells]
        numbers = [parse_number(cell) for cell in cells]
        only_text = all(number is None or not cell for cell, number in zip(cells, numbers, strict=True))
        misspelt_number = re.fullmatch(r"[-+(]?\d[\d\s.,']*[-%)]?", cells[0])
        numbered_columns = len(cells) > 2 and (numbers[0] is None or not cells[0]) and is_index(numbers[1:])
        if (only_text and not misspelt_number) or (numbered_columns and (cells[0] or numbers[1] == 0)):
            above.append((line, cells))
        else:
            return above, [(line, cells)]
    return above, []


def _convert(path: Path, rows: Iterator[Row]) -> tuple[np.ndarray, np.ndarray, dict[int, tuple[int, str]]]:
    """Return the rows' line numbers, their values (NaN if not a number), and each column's first text and its line."""
    lines, batches, size = [], [], 1
    texts: dict[int, tuple[int, str]] = {}
    commas: dict[bool, tuple[int, str]] = {}  # an example of a cell with a comma, by whether it could mark thousands
    while batch := list(islice(rows, size)):
        lines.append([line for line, _ in batch])
        width = max(len(cells) for _, cells in batch)
        size = max(_BATCH_CELLS // width, 1)
        try:
            batches.append(np.array([cells for _, cells in batch], dtype=float))
        except ValueError:
            values = np.full((len(batch), width), np.nan)
            for row, (line, cells) in zip(values, batch, strict=True):
                numbers = [parse_number(cell) for cell in cells]
                row[: len(cells)] = numbers
                for column, (cell, number) in enumerate(zip(cells, numbers, strict=True)):
                    if number is None:
                        texts.setdefault(column, (line, cell))
                    elif "," in cell:
                        commas.setdefault(bool(_THOUSANDS.fullmatch(cell.strip())), (line, cell))
            batches.append(values)
    if list(commas) == [True]:
        line, cell = commas[True]
        raise InputError(f"{path}, line {line}: {cell!r} could be thousands or decimals; use a decimal point only")
    width = max(values.shape[1] for values in batches)
    padded = [np.pad(values, ((0, 0), (0, width - values.shape[1])), constant_values=np.nan) for values in batches]
    return np.concatenate(lines), np.concatenate(padded), texts
