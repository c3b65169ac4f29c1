"""Writing HDF5 so that a full disk is one ordinary error.

HDF5 cannot close a file after a write has failed: each of its objects prints a traceback, and the
process may crash. So it writes through a file object that never fails, and the failure is raised
where HDF5 is not looking.
"""

import io
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from spikingsorn.storage.signals import signals_deferred


@contextmanager
def writing(path: Path, new: bool) -> Iterator[tuple[h5py.File, Callable[[], None]]]:
    """Yield the open file, and a function that raises the first failure so far.

    Long writes should call it often.
    """
    # Ctrl-C would surface inside the file object's methods, as a failed write.
    with (
        signals_deferred(signal.SIGINT) as caught,
        _Unfailing(path, "w+" if new else "r+") as sink,
        h5py.File(sink, "w" if new else "r+") as file,
    ):
        yield file, sink.check
    if caught:
        signal.raise_signal(signal.SIGINT)
    sink.check()


class _Unfailing(io.FileIO):
    """A file that, from its first failure on, keeps in memory what it is given.

    HDF5 may read that back.
    """

    def __init__(self, path: Path, mode: str) -> None:
        super().__init__(path, mode)
        self._failure: OSError | None = None
        self._unwritten: list[tuple[int, bytes]] = []

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def write(self, data: Any) -> int:
        start, content = self.tell(), memoryview(data).cast("B")
        done = 0
        while done < len(content) and not self._failure:
            try:
                done += os.pwrite(self.fileno(), content[done:], start + done)
            except OSError as error:
                self._failure = error
        if self._failure:
            self._unwritten.append((start, bytes(content)))
        self.seek(start + len(content))
        return len(content)

    def readinto(self, buffer: Any) -> int:
        start, room = self.tell(), memoryview(buffer).cast("B")
        count = super().readinto(room) or 0
        room[count:] = bytes(len(room) - count)
        for offset, content in self._unwritten:
            first, last = max(start, offset), min(start + len(room), offset + len(content))
            if first < last:
                room[first - start : last - start] = content[first - offset : last - offset]
        return len(room)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._failure = self._failure or error
            return size or 0
