"""A `brian2.Network` as a model and a state of ours.

The model holds the program that Brian2's objects amount to.
"""

import warnings
from dataclasses import asdict, replace
from typing import Any

import brian2 as b2
import numpy as np
from brian2.core.namespace import DEFAULT_UNITS, get_local_namespace
from brian2.core.variables import ArrayVariable, Constant
from brian2.devices.device import RuntimeDevice
from numpy.typing import NDArray

from spikingsorn.compiler.effects import arrays_used
from spikingsorn.compiler.layout import Connection, Group, Layout, Variable
from spikingsorn.compiler.program import Array, Block
from spikingsorn.compiler.reading import capturing, whole_groups
from spikingsorn.compiler.scripts.script import Script, clocks_of, does_something
from spikingsorn.errors import InputError
from spikingsorn.model import Model, Population, Projection
from spikingsorn.model.circuit import Area
from spikingsorn.runtime.state import noise_key
from spikingsorn.storage.state import State
from spikingsorn.units import Quantity, unit_name

_MONITORS = b2.EventMonitor, b2.StateMonitor, b2.PopulationRateMonitor
_GROUPS = b2.NeuronGroup, b2.PoissonGroup, b2.SpikeGeneratorGroup
_TAKEN = {"step", "symbol", "noise_key", *Area().parameters}


def converted(
    network: b2.Network, seed: int, namespace: dict[str, Any] | None
) -> tuple[Model, State]:
    """Return the model and the present state of a Brian2 network, which stays as it is."""
    if namespace is None:
        namespace = get_local_namespace(level=2)  # that of `from_brian2`'s caller
    if not isinstance(network, b2.Network):
        raise InputError(
            f"from_brian2 takes a brian2.Network, such as Network(collect()), not {network!r}"
        )
    if not isinstance(b2.get_device(), RuntimeDevice):
        raise InputError(
            "a standalone network has no state to take; "
            "build it on the runtime or the spikingsorn device"
        )

    everything = network.sorted_objects
    if monitors := [obj.name for obj in everything if isinstance(obj, _MONITORS)]:
        warnings.warn(
            f"the monitors {', '.join(monitors)} are left out; pass `record` to run instead",
            stacklevel=3,
        )
    network._clocks = set(clocks_of(everything))
    for clock in network._clocks:
        clock.set_interval(network.t, network.t)
    with capturing():
        network.before_run(namespace)

    objects = [obj for obj in everything if not isinstance(obj, _MONITORS)]
    script = _NamedScript(objects)
    for obj, reason in script.hosted.values():
        raise InputError(f"{obj.name!r} cannot be stored, because {reason}")
    script.start_noise(noise_key(seed))
    return script.model(network.name), script.state()


