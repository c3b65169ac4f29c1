"""A model's compiled code with a state: what a `Network` is made of."""

import os
import warnings
from collections.abc import Callable, Iterable
from functools import cache, partial

import numpy as np

from spikingsorn.compiler import toolchain
from spikingsorn.compiler.build import build
from spikingsorn.errors import InputError, SimulationError, unknown, whole_number
from spikingsorn.model import Model
from spikingsorn.runtime import state as states
from spikingsorn.runtime.backend import Backend
from spikingsorn.runtime.compiled import CompiledBackend
from spikingsorn.runtime.delays import deepened_histories
from spikingsorn.runtime.size import check_size
from spikingsorn.storage.state import State
from spikingsorn.units import quantity

_THREADED_FROM = 4096  # units, as in sorn/team.h


class Simulator:
    """A model's code and, once it has started or adopted one, a state with its backend.

    Attributes:
        written: The variables that a step may change.
        chunk: How many steps the run loop takes at a time.
    """

    state: State
    backend: Backend
    chunk: int

    def __init__(self, model: Model, seed: int, backend: str, threads: int) -> None:
        if backend not in ("cpp", "numpy"):
            raise unknown("backend", backend, ("cpp", "numpy"))
        self.model, self.seed = model, whole_number(seed, "the seed", high=2**63)
        self.threads = whole_number(threads, "threads", 1, 1024)
        check_size(model)
        self.build = build(model)
        self.layout = layout = self.build.layout
        self.written = [name for name, variable in layout.variables.items() if variable.written]
        self.activity = states.activity_names(layout)
        self.names = dict.fromkeys(states.public_names(layout))

        compiler = toolchain.find_compiler() if backend == "cpp" else None
        if backend == "cpp" and not compiler:
            _note_missing_compiler()
        if model.script and not compiler:
            raise InputError(
                "a network that was made from Brian2's needs the cpp backend, and a C++ compiler"
            )
        check_size(model, layout, all_pairs=not compiler)
        self.backend_name = "cpp" if compiler else "numpy"
        self._make_backend = self._compiled(compiler) if compiler else self._interpreted()

    def start(self) -> None:
        """Draw the wiring, and give the variables their initial values."""
        self.require_declarations("be built anew; load or copy the network")
        self._refuse_idle_values()
        self._set_up(None)
        declared = [population.initial for population in self.model.circuit.populations.values()]
        # The wiring must follow positions that the model gives.
        if any({"X", "Y"} & initial.keys() for initial in declared):
            self._set_up(self.state)

        for name in self.layout.connections:
            states.lift_default_bound(self.state, name)
        if fault := self.fault(name for name in self.state if "." in name):
            raise InputError(f"{fault} at the start; check its initial value")
        self.replace({})
        self.audit()

    def require_declarations(self, action: str) -> None:
        """Refuse what needs declarations, which a model made from a Brian2 network lacks."""
        if self.model.script:
            raise InputError(f"a model that was made from a Brian2 network cannot {action}")

    def adopt(self, state: State) -> None:
        """Take a state whose arrays are in the library's order."""
        self.state = {name: states.aligned(array) for name, array in state.items()}
        self.backend = self._make_backend(self.state)
        self.chunk = self.backend.first_chunk
        self.thaw()

    def replace(self, arrays: State) -> None:
        """Put other arrays in the place of some, with histories deep enough for the delays."""
        arrays = arrays | deepened_histories(self.layout, self.state | arrays)
        self.state.update({name: states.aligned(array) for name, array in arrays.items()})
        self.backend.forget()

    def thaw(self) -> None:
        """Turn every rule on, and give every signal its default."""
        for name, value in states.between_runs(self.model).items():
            self.state[name][0] = value

    def perform(self, phase: str, state: State | None = None) -> None:
        """Run a phase, if the model has it, on this state or on another."""
        if phase in self.layout.phases:
            backend = self.backend if state is None else self._make_backend(state)
            backend.perform(self.layout.phases.index(phase))

    def audit(self) -> None:
        """Refuse weights outside declared bounds, where the first change would crush them."""
        self.perform("audit")
        strays = {}
        for name, connection in self.layout.connections.items():
            counters = self.state.get(f"{connection.target}.{name}_strays")
            if counters is not None:
                strays[name] = int(counters.sum())
                counters[:] = 0
        for name, count in strays.items():
            if count:
                projection = self.model.circuit.projections[name]
                bounds = f"w_min = {projection.w_min or 0}"
                if projection.w_max:
                    bounds += f" and w_max = {projection.w_max}"
                raise InputError(
                    f"{count:,} weights of {name!r} lie outside its bounds, {bounds}; change either"
                )

    @property
    def step_count(self) -> int:
        """The steps taken so far."""
        return int(self.state["step"][0])

    def snapshot(self) -> State:
        """Return the state as it is now.

        Synaptic arrays that no step writes are shared: edits replace those.
        """

        def shared(name: str) -> bool:
            return self.layout.is_synaptic(name) and not self.layout.variables[name].written

        return {name: array if shared(name) else array.copy() for name, array in self.state.items()}

    def fault(self, names: Iterable[str] | None = None) -> str:
        """Return what is wrong with the state, if anything."""
        for name in self.written if names is None else names:
            values = self.state[name]
            if values.dtype.kind == "f" and not np.isfinite(values).all():
                return f"{self.shown_as(name)} is not finite"
            if name in self.activity and ((values != 0) & (values != 1)).any():
                return f"{name} is neither 0 nor 1"
        return ""

    def shown_as(self, name: str) -> str:
        """Return how messages name an array, which may be one that users do not see."""
        owner, _, variable = name.rpartition(".")
        if not self.layout.variables[name].hidden:
            return name
        projections = [
            each
            for each in self.layout.connections
            if each == owner or variable.startswith(f"{each}_")
        ]
        return f"{max(projections, key=len)}.w" if projections else f"the input of {owner}"

    def check(self, before: State) -> None:
        """Raise an error if the state has a fault, after going back to the snapshot `before`."""
        if fault := self.fault():
            reached = self.step_count
            self.restore(before)
            raise SimulationError(
                f"{fault} after step {reached:,}. "
                "Look for a division by zero or a rate that is too high. "
                f"The network is back at step {self.step_count:,}"
            )

    def restore(self, snapshot: State) -> None:
        """Go back to a snapshot of what steps write."""
        for name in self.written:
            if self.layout.is_synaptic(name):  # growth may have changed its length
                self.state[name] = states.aligned(snapshot[name].copy())
            else:
                self.state[name][:] = snapshot[name]
        self.backend.forget()

    def _set_up(self, positions: State | None) -> None:
        self.adopt(states.initial_state(self.model, self.layout, self.seed, positions))
        self.perform("setup")

    def _refuse_idle_values(self) -> None:
        model, used = self.model, self.model.circuit_parameters | self.layout.variables.keys()
        if any(group.listens for group in self.layout.groups.values()):
            used |= model.input_parameters
        for name in sorted(model.values.keys() - used):
            parameter = model.declared[name]
            given, usual = model.values[name], model.presets.get(name, parameter.default)
            numeric = None not in (given, usual) and not parameter.choices
            same = given == usual or (numeric and quantity(given) == quantity(usual))
            if not same:
                raise InputError(
                    f"nothing in this model reads the parameter {name!r}, "
                    f"so {given!r} would have no effect"
                )

    def _compiled(self, compiler: list[str]) -> Callable[[State], Backend]:
        large = max(group.size for group in self.layout.groups.values()) >= _THREADED_FROM
        threads = 1
        if large:
            limit = int(os.environ.get("SPIKINGSORN_MAX_THREADS", self.threads))
            threads = min(self.threads, limit)
        library = toolchain.compile_library(self.build.source, compiler)
        return partial(CompiledBackend, library, threads=threads)

    def _interpreted(self) -> Callable[[State], Backend]:
        from spikingsorn.runtime.interpreted import InterpretedBackend

        return partial(InterpretedBackend, self.build.program)


@cache
def _note_missing_compiler() -> None:
    warnings.warn(
        "no C++ compiler was found, so the numpy backend is used: "
        "the same spikes, but hundreds of times slower. "
        "Install g++ or clang++, or name a compiler in CXX.",
        stacklevel=4,
    )
