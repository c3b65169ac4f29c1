"""One process at a time, also on file systems that cannot lock.

Where `flock` is missing, as on some Lustre and NFS mounts, the holder names itself in a file beside
the lock and keeps touching it. The claim ends with the process if that is on this machine, and
otherwise when it has gone quiet.

export/project/lock.h follows the same rules.
"""

import errno
import fcntl
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP)
_TOUCH_SECONDS = 10
_QUIET_SECONDS = 120
_POLL_SECONDS = 0.05


class BusyError(Exception):
    """Another process holds the lock.

    The message is empty, or a remark on that process to append to one's own.
    """


@contextmanager
def locked(path: Path, wait: bool = False) -> Iterator[None]:
    """Hold the lock `path`. If it is taken, wait for it or raise a `BusyError`."""
    with ExitStack() as stack:
        while True:
            try:
                stack.enter_context(_taken(path))
                break
            except BusyError:
                if not wait:
                    raise
                time.sleep(_POLL_SECONDS)
        yield


@contextmanager
def _taken(path: Path) -> Iterator[None]:
    with path.open("ab") as file, ExitStack() as stack:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BusyError from None
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
            stack.enter_context(_claimed(path.with_name(f"{path.name}.owner")))
        else:
            # Closing is not enough if a child was forked.
            stack.callback(fcntl.flock, file, fcntl.LOCK_UN)
            # The last holder may have removed the file, and a lock on a file without a name
            # excludes nobody.
            if not path.exists() or not os.path.samestat(path.stat(), os.fstat(file.fileno())):
                raise BusyError
        yield


@contextmanager
def _claimed(path: Path) -> Iterator[None]:
    if _abandoned(path):
        path.unlink(missing_ok=True)
    try:
        with path.open("x") as file:
            file.write(f"{socket.gethostname()} {os.getpid()}\n")
    except FileExistsError:
        raise BusyError(f". If it has ended, wait {_QUIET_SECONDS} s or remove {path}") from None
    released = threading.Event()

    def keep_touching() -> None:
        while not released.wait(_TOUCH_SECONDS):
            with suppress(OSError):
                os.utime(path)

    threading.Thread(target=keep_touching, daemon=True).start()
    try:
        yield
    finally:
        released.set()
        path.unlink(missing_ok=True)


def _abandoned(path: Path) -> bool:
    import psutil

    try:
        host, _, process = path.read_text().strip().partition(" ")
        quiet_seconds = time.time() - path.stat().st_mtime
    except FileNotFoundError:
        return False
    if host == socket.gethostname() and process.isdecimal():
        return not psutil.pid_exists(int(process))
    return quiet_seconds > _QUIET_SECONDS