class _NamedScript(Script):
    """A script whose arrays have the names that users know. Its clocks tick with the fastest."""

    def __init__(self, objects: list[b2.BrianObject]) -> None:
        self._groups = [obj for obj in objects if isinstance(obj, _GROUPS)]
        self._projections = [obj for obj in objects if isinstance(obj, b2.Synapses)]
        self._parameters: dict[str, Quantity] = {}
        self._variables: dict[str, ArrayVariable] = {}
        if not self._groups:
            raise InputError("the Brian2 network has no group of neurons")

        acting = [obj for obj in objects if does_something(obj)]
        clocks = sorted(clocks_of([*self._groups, *acting]), key=lambda clock: clock.dt_)
        self._fastest = clocks[0]
        ratios = [self._ratio(clock) for clock in clocks]
        super().__init__(acting, clocks)

        program = self.program
        program.clocks = [
            replace(clock, ratio=ratio) for clock, ratio in zip(program.clocks, ratios, strict=True)
        ]
        program.step = [replace(block, every=ratios[block.clock]) for block in program.step]
        for owner in (*self._groups, *self._projections):
            self._add_variables(owner)
        for group in self._groups:
            self._add_history(group)
        self._add_named("symbol", np.full(1, -1, np.int32), scalar=True)

    def new_name(self, variable: ArrayVariable) -> str:
        owner = variable.owner
        if owner.name == self._fastest.name and variable.name != "t":
            return {"timestep": "step", "dt": "dt"}[variable.name]
        name = {"_synaptic_pre": "i", "_synaptic_post": "j"}.get(variable.name, variable.name)
        name = f"{owner.name}.{name}"
        return f"{name}{len(self.names)}" if name in self.program.arrays else name

    def add(self, values: NDArray[Any], word: str, constant: Constant | None = None) -> str:
        """Make each of the script's constants a parameter, under its name unless that is taken."""
        if constant is None or not _can_be_parameter(constant.name, values):
            return super().add(values, word)
        name, meaning = constant.name, Quantity(values.item(), unit_name(constant.dim))
        while name in _TAKEN or self._parameters.setdefault(name, meaning) != meaning:
            name += "_"
        self._add_named(name, values, scalar=True)
        return name

    def model(self, name: str) -> Model:
        """Return a model whose declarations describe the objects, and whose `script` runs them."""
        parameters = {
            key: {
                "default": value if unit == "1" else f"{value!r} {unit}",
                "whole": isinstance(value, int),
            }
            for key, (value, unit) in self._parameters.items()
        }
        populations = [
            Population(
                name=group.name,
                size=len(group),
                threshold=getattr(group, "events", {}).get("spike") or "False",
            )
            for group in self._groups
        ]
        populations[0] = populations[0].replace(parameters=parameters)
        layout = self._layout()
        projections = [
            Projection(
                name=key, source=each.source, target=each.target, probability=0, w_min="-inf"
            )
            for key, each in layout.connections.items()
        ]
        return Model(
            name=name,
            description="Made from a Brian2 network",
            populations=tuple(populations),
            projections=tuple(projections),
            values={"dt": f"{self._fastest.dt_!r} second"},
            script={"program": asdict(self.program), "layout": asdict(layout)},
        )

    def state(self) -> State:
        """Return copies of the arrays, in the library's order."""
        return {name: array.copy() for name, array in self.arrays().items()}

    def _add_named(self, name: str, values: NDArray[Any], scalar: bool = False) -> None:
        self.added[name] = values
        self.program.arrays[name] = Array(values.dtype.name, scalar=scalar)

    def _ratio(self, clock: b2.Clock) -> int:
        """Return how many of the fastest clock's steps make one of this clock's."""
        fastest = self._fastest
        if type(clock) is not b2.Clock:
            raise InputError(
                f"the clock {clock.name!r} cannot be stored, because its steps are irregular"
            )
        ratio = clock.dt_ / fastest.dt_
        if abs(ratio - round(ratio)) > 1e-9:
            raise InputError(
                f"the step of the clock {clock.name!r} must be a whole multiple of {fastest.dt}"
            )
        for group in self._groups:
            if group._clock is clock and round(ratio) > 1 and "_spikespace" in group.variables:
                raise InputError(
                    f"{group.name!r} fires on a slower clock than the fastest, "
                    "so it cannot be recorded"
                )
        return round(ratio)

    def _add_variables(self, owner: b2.Group) -> None:
        """Add the variables that no statement uses too, and note those that users see."""
        if isinstance(owner, b2.Synapses):
            self.synapses(owner)
        for key, variable in owner.variables.items():
            if not isinstance(variable, ArrayVariable) or variable.owner.name != owner.name:
                continue
            is_end = key in ("_synaptic_pre", "_synaptic_post")
            is_public = key == variable.name and not key.startswith("_") and not variable.read_only
            if is_end or is_public:
                self._variables[self.name(variable)] = variable

    def _add_history(self, group: b2.Group) -> None:
        """Keep each step's spikes where a recording finds them."""
        name = f"{group.name}.history"
        if name in self.program.arrays:
            raise InputError(
                f"{group.name!r} cannot be stored, because it has a variable named `history`"
            )
        self._add_named(name, np.zeros(len(group) + 1, np.int32))
        if "_spikespace" in group.variables:
            arrays = {"events": self.name(group.variables["_spikespace"]), "history": name}
            remember = Block(f"{group.name}_spikes", "remember", size=len(group), arrays=arrays)
            self.program.step.append(remember)

    def _layout(self) -> Layout:
        read, written = arrays_used(self.program)
        variables = {}
        for name, values in self.arrays().items():
            own, parameter = self._variables.get(name), self._parameters.get(name)
            variables[name] = Variable(
                dtype=values.dtype.name,
                unit=parameter.unit if parameter else unit_name(own.dim) if own else "1",
                scalar=self.program.arrays[name].scalar,
                read=name in read,
                written=name in written,
                hidden=not (own or parameter),
                length=len(values),
            )

        connections = {}
        for synapses in self._projections:
            source, target = whole_groups(synapses)
            if not (isinstance(source, _GROUPS) and isinstance(target, _GROUPS)):
                raise InputError(
                    f"{synapses.name!r} cannot be stored, "
                    "because it connects other things than neurons"
                )
            unit = variables.get(f"{synapses.name}.w", Variable("float64")).unit
            connections[synapses.name] = Connection(source.name, target.name, unit)
        groups = {
            group.name: Group(len(group), binary=False, listens=False) for group in self._groups
        }
        return Layout(groups, connections, variables)


def _can_be_parameter(name: str, values: NDArray[Any]) -> bool:
    """Whether a constant is a finite number that the script named, and not one of Brian2's."""
    brians = name in DEFAULT_UNITS or name in b2.DEFAULT_CONSTANTS
    finite = values.dtype.kind != "b" and bool(np.isfinite(values).all())
    return finite and name[0].isalpha() and not brians
