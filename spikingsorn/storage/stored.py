"""Reading a run from its HDF5 file and its journal."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from spikingsorn.errors import InputError
from spikingsorn.storage import hdf5
from spikingsorn.storage.journal import Journal, summarize
from spikingsorn.storage.lazy import Stacked
from spikingsorn.storage.state import State

EXPORTED_FILE, EXPORTED_JOURNAL = "data/start.h5", "results"


class JournalError(InputError):
    """A file's journal is missing or damaged."""


def journal_folder(path: Path) -> Path:
    """Return where the journal of a run's file lies."""
    return path.resolve().with_name(f"{path.resolve().name}.journal")


@contextmanager
def damage_reported(path: Path) -> Iterator[None]:
    """Turn the errors of reading a broken file into one that names it."""
    try:
        yield
    except (KeyError, ValueError, TypeError, IndexError, OSError, RuntimeError) as error:
        raise InputError(f"{path} is damaged: {error}") from None


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


class StoredRun:
    """A run's file, or an exported program's folder, as of its last checkpoint.

    Attributes:
        location: The path, in a form that holds when the working folder changes.
        version: The file's format version.
        state: The arrays of that checkpoint, read on demand.
        streams: The rows of each recording, read on demand.
        journalled: Whether the file says that a journal continues it.
        checkpoint: That of the journal, if there is one that continues the file.
        ahead: Whether the journal holds steps that the file does not.
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self.location, self._exported = self.path.resolve(), self.path.is_dir()
        if self._exported and not (self.path / EXPORTED_FILE).exists():
            raise InputError(
                f"{self.path} is a folder, but not one that `spikingsorn export` wrote"
            )
        self._name = self.location / EXPORTED_FILE if self._exported else self.location
        # A writer may pack the journal and replace the file between our looks at the two. Then we
        # look again.
        while True:
            self._status = self._look()
            try:
                self._read_file()
                self._read_journal()
            except InputError:
                if not self._replaced():
                    raise
            else:
                if not self._replaced():
                    return

    def read_state(self) -> State:
        """Return the whole checkpoint."""
        with damage_reported(self.path):
            return {name: array[...] for name, array in self.state.items()}

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Guard a later read.

        Our own writers leave an open file as it is, but `cp` and h5py write over it.
        """
        try:
            with damage_reported(self.path):
                yield
        finally:
            then, now = self._status, self._look()
            if then and now and os.path.samestat(then, now) and _stamp(then) != _stamp(now):
                raise InputError(
                    f"{self.path} was written over after it was opened; load it again"
                ) from None

    def _look(self) -> os.stat_result | None:
        with suppress(OSError):
            return self._name.stat()
        return None

    def _replaced(self) -> bool:
        then, now = self._status, self._look()
        return bool(then and now and not os.path.samestat(then, now))

    def _read_file(self) -> None:
        self.file = hdf5.open_file(self.path / EXPORTED_FILE if self._exported else self.path)
        with damage_reported(self.path):
            self.version = int(self.file.attrs["format_version"])
            self.plan, self.position = hdf5.read_plan(self.file), hdf5.read_position(self.file)
            self.state: dict[str, Any] = dict(self.file["checkpoint"])
            self.streams: dict[str, Any] = {
                name: self.file["recordings"][name] for name in self.plan.taps
            }
            self.journalled = bool(self.file.attrs.get("journal", False))

    def _read_journal(self) -> None:
        self.journal = Journal(self._find_journal(), list(self.plan.taps.values()))
        try:
            self.checkpoint = self.journal.read_checkpoint(self.state, self.position)
            rows = self.journal.open_rows(self.checkpoint) if self.checkpoint else []
        except InputError as error:
            message = str(error) if self._exported else f"{error}. {self._last_resort}"
            raise JournalError(message) from None
        self.ahead = False
        if self.checkpoint:
            self.plan.steps = self.checkpoint.position.steps
            self.state = dict(self.checkpoint.state or self.state)
            self.ahead = int(self.state["step"][0]) > self.position.base_step
            for name, further in zip(self.plan.taps, rows, strict=True):
                self.streams[name] = Stacked(self.streams[name], further)
        elif self._exported:
            if summarize(self.journal.folder):
                raise JournalError(f"{self.journal.folder} holds the results of another run")
        elif self._needs_journal():
            raise JournalError(
                f"{self.path} is the file of a run that was killed or still goes on, "
                "and its journal is missing. "
                f"Bring the folder that lay beside it to {self.journal.folder}. {self._last_resort}"
            )

    def _find_journal(self) -> Path:
        """Return the journal's folder.

        It is that under the file's name, unless a renamed file has left its own behind.
        """
        if self._exported:
            return self.path / EXPORTED_JOURNAL
        own = journal_folder(self.path)
        if self.file.attrs.get("journal", True):  # a file of version 1 does not say
            beside = sorted(own.parent.glob("*.journal"))
            orphans = [folder for folder in beside if not folder.with_suffix("").exists()]
            for folder in (own, *orphans):
                # A stranger's broken journal is no concern of this file.
                with suppress(InputError, OSError):
                    if (found := summarize(folder)) and found.position.continues(self.position):
                        return folder
        return own

    def _needs_journal(self) -> bool:
        if "journal" in self.file.attrs:
            return self.journalled
        # Version 1 had no mark. But a run that has taken none of its steps was not stopped in good
        # order.
        untouched = self.position.base_step == self.plan.first_step and self.plan.steps > 0
        return untouched and not self.journal.folder.exists() and not self.path.match(EXPORTED_FILE)

    @property
    def _last_resort(self) -> str:
        held = self.position.base_step - self.plan.first_step
        command = f"spikingsorn resume {shlex.quote(str(self.path))} --without-journal"
        return f"If it is lost, go on from the {held:,} steps in the file with: {command}"
