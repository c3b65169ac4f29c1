"""A run on disk: an HDF5 file and, during the run or after a crash, the journal continuing it.

HDF5 is not crash-safe, so the file is never changed in place. A running simulation writes only to
the journal; when it ends or stops, a copy of the file takes in the journal and replaces the
original by renaming. In between, the file is marked as having a journal, and is not read without
it.
"""

import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from spikingsorn.errors import InputError
from spikingsorn.locks import BusyError, locked
from spikingsorn.storage import hdf5, journal
from spikingsorn.storage.disk import publish, sync
from spikingsorn.storage.journal import Journal, JournalRows, Position
from spikingsorn.storage.plan import RunPlan
from spikingsorn.storage.state import State
from spikingsorn.storage.stored import JournalError, StoredRun, journal_folder
from spikingsorn.storage.tap import Tap


class RunWriter:
    """The one writer of a run's file.

    Call `begin` or `reopen`, then `append` and `commit`, then `finish`.
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self._file, self._folder = self.path.resolve(), journal_folder(self.path)
        self._journalled = False

    def __enter__(self) -> RunWriter:
        if self.path.is_dir():
            raise InputError(
                f"{self.path} is a folder, not a run's file; an exported run continues with ./sorn"
            )
        with ExitStack() as stack:
            stack.enter_context(self._holding(self._folder))
            self._held = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def begin(self, plan: RunPlan, state: State, force: bool) -> None:
        """Write the file of a new run."""
        if not force:
            if self.path.exists():
                raise InputError(
                    f"{self.path} exists. "
                    "Choose another name, or replace it with --force (force=True)"
                )
            remedy = "choose another name, or delete it with --force (force=True)"
            self._protect_journal(None, remedy)
        self._adopt(plan, Position(secrets.randbits(62), int(state["step"][0]), plan.steps))
        self._journalled = plan.steps > 0
        with self._draft() as draft:
            hdf5.create(draft, plan, self._position.run_id, state, self._journalled)
            # Only now that the new file is whole does a forced run give up the old one's journal.
            self._restart_journal()

    def reopen(self, run: StoredRun, state: State) -> None:
        """Go on with a run from its last checkpoint, `state`. Its plan may have a new length.

        A file of an older version, or with other arrays than `state`, is brought up to date first.
        """
        self._adopt(run.plan, run.position._replace(steps=run.plan.steps))
        if _row_layouts(self._journal.taps) != _row_layouts(run.journal.taps):
            raise InputError(
                f"the recordings in {self.path} do not fit its network, so they cannot be continued"
            )
        renamed = run.journal.folder != self._folder
        if renamed:
            self._held.enter_context(self._holding(run.journal.folder))
        if renamed or not run.checkpoint:
            self._protect_journal(run.position, "move it away")
        current = hdf5.is_current(run.file, state)

        if run.checkpoint and run.ahead and current and run.journalled and not renamed:
            self._journalled = True
            self._journal.rewind(run.checkpoint)
            if self._position != run.checkpoint.position:
                self.commit(state)
            return

        # Otherwise the file is first made whole by itself, so that no crash can leave it with a
        # journal that it cannot read, and then gets a new journal.
        shortened = self._position.steps < run.position.steps
        if run.checkpoint and run.ahead:
            self._rewrite(state, run.journal.open_rows(run.checkpoint))
        elif run.journalled or run.checkpoint or not current or shortened:
            # A state left in the journal would still seem to fit the new file.
            run.journal.start(self._position)
            self._rewrite(state, [])
        journal.clear(run.journal.folder)
        if self._position.base_step < run.plan.first_step + run.plan.steps:
            self._journalled = True
            self._restart_journal()
            self._rewrite(state, [], journalled=True)

    def append(self, rows: list[NDArray[Any]]) -> None:
        """Add rows to each recording."""
        self._journal.append(rows)

    def commit(self, state: State) -> None:
        """Write a checkpoint."""
        self._journal.commit(self._position, state)

    def finish(self, state: State) -> None:
        """Write a last checkpoint, and move the journal into the HDF5 file."""
        if self._journalled:
            checkpoint = self._journal.commit(self._position, state)
            self._rewrite(state, self._journal.open_rows(checkpoint))
            # Were the journal left by a crash here, it would add nothing to the file.
            journal.clear(self._folder)

    def unmark(self) -> None:
        """Part the file from its journal, and move aside what lies under the journal's name."""
        with self._draft() as draft:
            shutil.copy(self._file, draft)
            hdf5.unmark(draft)
        # It may be another run's, or worth a closer look.
        if (self._folder / journal.CHECKPOINT).exists():
            self._folder.rename(self._folder.with_suffix(f".{secrets.token_hex(4)}.journal"))

    def _adopt(self, plan: RunPlan, position: Position) -> None:
        self._plan, self._position = plan, position
        self._journal = Journal(self._folder, list(plan.taps.values()))

    def _protect_journal(self, file: Position | None, remedy: str) -> None:
        """Refuse to go on if the journal under our name holds steps that are not in this file."""
        found = journal.summarize(self._folder)
        if found and found.adds_to(file):
            raise InputError(
                f"{self._folder} holds a stopped run, up to step {found.step:,}, "
                "whose file was moved or replaced. "
                f"Put it beside that file and resume it; or {remedy}"
            )

    def _restart_journal(self) -> None:
        if self._journalled:
            self._journal.start(self._position)
            sync(self._folder.parent)
        else:
            journal.clear(self._folder)

    def _rewrite(self, state: State, rows: Sequence[JournalRows], journalled: bool = False) -> None:
        """Replace the file with one that also has these rows, and this state."""
        with self._draft() as draft:
            shutil.copy(self._file, draft)
            with hdf5.open_file(draft) as copied:
                if not self._position.continues(hdf5.read_position(copied)):
                    raise OSError(
                        f"another file has taken its place, so the run stays in {self._folder}"
                    )
            hdf5.update(draft, self._plan, state, rows, journalled)
        self._position = self._position._replace(base_step=int(state["step"][0]))

    @contextmanager
    def _draft(self) -> Iterator[Path]:
        draft = self._folder / "draft.h5"
        try:
            yield draft
            publish(draft, self._file)
        except OSError as error:
            named = OSError(error.errno, error.strerror, str(self.path)) if error.errno else error
            raise named from None
        finally:
            draft.unlink(missing_ok=True)

    @contextmanager
    def _holding(self, folder: Path) -> Iterator[None]:
        """Lock a journal's folder, and remove it afterwards unless it has a checkpoint."""
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(folder / "lock"))
            except BusyError as busy:
                raise InputError(f"another process is writing {self.path}{busy}") from None
            try:
                yield
            finally:
                if not (folder / journal.CHECKPOINT).exists():
                    shutil.rmtree(folder, ignore_errors=True)
        # NFS keeps a name for the lock, and so the folder, until the lock is closed.
        with suppress(OSError):
            folder.rmdir()


def forget_journal(path: Path) -> None:
    """Let a file whose journal is lost or damaged stand for the steps that it holds itself."""
    try:
        StoredRun(path)
    except JournalError:
        with RunWriter(path) as writer:
            writer.unmark()
    else:
        raise InputError(f"{path} has lost no journal; leave out --without-journal")


def _row_layouts(taps: list[Tap]) -> list[tuple[object, ...]]:
    return [(tap.kind, tap.empty(1).dtype, tap.empty(1).shape) for tap in taps]
