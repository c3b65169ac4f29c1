"""What a run recorded."""

from __future__ import annotations  # for `inspect.signature`, as some types are not imported

import bisect
import copy
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from spikingsorn.display import as_html
from spikingsorn.errors import InputError, unknown
from spikingsorn.storage.lazy import LazyArray
from spikingsorn.storage.plan import RunPlan
from spikingsorn.storage.state import is_alive, read_variable, recorded_matrix, weight_matrix
from spikingsorn.storage.tap import Tap

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from spikingsorn.storage.stored import StoredRun

_BLOCK = 2**16


class Recording:
    """The result of `Network.run` or `load_recording`.

    `recording["E.x"]` is an array of steps × units whose row t is the state that symbol t produced.
    Variables that are 0 or 1 come as booleans, and others in SI units. From a file, and for
    "E.spikes", it is a `LazyArray`, which reads only the slices asked for. `len(recording)` counts
    the steps.

    A recording keeps its data when its file is replaced or resumed. Its pickle holds only the
    file's name, and refuses to load once that file holds anything else.

    Attributes:
        model, seed, alphabet, frozen: As the run had them.
        first_step: The network's step count when the run began.
        steps_planned: How long the run was meant to be.
        versions: Of the software that wrote the file.
        path: The file, if there is one.
    """

    def __init__(
        self,
        plan: RunPlan,
        streams: Mapping[str, Any],
        state: Mapping[str, Any],
        run: StoredRun | None = None,
    ) -> None:
        self._plan, self._streams, self._state, self._run = plan, streams, state, run
        self.path = run.path if run else None
        self.model = plan.model
        self.seed = plan.seed
        self.alphabet = plan.alphabet
        self.frozen = plan.frozen
        self.first_step = plan.first_step
        self.steps_planned = plan.steps
        self.versions = plan.versions
        self._steps = int(state["step"][0]) - plan.first_step
        self._unpacked: dict[str, NDArray[Any]] = {}

    def __len__(self) -> int:
        return self._steps

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __repr__(self) -> str:
        names = ", ".join(self.names) or "nothing"
        return f"<Recording of {self.model.name}: {self._extent()}; {names}>"

    def _repr_html_(self) -> str:
        lead = f"{self._extent()} ({len(self) * self.dt:g} s) from step {self.first_step:,}"
        if self.frozen:
            lead += f"; frozen: {', '.join(self.frozen)}"
        if self.path:
            lead += f"; in {self.path}"
        taps = {name: self._tap(name) for name in self.names}
        rows = [
            {
                "Name": name,
                "Rows × columns": f"{tap.rows(self.first_step, len(self)):,} × {tap.width:,}",
                "Steps per row": f"{tap.every:,}",
                "Unit": "" if tap.si_unit == "1" else tap.si_unit,
            }
            for name, tap in taps.items()
        ]
        return as_html(f"Recording of {self.model.name}", lead, {"Recorded variables": rows})

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self._run is None:
            return super().__reduce_ex__(protocol)
        return _load_again, (self._run.location, self._run.position.run_id, len(self))

    def __copy__(self) -> Recording:
        twin = object.__new__(Recording)
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Recording:
        twin = self.__copy__()
        if self._run is None:  # what is in a file cannot change, so copies share it
            vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def __getitem__(self, name: str) -> Any:
        tap = self._tap(name)
        rows = tap.rows(self.first_step, len(self))
        if self.path or tap.kind == "spikes":
            dtype = tap.dtype if tap.kind == "values" else bool
            return LazyArray(name, (rows, tap.width), dtype, partial(self._read, name))
        if name not in self._unpacked:
            self._unpacked[name] = self._read(name, 0, rows)
        return self._unpacked[name]

    @property
    def names(self) -> list[str]:
        """The recorded variables."""
        return [name for name in self._plan.taps if name != "symbol"]

    @property
    def complete(self) -> bool:
        """Whether the run reached its planned length."""
        return len(self) == self.steps_planned

    @property
    def dt(self) -> float:
        """The seconds that one step stands for."""
        return self.model.dt

    @property
    def pools(self) -> dict[str, NDArray[np.int32]]:
        """The units that each symbol drives."""
        return dict(zip(self.alphabet, self._plan.pools.copy(), strict=True))

    @cached_property
    def symbols(self) -> NDArray[np.int32]:
        """Each step's place in `alphabet`, or -1 where no symbol was shown.

        `recording["symbol"]` reads by slice.
        """
        if "symbol" in self._plan.taps:
            return np.asarray(self["symbol"])[:, 0]
        description, _ = self._plan.stimulus
        if description.get("kind") == "symbols":
            raise InputError(
                "a run that records nothing does not keep its symbols; "
                "record 'symbol' for them alone"
            )
        return np.broadcast_to(np.int32(-1), len(self))

    def steps(self, name: str) -> NDArray[np.int64]:
        """Return the step after which each row of a variable was taken.

        Steps count from 0 over the network's life.
        """
        every = self._tap(name).every
        first = (self.first_step // every + 1) * every - 1
        return np.arange(first, self.first_step + len(self), every)

    def units(self, name: str) -> NDArray[np.int32]:
        """Return the unit, or synapse, of each column of a variable."""
        tap = self._tap(name)
        if tap.of_living:
            ranks = np.cumsum(is_alive(self._state, tap.owner), dtype=np.int32) - 1
            return ranks[tap.units]
        return np.arange(tap.size, dtype=np.int32) if tap.units is None else tap.units.copy()

    def si_unit(self, name: str) -> str:
        """Return a variable's physical unit, such as "volt" or "1".

        It is empty if the file does not say.
        """
        return self._tap(name).si_unit

    def packed(self, name: str) -> NDArray[np.uint8]:
        """Return a binary variable as rows × bytes.

        There are eight units to a byte, the first in the lowest bit.
        """
        if self._tap(name).kind != "bits":
            raise InputError(f"{name!r} is not stored as bits")
        return self._rows(name, slice(None))

    def spike_times(
        self, population: str | None = None
    ) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
        """Return each spike's time and its unit, in order of time.

        Times are in seconds since the network's step 0. The population is as for `activity_name`.
        """
        name = self.activity_name(population)
        tap = self._tap(name)
        if tap.kind == "spikes":
            steps, columns = self._rows(name, slice(None)).T
        else:
            starts = range(0, max(1, tap.rows(self.first_step, len(self))), _BLOCK)
            found = [
                np.flatnonzero(self._read(name, start, start + _BLOCK)) + start * tap.width
                for start in starts
            ]
            rows, columns = np.divmod(np.concatenate(found), tap.width)
            steps = (self.first_step // tap.every + 1 + rows) * tap.every - 1
        return steps * self.dt, self.units(name)[columns]

    def activity_name(self, population: str | None = None) -> str:
        """Return the variable that holds a population's spikes, such as "E.x" or "E.spikes".

        The default is "E" or, in a model without that, the first population.
        """
        populations = self.model.circuit.populations
        if population is None:
            population = "E" if "E" in populations else next(iter(populations))
        if population not in populations:
            raise unknown("population", population, populations)
        return f"{population}.{'x' if populations[population].binary else 'spikes'}"

    def final(self, name: str) -> NDArray[Any]:
        """Return any variable as it stood at the end, recorded or not."""
        known = [*self._state, *(f"{each}.w" for each in self.model.circuit.projections)]
        if name not in known:
            raise unknown("variable", name, dict.fromkeys(known))
        with self._reading():
            return read_variable(self._state, name)

    def weights(self, projection: str, snapshot: int | None = None) -> csr_array:
        """Return a sparse matrix of target × source.

        It holds the last weights, or row `snapshot` of "<projection>.w".
        """
        populations, projections = self.model.circuit
        if projection not in projections:
            raise unknown("projection", projection, projections)
        ends = projections[projection]
        shape = populations[ends.target].size, populations[ends.source].size
        if snapshot is None:
            with self._reading():
                return weight_matrix(self._state, projection, shape)
        name = f"{projection}.w"
        tap = self._tap(name)
        if not -len(self[name]) <= snapshot < len(self[name]):
            raise InputError(f"there is no snapshot {snapshot}: {name!r} has {len(self[name])}")
        weights = self[name][snapshot]
        with self._reading():
            return recorded_matrix(self._state, tap, shape, weights)

    def to_neo(self) -> Any:
        """Return the recording as a `neo.Block`.

        It has a spike train for each recorded unit, silent or not, and the stimulus's labels.
        """
        from spikingsorn.storage.neo import to_neo

        return to_neo(self)

    def _extent(self) -> str:
        planned = "" if self.complete else f" of {self.steps_planned:,}"
        return f"{len(self):,}{planned} steps"

    def _tap(self, name: str) -> Tap:
        if name not in self._plan.taps:
            raise unknown("recorded variable", name, self.names)
        return self._plan.taps[name]

    def _reading(self) -> AbstractContextManager[None]:
        return self._run.reading() if self._run else nullcontext()

    def _rows(self, name: str, rows: slice) -> NDArray[Any]:
        with self._reading():
            return self._streams[name][rows]

    def _read(self, name: str, start: int, stop: int) -> NDArray[Any]:
        tap, stream = self._plan.taps[name], self._streams[name]
        if tap.kind == "values":
            return self._rows(name, slice(start, stop)).astype(tap.dtype, copy=False)
        if tap.kind == "bits":
            packed = self._rows(name, slice(start, stop))
            return np.unpackbits(packed, axis=1, count=tap.width, bitorder="little").view(bool)

        def step_of(row: int) -> int:
            return stream[row : row + 1][0, 0] - self.first_step

        with self._reading():
            first = bisect.bisect_left(range(len(stream)), start, key=step_of)
            last = bisect.bisect_left(range(len(stream)), stop, key=step_of)
            steps, columns = stream[first:last].T
        raster = np.zeros((stop - start, tap.width), bool)
        raster[steps - self.first_step - start, columns] = True
        return raster


def load_recording(path: str | PathLike[str]) -> Recording:
    """Open a run's HDF5 file or an exported program's folder.

    The run may be finished, running or killed. Nothing is compiled or evaluated, and recordings are
    read only as they are sliced.
    """
    from spikingsorn.storage.stored import StoredRun

    run = StoredRun(path)
    return Recording(run.plan, run.streams, run.state, run)


def _load_again(path: Path, run_id: int, steps: int) -> Recording:
    recording = load_recording(path)
    if not recording._run or recording._run.position.run_id != run_id:
        raise InputError(
            f"{path} has been replaced by another run since this recording was pickled"
        )
    if len(recording) != steps:
        raise InputError(
            f"{path} had {steps:,} steps when this recording was pickled, "
            f"and has {len(recording):,} now"
        )
    return recording
