"""The compiled backend: a library that advances NumPy's arrays in place."""

import ctypes
import weakref
from collections.abc import Callable
from ctypes import POINTER, c_double, c_int64, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from spikingsorn.errors import SimulationError
from spikingsorn.runtime.backend import Input, Job
from spikingsorn.runtime.state import aligned
from spikingsorn.storage.state import State
from spikingsorn.storage.tap import Tap

_SPIKE_ROWS = 2**18
_TAP_KINDS = ("values", "bits", "spikes")
INPUT_KINDS = ("symbols", "drive", "channels", "spikes")


# These mirror templates/sorn/interface.h.
class _Tap(ctypes.Structure):
    _fields_ = (
        ("kind", c_int64),
        ("array", c_int64),
        ("item_size", c_int64),
        ("every", c_int64),
        ("width", c_int64),
        ("size", c_int64),
        ("divisor", c_int64),
        ("index", c_int64),
        ("targets", c_int64),
        ("i", c_int64),
        ("j", c_int64),
        ("alive", c_int64),
        ("units", c_void_p),
        ("out", c_void_p),
        ("capacity", c_int64),
        ("rows", c_int64),
    )


class _Signal(ctypes.Structure):
    _fields_ = (("array", c_int64), ("values", c_void_p))


class _Input(ctypes.Structure):
    _fields_ = (
        ("array", c_int64),
        *((kind, c_void_p) for kind in INPUT_KINDS),
        ("spike_count", c_int64),
        ("first", c_int64),
        ("pools", c_void_p),
        ("pool_count", c_int64),
        ("pool_size", c_int64),
        ("amplitude", c_double),
    )


class _Job(ctypes.Structure):
    _fields_ = (
        ("steps", c_int64),
        ("threads", c_int64),
        ("inputs", POINTER(_Input)),
        ("input_count", c_int64),
        ("signals", POINTER(_Signal)),
        ("signal_count", c_int64),
        ("taps", POINTER(_Tap)),
        ("tap_count", c_int64),
    )


_Resize = ctypes.CFUNCTYPE(c_void_p, c_int64, c_int64)


def tap_fields(tap: Tap, slots: dict[str, int]) -> tuple[list[int], NDArray[np.int32] | None]:
    """Return the numbers with which a C `Tap` begins, and its `units`."""
    numbers = [
        _TAP_KINDS.index(tap.kind),
        slots[tap.array],
        np.dtype(tap.dtype).itemsize,
        tap.every,
        tap.width,
        tap.size,
        slots.get(tap.divisor, -1),
        slots.get(tap.divisor_index, -1),
        tap.targets,
        *(slots[f"{tap.owner}.{name}"] if tap.targets else -1 for name in ("i", "j", "alive")),
    ]
    picks_spikes = tap.kind == "spikes" and tap.units is not None
    return numbers, tap.columns() if picks_spikes else tap.units


@cache
def _load(path: Path) -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        raise SimulationError(
            f"cannot load the compiled model: {error}. Set SPIKINGSORN_CACHE to another folder"
        ) from None
    signatures = {
        "sorn_open": (c_void_p, c_void_p, c_void_p, _Resize),
        "sorn_close": (None, c_void_p),
        "sorn_perform": (c_int64, c_void_p, c_int64),
        "sorn_advance": (c_int64, c_void_p, POINTER(_Job)),
        # A script's library has this in place of the two above.
        "sorn_run": (c_int64, c_void_p, c_void_p),
    }
    for name, (result, *arguments) in signatures.items():
        if function := getattr(library, name, None):
            function.restype, function.argtypes = result, arguments
    return library


