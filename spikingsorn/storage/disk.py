"""Getting files onto the disk so that they survive a power cut.

export/project/files.h does the same.
"""

import errno
import fcntl
import os
from contextlib import suppress
from pathlib import Path

_CANNOT_SYNC = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)


def publish(draft: Path, path: Path) -> None:
    """Give a finished file its name, which always stands for the old file or the whole new one."""
    sync(draft)
    draft.replace(path)
    sync(path.parent)


def sync(path: Path) -> None:
    """Wait until a file, or the names in a folder, are on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        # On macOS, fsync leaves the data in the drive's cache. Network volumes there know only
        # fsync.
        if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
            with suppress(OSError):
                fcntl.fcntl(descriptor, full_sync)
                return
        os.fsync(descriptor)
    except OSError as error:
        # Many network file systems offer nothing to wait for on a folder.
        if error.errno not in _CANNOT_SYNC:
            raise
    finally:
        os.close(descriptor)
