"""The layout of a run's HDF5 file, which docs/file-format.md describes."""

import importlib.metadata
import json
import platform
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from spikingsorn.errors import InputError
from spikingsorn.model.model import Model
from spikingsorn.storage.draft import writing
from spikingsorn.storage.journal import JournalRows, Position
from spikingsorn.storage.migration import model_from_version_1
from spikingsorn.storage.plan import RunPlan
from spikingsorn.storage.state import State
from spikingsorn.storage.tap import Tap

FORMAT, FORMAT_VERSION = "spikingsorn", 2
_CHUNK_BYTES = 2**18
_CHUNKS_AT_ONCE = 16
_TAP_FIELDS = ("kind", "array", "dtype", "size", "every", "divisor", "divisor_index")
_VERSIONED = ("spikingsorn", "brian2", "numpy", "h5py")


def create(path: Path, plan: RunPlan, run_id: int, state: State, journalled: bool = False) -> None:
    """Write the file of a run that has taken no step yet.

    `journalled` marks it as incomplete without its journal.
    """
    versions = {name: importlib.metadata.version(name) for name in _VERSIONED}
    with writing(path, new=True) as (file, _):
        file.attrs.update(
            format=FORMAT,
            run_id=run_id,
            seed=np.uint64(plan.seed),
            dt=plan.model.dt,
            first_step=plan.first_step,
            frozen=json.dumps(plan.frozen),
            recorded=json.dumps(list(plan.taps)),
            versions=json.dumps(versions | {"python": platform.python_version()}),
        )
        file["alphabet"] = json.dumps(plan.alphabet)
        file["pools"] = plan.pools
        spec, arrays = plan.stimulus
        file["stimulus/description"] = json.dumps(spec)
        for name, array in arrays.items():
            file["stimulus"][name] = array
        recordings, units = file.create_group("recordings"), file.create_group("units")
        for name, tap in plan.taps.items():
            _create_recording(recordings, name, tap, len(plan.alphabet), plan.steps)
            if tap.units is not None:
                units[name] = tap.units
        _write_model(file, plan)
        _write_checkpoint(file, plan, state, journalled)


def update(
    path: Path, plan: RunPlan, state: State, rows: Sequence[JournalRows], journalled: bool
) -> None:
    """Add any `rows` to each recording, store a checkpoint, and bring the format up to date."""
    with writing(path, new=False) as (file, check), ThreadPoolExecutor(2) as pool:
        for name, further in zip(plan.taps, rows, strict=False):
            _append(file["recordings"][name], further, pool, check)
        if not is_current(file, state):
            del file["model"], file["checkpoint"]
            _write_model(file, plan)
        _write_checkpoint(file, plan, state, journalled)


def unmark(path: Path) -> None:
    """Record that a file has no journal."""
    with writing(path, new=False) as (file, _):
        file.attrs["journal"] = False


def is_current(file: h5py.File, state: State) -> bool:
    """Whether a file is of this format version, with the names and types of `state` in it."""
    stored = {name: dataset.dtype for name, dataset in file["checkpoint"].items()}
    given = {name: array.dtype for name, array in state.items()}
    return file.attrs["format_version"] == FORMAT_VERSION and stored == given


def open_file(path: Path) -> h5py.File:
    """Open a run for reading, or say what is wrong with the file."""
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    with path.open("rb") as start:
        hdf5 = start.read(8) == b"\x89HDF\r\n\x1a\n"
    try:
        # No lock is needed, as the file is never changed in place. With the default driver, HDF5
        # would share this handle with a user's own h5py.File, and refuse that for asking for a
        # lock.
        file = h5py.File(path, "r", driver="stdio", locking=False)
    except OSError:
        problem = "is truncated or damaged" if hdf5 else "is not an HDF5 file"
        raise InputError(f"{path} {problem}, so it cannot be read as a spikingsorn run") from None
    if str(file.attrs.get("format")) != FORMAT:
        raise InputError(f"{path} is an HDF5 file, but not a spikingsorn run")
    if (version := file.attrs.get("format_version", 0)) > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, newer than {FORMAT_VERSION}; upgrade spikingsorn"
        )
    return file


