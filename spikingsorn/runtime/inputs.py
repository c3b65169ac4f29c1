"""What a command shows a model: the user's files, or the model's default.

`run`, `export` and `sweep` share it.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spikingsorn import stimuli
from spikingsorn.errors import InputError, unknown
from spikingsorn.model import Model
from spikingsorn.stimuli import Stimulus

_TABLES = (".npy", ".csv", ".tsv")
_SYMBOLS = ("characters", "words", "lines")


def default_stimulus(model: Model, steps: int | None = None) -> Stimulus:
    """Return the model's random words, or else steps without input.

    The words are seeded by the network that runs them.
    """
    words, length = model.stimulus.words, model.default_steps if steps is None else steps
    return stimuli.words(words, length) if words else stimuli.signals(length)


@dataclass(frozen=True)
class InputFiles:
    """Some files, to be shown one after the other, and how to read them.

    Attributes:
        symbols: What one step shows of a text: "characters", "words" or "lines". Given this, a
            table is a text too.
        direct: Whether a time series has a column for each unit, rather than for each pool.
        hold: For how many steps, or how long, each symbol or row is to be shown.
    """

    paths: tuple[Path, ...] = ()
    encoding: str | None = None
    symbols: str | None = None
    direct: bool = False
    hold: int | str = 1

    def __post_init__(self) -> None:
        for path in self.paths:
            if not path.exists():
                raise InputError(f"there is no file {path}")
        if self.symbols is not None and self.symbols not in _SYMBOLS:
            raise unknown("kind of symbols", self.symbols, _SYMBOLS)
        if self.direct and not self._is_series():
            raise InputError("--direct needs a time series as --input: a .npy or .csv file")
        if not self.paths and (self.symbols or self.encoding):
            option = "--symbols" if self.symbols else "--encoding"
            raise InputError(f"{option} needs an --input to apply to")

    def read(self) -> Stimulus | None:
        """Return the files as a stimulus with a step for each symbol or row, if there are any."""
        if not self.paths:
            return None
        return self._series() if self._is_series() else self._text()

    def _is_series(self) -> bool:
        tables = [path.suffix.lower() in _TABLES and not self.symbols for path in self.paths]
        if any(tables) and not all(tables):
            raise InputError("the input must be all texts or all time series")
        return any(tables)

    def _series(self) -> Stimulus:
        first, *others = tables = [stimuli.read_table(path, self.encoding) for path in self.paths]
        for path, table in zip(self.paths[1:], others, strict=True):
            if table.shape[1] != first.shape[1]:
                raise InputError(
                    f"{path} has {table.shape[1]} columns, but {self.paths[0]} has {first.shape[1]}"
                )
        values = np.concatenate(tables) if others else first
        return stimuli.drive(values) if self.direct else stimuli.series(values)

    def _text(self) -> Stimulus:
        content = "\n".join(stimuli.read_text(path, self.encoding) for path in self.paths)
        if self.symbols in (None, "characters"):
            return stimuli.text(content)
        if self.symbols == "words":
            items = content.split()
        else:
            items = [line.strip() for line in content.split("\n")]
        if not any(items):
            raise InputError(f"{self.paths[0]} holds no {self.symbols}")
        return stimuli.tokens(filter(None, items))
