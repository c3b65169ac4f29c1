"""Finished points on disk, each filed under a digest of its sweep and one of its parameters.

The digest of a model's or an experiment's sweep covers all that its results depend on. That of a
function's cannot, so a function's points are kept only from one start of the sweep to its end,
through any number of resumptions.
"""

import json
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from spikingsorn.errors import InputError
from spikingsorn.locks import BusyError, locked
from spikingsorn.sweep.identity import digest, software
from spikingsorn.sweep.targets import FunctionTarget, Target


@dataclass(frozen=True)
class Measurement:
    """What one point gave: its `rows` of measures, or its `failure`."""

    rows: list[dict[str, Any]]
    failure: str = ""
    traceback: str = ""


@dataclass(frozen=True)
class Store:
    """The JSON files in `folder`, one per finished point, of the sweep with this `key`."""

    folder: Path
    key: str

    def load(self, point: dict[str, Any]) -> Measurement | None:
        """Return the measurement of `point`, or None if it is absent or damaged."""
        try:
            return Measurement(**json.loads(self._path(point).read_bytes()))
        except FileNotFoundError, ValueError, TypeError:
            return None

    def save(self, point: dict[str, Any], measurement: Measurement) -> None:
        """Write the measurement of `point`, whole or not at all."""
        draft = self.folder / f"{uuid.uuid4().hex}.part"
        draft.write_text(json.dumps(asdict(measurement)), encoding="utf-8")
        draft.replace(self._path(point))

    def _path(self, point: dict[str, Any]) -> Path:
        return self.folder / f"{self.key}-{digest(sorted(point.items()))[:24]}.json"


@contextmanager
def opened(
    folder: Path, target: Target, constants: dict[str, Any], resume: bool
) -> Iterator[Store]:
    """Yield the store of a sweep, holding only points that the sweep may use."""
    key = digest((target.identity(), sorted(constants.items()), software()))[:24]
    folder.mkdir(parents=True, exist_ok=True)
    marker = folder / f"{key}.sweep"
    if resume and not marker.exists() and any(folder.glob("*.json")):
        raise InputError(
            f"{folder} holds the points of another sweep: "
            "the target, a fixed parameter, an input or the software has changed. "
            "Leave out --resume (resume=True) to start afresh"
        )
    marker.touch()
    with ExitStack() as stack:
        if isinstance(target, FunctionTarget):
            try:
                stack.enter_context(locked(marker))
            except BusyError as busy:
                raise InputError(
                    f"another process is running this sweep into {folder.parent}{busy}"
                ) from None
            # Left in place, old points would be mixed with the new ones if this sweep were resumed.
            if not resume:
                _set_aside(list(folder.glob(f"{key}-*.json")))
        yield Store(folder, key)


def _set_aside(points: list[Path]) -> None:
    """Move points to a folder of their own, so that forgetting to resume loses no work."""
    if points:
        folder = points[0].with_name(f"earlier-{datetime.now():%Y%m%d-%H%M%S-%f}")
        folder.mkdir()
        for point in points:
            point.rename(folder / point.name)