class OpenModel:
    """A library that has been given its arrays, and keeps what it derives until it is closed.

    When a growing projection needs arrays of another length, they take the place of the old ones in
    `state`.
    """

    def __init__(self, library: Path, state: State) -> None:
        names, arrays = list(state), list(state.values())

        def resize(slot: int, length: int) -> int | None:
            try:
                state[names[slot]] = arrays[slot] = aligned(np.empty(length, arrays[slot].dtype))
            except MemoryError:
                return None
            return _address(arrays[slot])

        self.library, self._resize = _load(library), _Resize(resize)
        addresses = (c_void_p * len(arrays))(*map(_address, arrays))
        lengths = (c_int64 * len(arrays))(*map(len, arrays))
        self.handle = self.library.sorn_open(addresses, lengths, self._resize) or _succeeded(-1)
        self.close = weakref.finalize(self, self.library.sorn_close, self.handle)


def _address(array: NDArray[Any] | None, dtype: DTypeLike | None = None) -> int | None:
    if array is None:
        return None
    assert array.flags.c_contiguous and array.dtype == (dtype or array.dtype)
    return array.ctypes.data


class CompiledBackend:
    """Runs a compiled library on a state whose arrays are in the library's order."""

    def __init__(self, library: Path, state: State, threads: int) -> None:
        self._library, self._state, self._threads = _load(library), state, threads
        self._slots = {name: slot for slot, name in enumerate(state)}
        self.first_chunk = 1 + 10**8 // sum(map(len, state.values()))
        self._path = library
        self._open: OpenModel | None = None

    def forget(self) -> None:
        self._open = None

    def perform(self, phase: int) -> None:
        _succeeded(self._library.sorn_perform(self._model(), phase))

    def advance(self, job: Job) -> tuple[int, list[NDArray[Any]]]:
        step = int(self._state["step"][0])

        def room(tap: Tap) -> int:
            return _SPIKE_ROWS + tap.width if tap.kind == "spikes" else tap.rows(step, job.steps)

        rows = [tap.empty(room(tap)) for tap in job.taps]
        fields = [tap_fields(tap, self._slots) for tap in job.taps]
        taps = (_Tap * len(rows))()
        for k, ((numbers, units), out) in enumerate(zip(fields, rows, strict=True)):
            taps[k] = _Tap(*numbers, _address(units, np.int32), _address(out), len(out))
        done = _succeeded(self._library.sorn_advance(self._model(), self._job(job, taps)))
        return done, [
            out if len(out) == tap.rows else out[: tap.rows].copy()
            for out, tap in zip(rows, taps, strict=True)
        ]

    def stepper(self, job: Job) -> Callable[[], object]:
        advance, pointer = self._library.sorn_advance, ctypes.pointer(self._job(job, (_Tap * 0)()))
        # The function holds on to the job, into whose arrays the pointer leads.
        return lambda job=job: _succeeded(advance(self._model(), pointer))  # type: ignore[misc]

    def _job(self, job: Job, taps: ctypes.Array[_Tap]) -> _Job:
        inputs = (_Input * len(job.inputs))(*map(self._input, job.inputs))
        signals = [
            _Signal(self._slots[name], _address(values, np.float64))
            for name, values in job.signals.items()
        ]
        listed = (_Signal * len(signals))(*signals)
        return _Job(
            job.steps, self._threads, inputs, len(inputs), listed, len(listed), taps, len(taps)
        )

    def _input(self, given: Input) -> _Input:
        dtype = {"symbols": np.int32, "spikes": np.int64}.get(given.kind, np.float64)
        return _Input(
            array=self._slots[f"{given.population}.stimulus"],
            spike_count=len(given.values),
            first=given.first,
            pools=_address(given.pools, np.int32),
            pool_count=given.pools.shape[0],
            pool_size=given.pools.shape[1],
            amplitude=given.amplitude,
            **{given.kind: _address(given.values, dtype)},
        )

    def _model(self) -> int:
        if self._open is None:
            self._open = OpenModel(self._path, self._state)
        return self._open.handle


def _succeeded(result: int) -> int:
    if result < 0:
        raise MemoryError("there is not enough memory for the network's synapses")
    return result
