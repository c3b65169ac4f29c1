"""A table whose columns are found by their names."""

import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from spikingsorn.errors import InputError, unknown
from spikingsorn.io.cells import parse_numbers, read_array, read_cells
from spikingsorn.io.names import count_known, with_role

_TOP_ROWS = 50
_MISSPELT_NUMBER = re.compile(r"[-+(]?\d[\d\s.,']*[-%)]?")
# "about 0.5", "<3", "7 mV" and "?" may be values. So may "about 5", but beside "unit 6" it is
# surely a name.
_SPOILT_VALUE = re.compile(r"\W*(\d|$)|.*\d[.,]\d")
_WORDS_AND_NUMBER = re.compile(r".*\b\d")


@dataclass(frozen=True)
class Table:
    """Cells of text, indexed by their line and column in `source`.

    Each column has a name, which is "" if the source gives none.
    """

    source: str
    cells: pd.DataFrame
    names: list[str]

    @classmethod
    def read(cls, path: Path, encoding: str | None) -> Self:
        """Read a CSV or .npy file.

        Titles above the header, and the row names of pandas and R, are left out.
        """
        if path.suffix.lower() == ".npy":
            return cls.of(str(path), pd.DataFrame(read_array(path)))
        cells = read_cells(path, encoding)
        above, body = _split_header(cells)
        if body.empty:
            raise InputError(f"{path} holds no row of numbers")
        filled = (body.to_numpy() != "").any(axis=0)
        names = _best_header(above, filled)
        _mention_doubtful_headers(path, above, filled.sum())
        used = filled | (np.array(names) != "")
        body, names = body.loc[:, used], np.array(names)[used].tolist()

        first = body.iloc[:, 0].tolist()
        if len(names) > 1 and all(names[:-1]) and not names[-1]:
            if len(names) == 2 and all(cell.lstrip("-").isdigit() for cell in body.iloc[0]):
                raise InputError(
                    f"{path}, line {body.index[0]}: {','.join(body.iloc[0])!r} could be two "
                    "numbers or one with a decimal comma; name both columns, or use a decimal "
                    "point"
                )
            if len(first) > 2 and first == [str(row + 1) for row in range(len(first))]:
                names = ["", *names[:-1]]  # R's write.table has no heading above its row names
        if len(names) > 1 and all(names[1:]) and (not names[0] or names[0].startswith("Unnamed: ")):
            body, names = body.iloc[:, 1:], names[1:]
        return cls(str(path), body, names)

    @classmethod
    def of(cls, source: str, frame: pd.DataFrame) -> Self:
        """Take a table that was not stored as text."""
        columns = {
            place + 1: column.to_numpy().astype(str)
            for place, (_, column) in enumerate(frame.items())
        }
        cells = pd.DataFrame(columns, index=range(1, len(frame) + 1), dtype=object)
        return cls(source, cells, [name if isinstance(name, str) else "" for name in frame.columns])

    def find(self, role: str, chosen: str | None = None, option: str = "") -> int | None:
        """Return the place of the column named `chosen`, or else of any whose name fits `role`."""
        if chosen is None:
            places = with_role(role, self.names)
        else:
            wanted = chosen.casefold()
            places = [place for place, name in enumerate(self.names) if name.casefold() == wanted]
            if not places:
                raise unknown("column", chosen, filter(None, self.names), self.source)
        if len(places) > 1:
            raise self.ambiguous(role, places, option)
        return places[0] if places else None

    def ambiguous(self, role: str, places: list[int], option: str) -> InputError:
        """Return the error for several columns that could play one role."""
        listed = ", ".join(
            repr(self.names[place] or f"column {self.cells.columns[place]}") for place in places
        )
        can_choose = option and all(self.names)
        remedy = f"choose one with {option}" if can_choose else "rename or remove the others"
        return InputError(f"{self.source}: the {role} could be in any of {listed}; {remedy}")

    def numbers(self, places: list[int]) -> np.ndarray:
        """Return rows × `places` as finite floats, or name the first cell that is none."""
        cells = self.cells.iloc[:, places].to_numpy()
        values, is_text = parse_numbers(cells)
        for wrong, fault in (
            (is_text, "{!r} is not a plain number"),
            (~np.isfinite(values), "a finite number is missing"),
        ):
            if wrong.any():
                row, column = np.argwhere(wrong)[0]
                raise self.error(row, places[column], fault.format(cells[row, column]))
        if any("," in "".join(column) for column in cells.T):
            self._require_clear_marks(cells, places)
        return values

    def text(self, place: int, what: str) -> np.ndarray:
        """Return a column without surrounding spaces and with composed accents.

        No cell may be empty.
        """
        codes, distinct = pd.factorize(self.cells.iloc[:, place].to_numpy())
        spellings = pd.Series(distinct, dtype=object).str.strip().str.normalize("NFC")
        cleaned = spellings.to_numpy(dtype=object)[codes]
        if (cleaned == "").any():
            raise self.error(int(np.argmax(cleaned == "")), place, f"the {what} is missing")
        return cleaned

    def error(self, row: int, place: int, fault: str) -> InputError:
        """Return an error that names a cell's line and column."""
        line, column = self.cells.index[row], self.cells.columns[place]
        return InputError(f"{self.source}, line {line}, column {column}: {fault}")

    def _require_clear_marks(self, cells: np.ndarray, places: list[int]) -> None:
        """Refuse 1,234 unless another cell shows that commas are decimal, and then refuse 1.234."""
        distinct = pd.Series(pd.unique(cells.ravel()), dtype=object)
        grouped = distinct.str.fullmatch(r"\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*")
        commas = distinct.str.contains(",")
        doubtful = distinct[grouped & (commas if grouped[commas].all() else ~commas)]
        if len(doubtful):
            row, column = np.argwhere(cells == doubtful.iloc[0])[0]
            fault = f"{doubtful.iloc[0]!r} could be thousands or decimals; use a decimal point only"
            raise self.error(row, places[column], fault)


