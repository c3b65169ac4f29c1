"""Writing a run as a C++ project that needs no Python.

The driver in project/ is the same for every model. The model's equations are in model.cpp, and everything else,
the user's symbols included, is data.
"""

import secrets
import shutil
import tempfile
from pathlib import Path

import filelock
import numpy as np

from spikingsorn.engine.build import FLAGS, NATIVE, TEMPLATES
from spikingsorn.engine.compiled import tap_fields
from spikingsorn.errors import InputError
from spikingsorn.feed import Feed
from spikingsorn.model.state import State
from spikingsorn.simulation import Simulator
from spikingsorn.storage import hdf5
from spikingsorn.storage.journal import Checkpoint, Position, checkpoint_arrays, write_archive
from spikingsorn.storage.runfile import EXPORTED_FILE, EXPORTED_JOURNAL

_INPUTS = ("none", "symbols", "drive", "channels")  # as in project/plan.h


def write_project(folder: Path, source: str, simulator: Simulator, feed: Feed, threads: int, force: bool) -> Path:
    """Write the project beside `folder`, and move it there once it is whole."""
    _check_target(folder, force)
    target = folder.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".exporting-") as private:
        draft = Path(private, "project")
        shutil.copytree(Path(__file__).with_name("project"), draft, copy_function=shutil.copyfile)
        shutil.copytree(TEMPLATES / "sorn", draft / "include" / "sorn", copy_function=shutil.copyfile)
        (draft / "model.cpp").write_text(source, encoding="utf-8")
        settings = {"EXACT": " ".join(FLAGS), "ARCH": NATIVE, "OPENMP": "-fopenmp" if threads > 1 else ""}
        (draft / "settings.mk").write_text("".join(f"{name} = {value}\n" for name, value in settings.items()))
        (draft / "data").mkdir()
        _write_data(draft, simulator, feed, threads)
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
        raise InputError(f"{folder} exists and is not an exported project; choose a new or empty folder")
    if not force:
        raise InputError(f"{folder} holds an export. Choose another name, or replace it with --force (force=True)")
    if (lock := folder / EXPORTED_JOURNAL / "lock").exists():
        try:
            with filelock.FileLock(lock, timeout=0):
                pass
        except filelock.Timeout:
            raise InputError(f"the program in {folder} is running") from None


def _write_data(project: Path, simulator: Simulator, feed: Feed, threads: int) -> None:
    header, state, stimulus = feed.header, simulator.state, feed.stimulus
    position = Position(secrets.randbits(62), header.first_step, header.steps)
    hdf5.create(project / EXPORTED_FILE, header, position.run_id, state)
    write_archive(project / "data/start.bin", checkpoint_arrays(Checkpoint(position, [0] * len(header.taps), state)))

    # A stimulus that repeats is written once.
    period = header.steps if stimulus.endless else min(header.steps, len(stimulus))
    for start in range(0, period, feed.largest_job):
        job = feed.job(start, min(start + feed.largest_job, period))
        files = {f"signal-{k}": values for k, values in enumerate(job.signals.values())}
        for name, values in (
            files | ({} if stimulus.kind == "none" else {"input": getattr(job, stimulus.kind)})
        ).items():
            with (project / f"data/{name}.bin").open("ab") as file:
                file.write(values.data)

    slots, job = {name: slot for slot, name in enumerate(state)}, feed.job(0, 0)
    floats = [slots[name] for name in simulator.written if state[name].dtype.kind == "f"]
    plan: State = {
        "settings": np.array(
            [_INPUTS.index(stimulus.kind), period, threads, feed.units, *job.pools.shape, feed.largest_job]
        ),
        "amplitude": np.array([job.amplitude], float),
        "pools": job.pools,
        "lengths": np.array([len(array) for array in state.values()]),
        "checked": np.array(floats, np.int64),
        "signals": np.array([slots[name] for name in job.signals], np.int64),
    }
    for k, tap in enumerate(header.taps.values()):
        numbers, units = tap_fields(tap, slots)
        plan[f"tap {k}"] = np.array([*numbers, tap.empty(1).nbytes])
        plan[f"units {k}"] = np.empty(0, np.int32) if units is None else units
    write_archive(project / "data/plan.bin", plan)
