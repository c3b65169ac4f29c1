"""A program: blocks of statements on named arrays, as Brian2 has checked and ordered them.

It is plain data. A model and a Brian2 script both end in this form, and both backends start there.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

# The indices that a loop supplies. Any other is the name of an array that the block reads first.
SCALAR, OWN, PRE, POST = "0", "_idx", "_presynaptic_idx", "_postsynaptic_idx"

Kind = Literal[
    "units",  # statements for every unit
    "detect",  # lists the units for which `_cond` holds
    "on_event",  # statements for the units in such a list
    "remember",  # copies such a list into a history
    "sweep",  # statements for every synapse
    "pathway",  # statements for the synapses of the units in a list
    "summed",  # sets a variable of each unit to the sum of `_synaptic_var` over its synapses
    "total",  # sets a variable of every source of a projection to the sum of one of its targets
    "replay",  # lists the units whose given spikes are due
    "record_events",
    "record_states",
    "record_rate",
    "host",  # left to Python
]


@dataclass(frozen=True)
class Array:
    """A flat array. One with a `scratch` length belongs to the library, and not to the state."""

    dtype: str
    scalar: bool = False
    constant: bool = False
    scratch: int = 0


@dataclass(frozen=True)
class Access:
    """What a name in a block stands for: `array[index]`, or without an array the index itself.

    It is written only where the name `guard` is true, as a refractory neuron's potential is not.
    """

    array: str
    index: str
    guard: str = ""


@dataclass(frozen=True)
class Statement:
    """`name operator expression`.

    The operator ":=" defines a temporary. Scalar statements run once, and first.
    """

    name: str
    operator: str
    expression: str
    dtype: str
    scalar: bool = False


@dataclass(frozen=True)
class Synapses:
    """Synapses between `sources` and `targets` units. `pre`, `post` and `alive` name their arrays.

    Attributes:
        columns: If they grow and only the living are stored, all their arrays, beginning with
            those three.
    """

    sources: int
    targets: int
    pre: str
    post: str
    alive: str = ""
    table: bool = False
    dense: bool = False
    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Clock:
    """The names of a clock's three arrays.

    In an `ss.Network` it ticks once in `ratio` steps of the first clock.
    """

    step: str
    t: str
    dt: str
    ratio: int = 1


@dataclass
class Block:
    """One loop.

    Attributes:
        owner: The key of its synapses in the program, if it ranges over any.
        size: The number of units that the loop ranges over, or that its list of events can name.
        arrays: The arrays that the loop itself uses, by their role, such as "events" or "delay".
        numbers: The fixed numbers that it uses, by their role.
        constants: Names that stand for fixed numbers, such as units.
        functions: The C++ name of each function that is not built in.
        outgoing: A pathway answers the events of its sources, not of its targets.
        all_pairs: It visits vacant pairs too.
        only_vacant: Its statements do nothing for a living synapse.
        switch: It runs only while this array is not zero.
        every, offset: It runs only when the clock's step plus `offset` is a multiple of `every`.
    """

    name: str
    kind: Kind
    owner: str = ""
    size: int = 0
    statements: list[Statement] = field(default_factory=list)
    accesses: dict[str, Access] = field(default_factory=dict)
    arrays: dict[str, str] = field(default_factory=dict)
    numbers: dict[str, int] = field(default_factory=dict)
    constants: dict[str, bool | int | float] = field(default_factory=dict)
    functions: dict[str, str] = field(default_factory=dict)
    outgoing: bool = True
    all_pairs: bool = False
    only_vacant: bool = False
    switch: str = ""
    every: int = 1
    offset: int = 0
    clock: int = 0

    @property
    def on_synapses(self) -> bool:
        """Whether the statements range over the synapses of `owner`."""
        return self.kind in ("sweep", "pathway", "summed")

    def names_of(self, array: str) -> list[str]:
        """Return the names by which the statements reach an array."""
        return [name for name, access in self.accesses.items() if array and access.array == array]

    def arrays_through(self, index: str) -> list[str]:
        """Return the arrays that the statements reach by an index."""
        arrays = [access.array for access in self.accesses.values() if access.index == index]
        return list(dict.fromkeys(filter(None, arrays)))

    def is_own_index(self, name: str) -> bool:
        """Whether a name stands for the number of the unit or synapse."""
        return name == OWN or self.accesses.get(name) == Access("", OWN)

    def is_scalar_temporary(self, name: str) -> bool:
        """Whether a name is given its one value before the loop."""
        return [each.scalar for each in self.statements if each.name == name] == [True]


@dataclass
class Program:
    """The blocks of a step in their order, and those of other `phases`, such as the setup.

    Attributes:
        stimuli: The arrays that a run's input goes to.
        support: C++ that defines the user's own functions.
    """

    arrays: dict[str, Array] = field(default_factory=dict)
    clocks: list[Clock] = field(default_factory=list)
    synapses: dict[str, Synapses] = field(default_factory=dict)
    step: list[Block] = field(default_factory=list)
    phases: dict[str, list[Block]] = field(default_factory=dict)
    stimuli: list[str] = field(default_factory=list)
    support: list[str] = field(default_factory=list)

    @property
    def state(self) -> list[str]:
        """The arrays that the library receives, in their order."""
        return [name for name, array in self.arrays.items() if not array.scratch]

    def blocks(self) -> Iterator[Block]:
        """Yield every block."""
        yield from self.step
        for phase in self.phases.values():
            yield from phase
