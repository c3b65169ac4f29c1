"""Crashes at chosen moments, inside the test's own process."""

import itertools
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest

from spikingsorn.storage.runfile import RunWriter


class Killed(BaseException):
    """Stands for SIGKILL: nothing in the package catches it."""


@contextmanager
def killed_before_packing():
    """End the run in this block with its last checkpoint in the journal."""

    def finish(writer, state):
        writer.commit(state)
        raise Killed

    with mock.patch.object(RunWriter, "finish", finish), pytest.raises(Killed):
        yield


@contextmanager
def killed_at_rename(count):
    """Raise `Killed` at the moment with this number: just before or just after a rename."""
    moments, replace = itertools.count(), Path.replace

    def fatal_replace(draft, path):
        if next(moments) == count:
            raise Killed
        replace(draft, path)
        if next(moments) == count:
            raise Killed

    with mock.patch.object(Path, "replace", fatal_replace):
        yield
