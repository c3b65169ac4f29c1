"""What every reader of a recording takes and gives."""

from dataclasses import dataclass, field, fields
from pathlib import Path

from spikingsorn.analysis.spike_data import SpikeData
from spikingsorn.errors import InputError
from spikingsorn.io.table import Table


@dataclass(frozen=True)
class Choices:
    """How to read a recording; `read_session` describes each."""

    raster: bool = False
    encoding: str | None = None
    time_column: str | None = None
    unit_column: str | None = None
    population: str | None = None
    variable: str | None = None
    threshold: float | str | None = None
    transpose: bool = False

    def allow(self, path: Path, kind: str, *used: str) -> None:
        """Refuse any choice but those `used`: it would have no effect on this `kind` of file."""
        for choice in fields(self):
            given = getattr(self, choice.name) is not choice.default
            if given and choice.name not in ("raster", "encoding", *used):
                raise InputError(
                    f"--{choice.name.replace('_', '-')} does not apply to {path}, which is {kind}"
                )


@dataclass(frozen=True)
class Source:
    """A file's activity, and the tables of trials and epochs that it holds, by name."""

    data: SpikeData
    tables: dict[str, Table] = field(default_factory=dict)
