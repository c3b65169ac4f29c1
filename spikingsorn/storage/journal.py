"""The crash-safe half of a run on disk.

It has files that only grow, and a checkpoint that is replaced by renaming.

An exported program writes the same files (export/project/journal.h). Only the rows that the
checkpoint counts are valid, and they reach the disk before it does.
"""

import os
import struct
import weakref
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spikingsorn.errors import InputError
from spikingsorn.storage.disk import publish, sync
from spikingsorn.storage.state import State
from spikingsorn.storage.tap import Tap

MAGIC = b"SORNARC1"
CHECKPOINT = "checkpoint.bin"


class Position(NamedTuple):
    """Where a journal stands.

    That is the run that it belongs to, the step count of the HDF5 file that it continues, and the
    run's length.
    """

    run_id: int
    base_step: int
    steps: int

    def continues(self, file: Position) -> bool:
        """Whether a journal with this position goes on from that file."""
        return (self.run_id, self.base_step) == (file.run_id, file.base_step)


class Checkpoint(NamedTuple):
    """A state, and how many rows of each recording lead up to it.

    An empty state stands for the file's own.
    """

    position: Position
    rows: list[int]
    state: State


class Summary(NamedTuple):
    """Whose a journal is, and the step count that it has reached."""

    position: Position
    step: int

    def adds_to(self, file: Position | None) -> bool:
        """Whether the journal holds steps that the file at this position lacks."""
        in_file = file.base_step if file and file.run_id == self.position.run_id else 0
        return self.step > max(self.position.base_step, in_file)


