"""The `Network`: one model with its wiring and state, and everything that can be done with it."""

from __future__ import annotations  # for `inspect.signature`, as some types are not imported

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from spikingsorn.display import as_html
from spikingsorn.errors import InputError, unknown, whole_number
from spikingsorn.model import Model, load_model
from spikingsorn.model.summary import summary
from spikingsorn.runtime import editing, loop, taps
from spikingsorn.runtime.feed import Feed, as_stimulus, pools_of, refuse_unheard
from spikingsorn.runtime.lesions import lesioned
from spikingsorn.runtime.live import Live
from spikingsorn.runtime.loading import simulator_of
from spikingsorn.runtime.readings import reading
from spikingsorn.runtime.simulator import Simulator
from spikingsorn.runtime.state import noise_key, random_stream
from spikingsorn.stimuli import Stimulus
from spikingsorn.stimuli.builders import as_alphabet
from spikingsorn.storage.plan import RunPlan
from spikingsorn.storage.recording import Recording, load_recording
from spikingsorn.storage.state import read_variable, weight_matrix
from spikingsorn.units import Duration, is_quantity, quantity, whole_steps

if TYPE_CHECKING:
    import brian2
    from scipy.sparse import csr_array

File = str | PathLike[str]
Records = Sequence[str | taps.Record] | str | taps.Record | None
Names = Iterable[str] | str


