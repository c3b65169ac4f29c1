"""A prepared `brian2.Network` as a program on Brian2's own arrays."""

import ast
from dataclasses import dataclass, replace
from typing import Any

import brian2 as b2
import numpy as np
from brian2.codegen.runtime.cython_rt import CythonCodeObject
from brian2.codegen.runtime.numpy_rt import NumpyCodeObject
from brian2.core.variables import ArrayVariable, Constant
from brian2.groups.group import CodeRunner
from brian2.synapses.synapses import SynapticPathway
from numpy.typing import NDArray

from spikingsorn.compiler.pointers import C_TYPES
from spikingsorn.compiler.program import SCALAR, Array, Block, Clock, Synapses
from spikingsorn.compiler.reading import Captured, Reader
from spikingsorn.compiler.scripts.calls import Calls, NoiseArrays, NotCompilableError
from spikingsorn.compiler.scripts.queues import Queue, step_of

_STAGED_BYTES = 2**20  # for each recorded variable
# Brian2's name for each array that a SpikeGeneratorGroup's block needs.
_REPLAY_ARRAYS = {
    "period": "_period_bins",
    "next": "_lastindex",
    "timebins": "_timebins",
    "units": "neuron_index",
}


@dataclass
class Staging:
    """The rows that wait for a monitor.

    Attributes:
        staged: Their number, and how many may wait when a step begins.
    """

    monitor: b2.BrianObject
    staged: NDArray[np.int64]
    rows: dict[str, NDArray[Any]]


def clocks_of(objects: list[b2.BrianObject]) -> list[b2.Clock]:
    """Return the clocks of some objects, in the order of their first use."""
    return list(dict.fromkeys(obj._clock for obj in objects))


def does_something(obj: b2.BrianObject) -> bool:
    """Whether Brian2 has anything to do at an object's turn. A group only holds variables."""
    return obj.active and (bool(obj.code_objects) or _has_own_run(obj))