def read_plan(file: h5py.File) -> RunPlan:
    """Return the plan of an open file. The stimulus's arrays stay on the disk."""
    taps = {}
    for name in json.loads(file.attrs["recorded"]):
        attributes = file["recordings"][name].attrs
        fields = {key: np.asarray(attributes[key]).item() for key in _TAP_FIELDS}
        units = file["units"][name][...] if name in file["units"] else None
        taps[name] = Tap(
            **fields,
            units=units,
            si_unit=attributes.get("si_unit", ""),  # version 1 lacks these two
            of_living=bool(attributes.get("of_living")),
        )
    declared = json.loads(file["model"][()])
    if file.attrs["format_version"] == 1:
        declared = model_from_version_1(declared)
    return RunPlan(
        model=Model(**declared),
        seed=int(file.attrs["seed"]),
        alphabet=tuple(json.loads(file["alphabet"][()])),
        pools=file["pools"][...],
        first_step=int(file.attrs["first_step"]),
        steps=int(file.attrs["steps_planned"]),
        frozen=tuple(json.loads(file.attrs["frozen"])),
        taps=taps,
        stimulus=(json.loads(file["stimulus/description"][()]), file["stimulus"]),
        versions=json.loads(file.attrs["versions"]),
    )


def read_position(file: h5py.File) -> Position:
    """Return which run a file holds, its step count and its planned length."""
    return Position(
        run_id=int(file.attrs["run_id"]),
        base_step=int(file["checkpoint/step"][0]),
        steps=int(file.attrs["steps_planned"]),
    )


def _write_model(file: h5py.File, plan: RunPlan) -> None:
    """Write all that a format version may describe differently, except for the state."""
    parameters = json.dumps(dict(plan.model.parameters))
    file.attrs.update(format_version=FORMAT_VERSION, parameters=parameters)
    file["model"] = plan.model.model_dump_json(exclude_defaults=True, indent=1)
    for name, tap in plan.taps.items():
        fields = {key: getattr(tap, key) for key in _TAP_FIELDS}
        file["recordings"][name].attrs.update(
            fields, width=tap.width, si_unit=tap.si_unit, of_living=tap.of_living
        )


def _write_checkpoint(file: h5py.File, plan: RunPlan, state: State, journalled: bool) -> None:
    group = file.require_group("checkpoint")
    for name, array in state.items():
        if name in group and group[name].shape == array.shape:
            group[name][...] = array
        else:
            group.pop(name, None)
            group.create_dataset(name, data=array, fletcher32=array.size > 0)
    done = int(state["step"][0]) - plan.first_step
    file.attrs.update(
        steps_planned=plan.steps, steps_done=done, complete=done == plan.steps, journal=journalled
    )


def _create_recording(group: h5py.Group, name: str, tap: Tap, symbols: int, steps: int) -> None:
    row = tap.empty(1)
    if name == "symbol":
        row = row.astype(np.min_scalar_type(-symbols - 1))
    compressed = row.dtype.kind != "f"  # floats hardly shrink
    rows = max(1, _CHUNK_BYTES // row.nbytes)
    group.create_dataset(
        name,
        (0, row.size),
        row.dtype,
        maxshape=(None, row.size),
        chunks=(rows if compressed else min(rows, max(256, steps // tap.every)), row.size),
        compression="gzip" if compressed else None,
        shuffle=compressed and row.itemsize > 1,
    )


def _append(
    dataset: h5py.Dataset, further: JournalRows, pool: ThreadPoolExecutor, check: Callable[[], None]
) -> None:
    """Append rows a chunk at a time.

    ISA-L writes the same deflate format as HDF5's own filter, ten times as fast.
    """
    old, count = len(dataset), len(further)
    height, dtype = dataset.chunks[0], dataset.dtype
    compressed, shuffled = dataset.compression, dataset.shuffle
    kept: NDArray[Any] = dataset[old - old % height :]  # the last chunk may be partly filled
    dataset.resize(old + count, axis=0)

    def chunk(first: int) -> bytes | NDArray[np.uint8]:
        rows = further[max(first - old, 0) : first + height - old].astype(dtype, copy=False)
        if len(rows) < height:
            rows = np.concatenate([kept, rows]) if first < old else rows
            rows = np.pad(rows, ((0, height - len(rows)), (0, 0)))
        data: NDArray[np.uint8] = rows.reshape(-1).view(np.uint8)
        data = data.reshape(-1, dtype.itemsize).T.copy() if shuffled else data
        return isal_zlib.compress(data.data, 1) if compressed else data

    firsts = range(old - old % height, old + count if count else 0, height)
    for batch in range(0, len(firsts), _CHUNKS_AT_ONCE):
        some = firsts[batch : batch + _CHUNKS_AT_ONCE]
        for first, data in zip(some, pool.map(chunk, some), strict=True):
            dataset.id.write_direct_chunk((first, 0), data)
        check()