class Network:
    """A model with a seed, wiring and state, which can be run, read, edited and saved.

    `net["E.T"]` returns a read-only copy of any variable, in SI units. Assign to `net["E.T"]`, or
    to `net["E.T", units]` for some entries, numbers in SI units or quantities; the change counts
    from the next step. Parameters that the steps read work alike: `net["eta_stdp"]`.

    Args:
        model: A `Model`, or what `load_model` takes.
        seed: Fixes the wiring, the pools, the noise, and random stimuli that have no seed of their
            own.
        alphabet: The symbols that get a pool of units. By default, those of the first stimulus that
            has any.
        backend: "cpp" for compiled code, or "numpy", which needs no compiler. Both give the same
            spikes.
        threads: For networks of 4,096 units or more. The results do not depend on it.
    """

    _live: Live | None = None

    def __init__(
        self,
        model: Model | File,
        seed: int = 0,
        alphabet: Iterable[Any] = (),
        backend: str = "cpp",
        threads: int = 1,
    ) -> None:
        model = model if isinstance(model, Model) else load_model(model)
        self._simulator = Simulator(model, seed, backend, threads)
        self._alphabet = as_alphabet(() if alphabet is None else alphabet)
        self._pools = self._draw_pools(self._alphabet)
        try:
            self._simulator.start()
        except InputError as error:
            raise type(error)(f"{model.origin or model.name}: {error}") from None

    def run(
        self,
        stimulus: Any = None,
        steps: Duration | None = None,
        record: Records = None,
        freeze: Names = (),
        to: File | None = None,
        force: bool = False,
        checkpoint_every: Duration = loop.CHECKPOINT_SECONDS,
        progress: bool | None = None,
    ) -> Recording:
        """Simulate, and return the recording.

        The result does not depend on how a run is cut into calls.

        Args:
            stimulus: A `Stimulus`, a string, a list of symbols, or an array of drive
                (steps × units), for the first population; or a dictionary of these by population.
                It is shown from its start.
            steps: A count, or a time such as "10 s". By default the stimulus's length.
            record: Names of variables, or `Record` objects. By default "E.x", or "E.spikes" for
                spiking neurons.
            freeze: The rules to skip during this run.
            to: An HDF5 file to stream to. It gets a checkpoint every `checkpoint_every` seconds,
                from which `resume` continues. An existing file is replaced only with `force`.
            progress: Whether to show a bar; by default after a second, in a terminal or a notebook.
        """
        interval = loop.checkpoint_interval(checkpoint_every)
        with self._feeding(stimulus, steps, record, freeze) as feed:
            if to is None:
                return loop.to_memory(self._simulator, feed, progress)
            from spikingsorn.storage.runfile import RunWriter

            with RunWriter(to) as writer:
                writer.begin(feed.plan, self._simulator.state, force)
                loop.to_file(self._simulator, feed, writer, interval, progress)
        return load_recording(to)

    @contextmanager
    def live(self, freeze: Names = ()) -> Iterator[Live]:
        """Yield an object whose `step` advances the network by one step, for closed loops."""
        self._refuse_while_live()
        with loop.frozen(self._simulator, self._rules(freeze)):
            self._live = Live(self._simulator, self._alphabet, self._pools)
            try:
                yield self._live
            finally:
                live, self._live = self._live, None
                live.close()

    def __getitem__(self, key: str | tuple[str, Any]) -> NDArray[Any]:
        state = self._simulator.state
        if isinstance(key, str) and key not in state:
            value = self.model.parameters.get(key)
            if is_quantity(value):
                return np.float64(quantity(value).value)  # type: ignore[return-value]
        name, index = self._entry(key)
        return reading(read_variable(state, name)[index if "." in name else 0])

    def __setitem__(self, key: str | tuple[str, Any], values: Any) -> None:
        if isinstance(key, str) and key in self.model.declared:
            name, index = key, None
        else:
            name, index = self._entry(key)
        if "." in name:
            editing.assign(self._simulator, name, index, values)
        else:
            editing.set_parameter(self._simulator, name, values, live=bool(self._live))
        self._edited()

    def __iter__(self) -> Iterator[str]:
        """Yield the names of the variables."""
        return iter(self._simulator.names)

    def __repr__(self) -> str:
        groups = self._simulator.layout.groups
        sizes = ", ".join(f"{group.size:,} {name}" for name, group in groups.items())
        details = f"{sizes}; seed {self.seed}; step {self.step_count:,}; {self.backend}"
        return f"<Network {self.model.name}: {details}>"

    def _repr_html_(self) -> str:
        tables = summary(self.model)
        tables["Projections"] = [
            {**row, "Synapses": f"{len(self[name + '.i']):,}"}
            for name, row in zip(self.model.circuit.projections, tables["Projections"], strict=True)
        ]
        tables["Variables"] = [{"Name": name} for name in self if "." in name]
        lead = f"Seed {self.seed}, at step {self.step_count:,} ({self.step_count * self.dt:g} s)"
        return as_html(f"Network of {self.model.name}", lead, tables)

    @property
    def model(self) -> Model:
        """The model, with the parameter values that hold now."""
        return self._simulator.model

    @property
    def seed(self) -> int:
        """The seed that the network was built with."""
        return self._simulator.seed

    @property
    def backend(self) -> str:
        """Either "cpp" or "numpy"."""
        return self._simulator.backend_name

    @property
    def threads(self) -> int:
        """The most threads that a run may use."""
        return self._simulator.threads

    @property
    def alphabet(self) -> tuple[str, ...]:
        """The symbols that have a pool."""
        return self._alphabet

    @property
    def step_count(self) -> int:
        """The steps taken since the network was built."""
        return self._simulator.step_count

    @property
    def dt(self) -> float:
        """The seconds that one step stands for."""
        return self.model.dt

    @property
    def pools(self) -> Mapping[str, NDArray[np.int32]]:
        """The units of the first population that each symbol drives."""
        return self.pools_of(self._simulator.layout.input_group)

    def pools_of(self, population: str) -> Mapping[str, NDArray[np.int32]]:
        """Return the units of any population that each symbol drives."""
        layout = self._simulator.layout
        if population not in layout.groups:
            raise unknown("population", population, layout.groups)
        if population == layout.input_group:
            pools = self._pools.copy()
        else:
            pools = pools_of(self.model, self.seed, population, len(self._alphabet))
        return MappingProxyType(dict(zip(self._alphabet, reading(pools), strict=True)))

    def weights(self, projection: str) -> csr_array:
        """Return a new sparse matrix of target × source.

        A synapse whose weight is zero is a stored zero.
        """
        return weight_matrix(self._simulator.state, projection, self._shape(projection))

    def set_weights(self, projection: str, matrix: Any) -> None:
        """Set wiring and weights from a matrix of target × source.

        The synapses are a sparse matrix's stored entries, or a dense one's non-zeros.
        """
        self._shape(projection)
        editing.rewire(self._simulator, projection, matrix)
        self._edited()

    def reset(self, keep: Names = ()) -> None:
        """Put the activity back as it was when the network was built, and leave what was learnt.

        Activity is what a population's own equations, `update` and `reset` change, refractoriness,
        the spikes in flight, and what rules declare `transient`, such as traces and adaptation.
        `keep` names variables among those to leave alone. The step count goes on, so each trial has
        its own noise.
        """
        editing.reset(self._simulator, [keep] if isinstance(keep, str) else list(keep))
        self._edited()

    def lesion(self, name: str, units: Any = None) -> None:
        """Cut a projection, or remove some `units` of a population (all by default).

        Removed units lose their synapses, keep their numbers and never fire again, and nothing
        grows back. The first lesion of a population adds a rule to the model, which is then
        compiled once more.
        """
        self._refuse_while_live()
        self._simulator = lesioned(self._simulator, name, units)

    def copy(self, seed: int | None = None) -> Network:
        """Return an independent network in the same state.

        It draws the same noise, unless it is given a `seed`.
        """
        simulator = copy.copy(self._simulator)
        simulator.adopt(self._simulator.snapshot())
        if seed is not None:
            simulator.state["noise_key"][0] = noise_key(whole_number(seed, "the seed", high=2**63))
        return self._of(simulator, self._alphabet, self._pools)

    __copy__ = copy

    def save(self, path: File, force: bool = False) -> None:
        """Write the model and the whole state to an HDF5 file.

        An existing file is replaced only with `force`.
        """
        from spikingsorn.storage.runfile import RunWriter

        with RunWriter(path) as writer:
            plan = self._plan(self._alphabet, self._pools, Stimulus())
            writer.begin(plan, self._simulator.state, force)

    @classmethod
    def load(cls, path: File, backend: str = "cpp", threads: int = 1) -> Network:
        """Return the network at a file's last checkpoint.

        `path` is a saved network, a run's file or an exported program's folder.

        The file's equations are code that gets compiled and run: load only files that you trust.
        """
        from spikingsorn.storage.stored import StoredRun

        run = StoredRun(path)
        return cls._of(simulator_of(run, backend, threads), run.plan.alphabet, run.plan.pools)

    @classmethod
    def from_brian2(
        cls,
        network: brian2.Network,
        seed: int = 0,
        threads: int = 1,
        namespace: dict[str, Any] | None = None,
    ) -> Network:
        """Return a `brian2.Network` in its present state as one of ours, free of the script.

        Objects keep their names, as in `net["cells.v"]`, and the script's constants become
        parameters. These are looked up as `brian2.run` does it, or in `namespace`. `seed` fixes the
        random numbers from here on. Monitors are left out, and whatever cannot be stored, such as a
        `network_operation`, is refused by name.
        """
        from spikingsorn.runtime.conversion import converted

        model, state = converted(network, whole_number(seed, "the seed", high=2**63), namespace)
        simulator = Simulator(model, seed, "cpp", threads)
        simulator.adopt(state)
        return cls._of(simulator, (), pools_of(model, seed, simulator.layout.input_group, 0))

    def export(
        self,
        folder: File,
        stimulus: Any = None,
        steps: Duration | None = None,
        record: Records = None,
        freeze: Names = (),
        force: bool = False,
    ) -> Path:
        """Write a C++ project that does what `run` would with these arguments, without Python.

        `make && ./sorn` runs it; `load_recording` and `Network.load` read the folder afterwards.
        """
        from spikingsorn.runtime.export.folder import write_project

        twin = self.copy()
        with twin._feeding(stimulus, steps, record, freeze) as feed:
            return write_project(Path(folder).expanduser(), twin._simulator, feed, force)

    def to_brian2(
        self, stimulus: Any = None, steps: Duration | None = None, freeze: Names = ()
    ) -> brian2.Network:
        """Return a `brian2.Network` with this state and stimulus, on Brian2's current device.

        Its objects are named as here ("E", "E_to_E", ...) and share one clock, of step `dt`. It
        gives the same spikes.
        """
        from spikingsorn.runtime.stock import to_brian2

        twin = self.copy()
        with twin._feeding(stimulus, steps, [], freeze) as feed:
            return to_brian2(twin._simulator, feed.job(0, feed.plan.steps))

    def __getstate__(self) -> tuple[Any, ...]:
        return (
            self.model,
            self.seed,
            self.backend,
            self.threads,
            self._alphabet,
            self._pools,
            self._simulator.state,
        )

    def __setstate__(self, fields: tuple[Any, ...]) -> None:
        *settings, self._alphabet, self._pools, state = fields
        self._simulator = Simulator(*settings)
        self._simulator.adopt({name: np.array(array) for name, array in state.items()})

    @classmethod
    def _of(
        cls, simulator: Simulator, alphabet: tuple[str, ...], pools: NDArray[np.int32]
    ) -> Network:
        network = cls.__new__(cls)
        network._simulator, network._alphabet, network._pools = simulator, alphabet, pools
        return network

    def _draw_pools(self, alphabet: tuple[str, ...]) -> NDArray[np.int32]:
        return pools_of(self.model, self.seed, self._simulator.layout.input_group, len(alphabet))

    def _plan(
        self, alphabet: tuple[str, ...], pools: NDArray[np.int32], stimulus: Stimulus
    ) -> RunPlan:
        return RunPlan(
            self.model, self.seed, alphabet, pools, self.step_count, stimulus=stimulus.to_data()
        )

    @contextmanager
    def _feeding(
        self, given: Any, steps: Duration | None, record: Records, freeze: Names
    ) -> Iterator[Feed]:
        """Check the arguments of a run, and yield its feed while the rules are frozen."""
        self._refuse_while_live()
        if given is None and steps is None:
            raise InputError("give a stimulus, or `steps` for a run without input")
        simulator, stimulus = self._simulator, as_stimulus(given, self.dt).seeded(self._seed_for)
        alphabet, pools = self._alphabet, self._pools
        if not alphabet and stimulus.alphabet:
            alphabet, pools = stimulus.alphabet, self._draw_pools(stimulus.alphabet)

        plan = self._plan(alphabet, pools, stimulus)
        plan.steps = len(stimulus) if steps is None else whole_steps(steps, self.dt, "steps")
        plan.frozen, plan.taps = self._rules(freeze), taps.resolve(record, simulator)
        feed = Feed(stimulus, plan, simulator.layout)
        for source in feed.sources:
            refuse_unheard(simulator.layout, source.population, source is feed.symbolic)
        if plan.taps and feed.symbolic:
            plan.taps |= taps.resolve("symbol", simulator)

        with loop.frozen(simulator, plan.frozen):
            try:
                yield feed
            finally:
                if self.step_count > plan.first_step:  # a refused run does not settle the alphabet
                    self._alphabet, self._pools = alphabet, pools

    def _seed_for(self, stimulus: Stimulus, population: str) -> int:
        """Return the seed of random words that have none.

        Stretches that are run in order share that of the whole.
        """
        purpose = f"words {self.step_count - stimulus.start}"
        if population not in ("", self._simulator.layout.input_group):
            purpose += f" for {population}"
        return int(random_stream(self.seed, purpose).integers(2**62))

    def _rules(self, freeze: Names) -> tuple[str, ...]:
        if not isinstance(freeze, Iterable):
            raise InputError(
                f"`freeze` takes a list of rules, such as {list(self.model.rule_names)}"
            )
        names = (freeze,) if isinstance(freeze, str) else tuple(freeze)
        for name in names:
            if name not in self.model.rule_names:
                raise unknown("rule", name, self.model.rule_names)
        return names

    def _refuse_while_live(self) -> None:
        if self._live:
            raise InputError("the network is inside `with net.live()`; leave that block first")

    def _edited(self) -> None:
        if self._live:
            self._live.edited()

    def _entry(self, key: str | tuple[str, Any]) -> tuple[str, Any]:
        name, index = key if isinstance(key, tuple) else (key, slice(None))
        if name not in self._simulator.names:
            raise unknown("variable", name, self._simulator.names)
        return name, index

    def _shape(self, projection: str) -> tuple[int, int]:
        layout = self._simulator.layout
        if projection not in layout.connections:
            raise unknown("projection", projection, layout.connections)
        return layout.shape(projection)