def write_archive(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    """Write named arrays so that the file is, at any moment, the old one or the whole new one."""
    draft = path.with_suffix(".draft")
    with draft.open("wb") as file:
        file.write(MAGIC + struct.pack("<q", len(arrays)))
        for name, array in arrays.items():
            file.write(struct.pack("<qq", len(name.encode()), array.nbytes) + name.encode())
            file.write(np.ascontiguousarray(array).data)
    publish(draft, path)


def checkpoint_arrays(checkpoint: Checkpoint) -> State:
    """Return the entries of a checkpoint's archive."""
    return checkpoint.state | {
        "@run": np.array(checkpoint.position, np.int64),
        "@rows": np.array(checkpoint.rows, np.int64),
    }


def summarize(folder: Path) -> Summary | None:
    """Return what a folder's checkpoint, if any, says of itself, without reading the state."""
    with _damage_reported(folder):
        entries = _read_archive(folder / CHECKPOINT, only=("@run", "step"))
        if entries is None:
            return None
        position = Position(*_integers(entries["@run"]))
        step = _integers(entries["step"])[0] if "step" in entries else position.base_step
        return Summary(position, step)


def clear(folder: Path) -> None:
    """Remove a journal's data. Files are unlinked, not emptied, so that a reader keeps them."""
    for path in (folder / CHECKPOINT, folder / "checkpoint.draft", *folder.glob("recording-*.bin")):
        path.unlink(missing_ok=True)


class JournalRows:
    """The valid rows of one recording, read by slices.

    The file stays open, whatever becomes of its name.
    """

    def __init__(self, path: Path, tap: Tap, rows: int) -> None:
        self._path, self._tap, self._rows = path, tap, rows
        self._row_bytes = tap.empty(1).nbytes
        if rows:
            self._descriptor = os.open(path, os.O_RDONLY)
            weakref.finalize(self, os.close, self._descriptor)
            if os.fstat(self._descriptor).st_size < rows * self._row_bytes:
                raise ValueError(f"{path.name} is cut short")

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        span = range(self._rows)[rows]
        out = self._tap.empty(len(span))
        room, done = out.reshape(-1).view(np.uint8).data, 0
        while done < len(room):
            count = os.preadv(self._descriptor, [room[done:]], span.start * self._row_bytes + done)
            if not count:
                raise InputError(f"{self._path} was cut short after it was opened")
            done += count
        return out


class Journal:
    """The journal in one folder."""

    def __init__(self, folder: Path, taps: list[Tap]) -> None:
        self.folder, self.taps = folder, taps
        self._rows = [0] * len(taps)

    def read_checkpoint(self, like: Mapping[str, Any], file: Position) -> Checkpoint | None:
        """Return the checkpoint, unless it is missing or continues another file.

        Its arrays have the names and types of `like`.
        """
        with _damage_reported(self.folder):
            entries = _read_archive(self.folder / CHECKPOINT)
            if entries is None:
                return None
            position = Position(*_integers(entries.pop("@run")))
            rows = _integers(entries.pop("@rows"))
            if not position.continues(file):
                return None
            if not entries:
                return Checkpoint(position, rows, {})
            state = {name: np.frombuffer(entries[name], each.dtype) for name, each in like.items()}
        return Checkpoint(position, rows, state)

    def open_rows(self, checkpoint: Checkpoint) -> list[JournalRows]:
        """Return the rows of each recording that lead up to a checkpoint."""
        with _damage_reported(self.folder):
            counted = zip(self.taps, checkpoint.rows, strict=True)
            return [
                JournalRows(self._stream(k), tap, rows) for k, (tap, rows) in enumerate(counted)
            ]

    def start(self, position: Position) -> None:
        """Begin without rows, and with a checkpoint that only says whose the journal is."""
        self._rows = [0] * len(self.taps)
        empty = Checkpoint(position, self._rows, {})
        write_archive(self.folder / CHECKPOINT, checkpoint_arrays(empty))
        for path in list(self.folder.glob("recording-*.bin")):
            path.unlink()
        for k in range(len(self.taps)):
            self._stream(k).touch()

    def rewind(self, checkpoint: Checkpoint) -> None:
        """Drop whatever was written after `checkpoint`, in order to write on from there."""
        self._rows = list(checkpoint.rows)
        for k, tap in enumerate(self.taps):
            with self._stream(k).open("ab") as file:
                file.truncate(self._rows[k] * tap.empty(1).nbytes)

    def append(self, rows: list[NDArray[Any]]) -> None:
        """Add rows to each recording."""
        for k, new in enumerate(rows):
            with self._stream(k).open("ab") as file:
                file.write(new.data)
            self._rows[k] += len(new)

    def commit(self, position: Position, state: State) -> Checkpoint:
        """Make all that was appended, and `state`, safe against a crash."""
        for k in range(len(self.taps)):
            sync(self._stream(k))
        checkpoint = Checkpoint(position, list(self._rows), state)
        write_archive(self.folder / CHECKPOINT, checkpoint_arrays(checkpoint))
        return checkpoint

    def _stream(self, k: int) -> Path:
        return self.folder / f"recording-{k}.bin"


@contextmanager
def _damage_reported(folder: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"the journal {folder} has lost the file {error.filename}") from None
    except (ValueError, KeyError, TypeError, IndexError, struct.error) as error:
        raise InputError(f"the journal {folder} is damaged: {error}") from None


def _integers(entry: bytearray) -> list[int]:
    return np.frombuffer(entry, np.int64).tolist()


def _read_archive(path: Path, only: Container[str] | None = None) -> dict[str, bytearray] | None:
    try:
        file = path.open("rb")
    except FileNotFoundError, NotADirectoryError:
        return None
    with file:
        size = os.fstat(file.fileno()).st_size
        magic, count = struct.unpack("<8sq", file.read(16))
        if magic != MAGIC:
            raise ValueError("its checkpoint is of another format")
        entries = {}
        for _ in range(count):
            name_length, length = struct.unpack("<QQ", file.read(16))
            if file.tell() + name_length + length > size:
                raise ValueError("its checkpoint is cut short")
            name = file.read(name_length).decode()
            if only is None or name in only:
                entries[name] = bytearray(length)
                file.readinto(entries[name])
            else:
                file.seek(length, os.SEEK_CUR)
    return entries