def _split_header(cells: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the rows above the data, and the data."""
    top = cells.iloc[:_TOP_ROWS].map(str.strip)
    rows = top.to_numpy(dtype=object)
    numbers, is_text = parse_numbers(rows)
    first, only_notes = None, True
    for place, row in enumerate(rows):
        filled = row != ""
        opening = filled.argmax()
        opens_with_text = is_text[place, opening] and not _MISSPELT_NUMBER.fullmatch(row[opening])
        all_text = opens_with_text and is_text[place, filled].all()
        if first is None:
            numbered = _numbers_are_names(row, numbers[place : place + 2], bool(opens_with_text))
            first = None if all_text or numbered else place
        elif only_notes and all_text and filled.sum() > 1:
            # Details of the export, such as "Rows,39", were taken for data, but here is the header.
            after_blank = top.index[place] > top.index[place - 1] + 1
            first = None if after_blank or count_known(list(row)) > 1 else first
        only_notes &= bool(opens_with_text)
    first = len(rows) if first is None else first
    return top.iloc[:first], cells.iloc[first:]


def _numbers_are_names(row: np.ndarray, numbers: np.ndarray, opens_with_text: bool) -> bool:
    """Whether a row such as "time,17,23" or ",0,1" is a header.

    `numbers` are its own and the next row's.
    """
    corner, own = row[0], numbers[0, 1:]
    if (corner and not opens_with_text) or not np.isfinite(numbers[1:, 0]).any():
        return False
    starts = (0, 1) if corner else (0,)
    counts_up = len(own) > 1 and own[0] in starts and (np.diff(own) == 1).all()
    return bool(counts_up or with_role("clock", [corner]))


def _best_header(above: pd.DataFrame, filled: np.ndarray) -> list[str]:
    """Choose the names of the `filled` columns.

    The rows above them may be a title, names of groups, the names themselves and their units.
    """
    if above.empty:
        return [""] * above.shape[1]
    last_block = above.index - np.arange(len(above)) == above.index[-1] - len(above) + 1
    rows = above[last_block].to_numpy(dtype=object)
    complete = [row for row in rows if all(row[filled][1:])] or [rows[-1]]

    def merit(row: np.ndarray) -> tuple[int, bool, bool]:
        return count_known(list(row)), not any(row[~filled]), len(set(row[filled])) == filled.sum()

    return list(max(complete, key=merit))


def _mention_doubtful_headers(path: Path, above: pd.DataFrame, columns: int) -> None:
    for line, row in zip(above.index, above.to_numpy(dtype=object), strict=True):
        _, is_text = parse_numbers(row)
        texts = row[is_text]
        alone = columns == len(texts) == 1 and _WORDS_AND_NUMBER.match(texts[0])
        if alone or (len(texts) >= columns and all(map(_SPOILT_VALUE.match, texts))):
            warnings.warn(
                f"{path}, line {line}: {', '.join(texts)!r} was taken for a header, not data",
                stacklevel=2,
            )
