"""A second Python process for whatever imports Brian2, to leave a user's Brian2 state alone."""

import atexit
import os
import pickle
import select
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from typing import Any, cast

from spikingsorn.errors import InputError, SimulationError

_IDLE_SECONDS = 5  # it holds over 100 MB, and a run may take days
_PACKAGE_PARENT = Path(__file__).parents[1].as_posix()

_children: dict[int, _Child] = {}  # by process, so that a fork does not share its parent's pipes
_lock = threading.Lock()


def call[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    """Return the result of a module's function, or raise its error.

    The child starts if it is not running.
    """
    with _lock:
        if child := _children.get(os.getpid()):
            with suppress(_Ended):  # it may have left for lack of work
                return child.call(function, arguments)
        child = _children[os.getpid()] = _Child()
        return child.call(function, arguments)


@atexit.register
def _close() -> None:
    if child := _children.pop(os.getpid(), None):
        child.close()


class _Ended(SimulationError):
    """The child ended before it answered."""


class _Child:
    def __init__(self) -> None:
        # Brian2 reads preference files from the home and working folders, and writes logs; give it
        # an empty one.
        self._home = tempfile.TemporaryDirectory(prefix="spikingsorn-")
        folders = [*filter(None, sys.path), _PACKAGE_PARENT]
        path = os.pathsep.join(str(Path(folder).absolute()) for folder in folders)
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=self._home.name,
            env=os.environ | {"HOME": self._home.name, "PYTHONHASHSEED": "0", "PYTHONPATH": path},
            start_new_session=True,  # Ctrl-C is for the parent to handle
        )

    def call[Result](self, function: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
        assert self._process.stdin and self._process.stdout
        if self._process.stdin.closed:
            raise _Ended
        try:
            pickle.dump((function, arguments), self._process.stdin)
            self._process.stdin.flush()
            result = pickle.load(self._process.stdout)
        except BaseException as error:
            self.close()  # an answer may be under way, and would be taken for that of the next call
            if isinstance(error, EOFError | BrokenPipeError | pickle.UnpicklingError):
                status = self._process.returncode
                raise _Ended(f"the Brian2 process ended with status {status}") from None
            raise
        if isinstance(result, Exception):
            raise result
        return result

    def close(self) -> None:
        if self._process.returncode is None:
            self._process.kill()
            with suppress(BrokenPipeError):
                self._process.communicate()
        self._home.cleanup()


def _serve() -> None:
    questions = cast(BufferedReader, sys.stdin.buffer)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not get among the answers

    def is_asked() -> bool:
        ready, _, _ = select.select([questions], [], [], _IDLE_SECONDS)
        return bool(ready and questions.peek(1))

    while is_asked():
        function, arguments = pickle.load(questions)
        try:
            result = function(*arguments)
        except InputError as error:
            result = error
        except Exception:
            result = SimulationError(f"Brian2 failed:\n{traceback.format_exc()}")
        pickle.dump(result, answers)
        answers.flush()


if __name__ == "__main__":
    _serve()