class Script(Reader):
    """The program of a network's objects, whose code was captured while Brian2 prepared them.

    Attributes:
        added: The arrays that are ours rather than Brian2's.
        hosted: The objects that are left to Python, each with the reason, numbered from 1.
    """

    def __init__(
        self, objects: list[b2.BrianObject], clocks: list[b2.Clock], users_cpp: bool = True
    ) -> None:
        super().__init__()
        self.added: dict[str, NDArray[Any]] = {}
        self.hosted: dict[int, tuple[b2.BrianObject, str]] = {}
        self.queues: list[Queue] = []
        self.stagings: list[Staging] = []
        self._clocks, self._users_cpp = clocks, users_cpp
        self._owners: dict[str, str] = {}
        self._calls_back = any(map(_has_own_run, objects))

        self._key = self.add(np.zeros(1, np.int64), "noise_key")
        self._origins = [self.add(np.zeros(1, np.int64), "number") for _ in clocks]
        for clock in clocks:
            step, t, dt = (self.name(clock.variables[name]) for name in ("timestep", "t", "dt"))
            self.program.clocks.append(Clock(step, t, dt))
        for obj in objects:
            self._clock = next(k for k, clock in enumerate(clocks) if clock is obj._clock)
            try:
                blocks = self.blocks_of(obj)
            except NotCompilableError as reason:
                place = len(self.hosted) + 1
                self.hosted[place] = obj, str(reason)
                blocks = [Block("python", "host", numbers={"place": place})]
            self.program.step += [replace(block, clock=self._clock) for block in blocks]
        # Python can write any array between two steps.
        self.program.arrays = {
            name: replace(array, constant=False) for name, array in self.program.arrays.items()
        }

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Return the program's arrays in its order, as they are now: Brian2 moves growing ones."""
        arrays = self.added | {name: variable.get_value() for variable, name in self.names.items()}
        return {name: arrays[name] for name in self.program.arrays}

    def start_noise(self, key: int, since: float = 0.0) -> None:
        """Set the key of the random numbers, and the time from which their steps count."""
        self.added[self._key][0] = key
        for origin, clock in zip(self._origins, self._clocks, strict=True):
            self.added[origin][0] = round(since / clock.dt_)

    def new_name(self, variable: ArrayVariable) -> str:
        # Brian2 numbers the objects that a script leaves unnamed, differently in each notebook cell
        # and loop.
        brians_name = getattr(variable.owner, "name", "")
        owner = self._owners.setdefault(brians_name, f"object{len(self._owners)}")
        name = f"{owner}.{variable.name}"
        return f"{name}{len(self.names)}" if name in self.program.arrays else name

    def add(self, values: NDArray[Any], word: str, constant: Constant | None = None) -> str:
        """Add an array of our own to the program, and return its name."""
        name = word if word == "noise_key" else f"_{word}{len(self.added)}"
        self.added[name] = np.ascontiguousarray(values)
        self.program.arrays[name] = Array(values.dtype.name, scalar=word in ("number", "noise_key"))
        return name

    def name(self, variable: ArrayVariable, name: str = "", scratch: bool = False) -> str:
        if np.dtype(variable.dtype).name not in C_TYPES or getattr(variable, "ndim", 1) != 1:
            raise NotCompilableError(
                f"the variable {variable.name!r} is no flat array of plain numbers"
            )
        return super().name(variable, name, scratch)

    def adapt(self, block: Block, code: Captured) -> None:
        step, origin = self.program.clocks[self._clock].step, self._origins[self._clock]
        support = self.program.support if self._users_cpp else None
        Calls(block, code, self.add, NoiseArrays(self._key, step, origin), support).rewrite()

    def synapses_of(self, code: Captured) -> str:
        key = self.synapses(code.owner)
        if code.template_name != "synapses" or not self._calls_back:
            return key
        # In Brian2, synapses that are made during a run carry spikes only from the next one.
        at_start = f"{key}_at_start"
        if at_start not in self.program.synapses:
            pre, post = [
                self.add(code.owner.variables[f"_synaptic_{end}"].get_value().copy(), end)
                for end in ("pre", "post")
            ]
            live = self.program.synapses[key]
            self.program.synapses[at_start] = Synapses(live.sources, live.targets, pre, post)
        return at_start

    def blocks_of(self, obj: b2.BrianObject) -> list[Block]:
        """Return the blocks that do what an object does."""
        code = getattr(obj, "codeobj", None)
        if _has_own_run(obj):
            raise NotCompilableError("it is written in Python")
        if not (isinstance(obj, CodeRunner) and isinstance(code, Captured)):
            raise NotCompilableError("it has code of its own kind")
        if code.codeobj_class not in (NumpyCodeObject, CythonCodeObject):
            raise NotCompilableError("it needs a special code generator, such as GSL's")
        if len(obj.code_objects) != 1 + (code.template_name == "synapses"):
            raise NotCompilableError("it has further code of its own")

        try:
            block = self.block(code, f"{code.template_name}{len(self.program.step)}")
        except TypeError as error:  # Brian2 then raises it in its own way
            raise NotCompilableError(str(error)) from None
        _check_scalars(block)
        if block.kind == "pathway":
            return self._with_delays(block, obj)
        if block.kind == "replay":
            self.read_events(block, obj.variables["_spikespace"])
            for role, name in _REPLAY_ARRAYS.items():
                block.arrays[role] = self.name(obj.variables[name])
        if block.kind.startswith("record_"):
            self._stage(block, obj)
        return [block]

    def _with_delays(self, block: Block, pathway: SynapticPathway) -> list[Block]:
        """Give a pathway a history of its own, and the spikes that wait in Brian2's queue."""
        delays, clock = pathway.variables["delay"].get_value(), pathway.clock
        extremes = (delays.min(), delays.max()) if len(delays) else (0, 0)
        shortest, longest = (int(delay / clock.dt_ + 0.5) for delay in extremes)
        if shortest < 0:
            raise NotCompilableError("it has a negative delay")
        history = np.zeros((longest + 1, block.size + 1), np.int32)
        queue = Queue(pathway, history, callbacks_before=len(self.hosted))
        pending = queue.take_over(step_of(clock))
        if not longest and not len(pending):
            return [block]

        self.queues.append(queue)
        block.numbers["uniform"] = uniform = shortest == longest
        block.arrays["history"] = self.add(history.reshape(-1), "history")
        block.arrays["pending"] = queue.pending = self.add(pending, "pending")
        block.arrays["delay"] = self.add((delays[:1] if uniform else delays).astype(float), "delay")
        kept = {role: block.arrays[role] for role in ("events", "history")}
        return [Block(f"{block.name}_spikes", "remember", size=block.size, arrays=kept), block]

    def _stage(self, block: Block, monitor: b2.BrianObject) -> None:
        variables, clock = monitor.variables, self.program.clocks[self._clock]
        shapes: dict[str, tuple[int, ...]]
        if block.kind == "record_states":
            if "t" in monitor.record_variables:
                raise NotCompilableError("it records `t` as a variable")
            block.arrays["indices"] = self.name(variables["_indices"])
            shapes = dict.fromkeys(monitor.record_variables, (monitor.n_indices,))
            shapes["t"] = ()
        else:
            start, stop = (int(variables[f"_source_{end}"].value) for end in ("start", "stop"))
            block.numbers = {"start": start, "stop": stop}
            shapes = dict.fromkeys(sorted(getattr(monitor, "record_variables", ("t", "rate"))), ())
        if block.kind == "record_rate":
            self.read_events(block, variables["_spikespace"])
        if block.kind == "record_events":
            block.arrays["count"] = self.name(variables["count"])

        limit = _STAGED_BYTES // 8 // max(1, getattr(monitor, "n_indices", 1))
        room = limit + (block.size if block.kind == "record_events" else 1)
        rows = {}
        for name, shape in shapes.items():
            rows[name] = np.empty((room, *shape), variables[name].dtype)
            block.arrays[f"_to_record_{name}"] = self.add(rows[name].reshape(-1), "rows")
        staging = Staging(monitor, np.array([0, limit]), rows)
        block.arrays |= {"staged": self.add(staging.staged, "staged"), "t": clock.t, "dt": clock.dt}
        self.stagings.append(staging)


def _has_own_run(obj: b2.BrianObject) -> bool:
    return type(obj).run is not b2.BrianObject.run or "run" in vars(obj)


def _check_scalars(block: Block) -> None:
    """Leave to Brian2 some uses of shared variables.

    They are those that it refuses, and those that mean more than one statement.
    """
    scalar_names = {name for name, access in block.accesses.items() if access.index == SCALAR}
    for statement in block.statements:
        may_write = statement.scalar and block.kind in ("units", "sweep")
        if statement.name in scalar_names and not may_write:
            raise NotCompilableError(f"it writes to the shared variable {statement.name!r}")
        if statement.scalar:
            nodes = ast.walk(ast.parse(statement.expression))
            read = {node.id for node in nodes if isinstance(node, ast.Name)}
            if read & block.accesses.keys() - scalar_names:
                raise NotCompilableError(
                    f"it sets the shared variable {statement.name!r} from one that is not"
                )
