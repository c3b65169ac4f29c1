"""Writing a run as a C++ project that needs no Python.

The driver in project/ is the same for every model. The model's equations are in model.cpp, and
everything else, the user's symbols included, is data.
"""

import shutil
import tempfile
from functools import partial
from pathlib import Path

from spikingsorn.compiler.toolchain import FLAGS, TEMPLATES
from spikingsorn.errors import InputError
from spikingsorn.locks import BusyError, locked
from spikingsorn.runtime.export.data import write_data
from spikingsorn.runtime.feed import Feed
from spikingsorn.runtime.simulator import Simulator
from spikingsorn.storage.stored import EXPORTED_FILE, EXPORTED_JOURNAL


def write_project(folder: Path, simulator: Simulator, feed: Feed, force: bool) -> Path:
    """Write the project beside `folder`, and move it there once it is whole."""
    _check_target(folder, force)
    target = folder.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".exporting-") as private:
        draft = Path(private, "project")
        copy_folder = partial(shutil.copytree, copy_function=shutil.copyfile)
        copy_folder(Path(__file__).with_name("project"), draft)
        copy_folder(TEMPLATES / "sorn", draft / "include" / "sorn")
        (draft / "model.cpp").write_text(simulator.build.source, encoding="utf-8")
        (draft / "settings.mk").write_text(f"EXACT = {' '.join(FLAGS)}\n")
        (draft / "data").mkdir()
        write_data(draft, simulator, feed)
        # Only what an export made is replaced; other files in the folder are the user's.
        target.mkdir(exist_ok=True)
        for name in ("sorn", EXPORTED_JOURNAL, *(entry.name for entry in draft.iterdir())):
            if (target / name).exists():
                (target / name).rename(Path(private, f"old {name}"))
        for entry in draft.iterdir():
            entry.rename(target / entry.name)
    return folder


def _check_target(folder: Path, force: bool) -> None:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / EXPORTED_FILE).exists():
        raise InputError(
            f"{folder} exists and is not an exported project; choose a new or empty folder"
        )
    if not force:
        raise InputError(
            f"{folder} holds an export. "
            "Choose another name, or replace it with --force (force=True)"
        )
    if (lock := folder / EXPORTED_JOURNAL / "lock").exists():
        try:
            with locked(lock):
                pass
        except BusyError as busy:
            raise InputError(f"the program in {folder} is running{busy}") from None
