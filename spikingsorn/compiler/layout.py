"""What the runtime needs to know of a compiled model: its arrays, and what they stand for."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Variable:
    """One array of the state.

    Attributes:
        read, written: Whether a step reads it, or writes it.
        hidden: It is the compiler's business, and users do not see it.
        length: Its number of entries, if that is fixed and does not follow from its owner.
    """

    dtype: str
    unit: str = "1"
    scalar: bool = False
    read: bool = False
    written: bool = False
    hidden: bool = False
    length: int | None = None


@dataclass(frozen=True)
class Group:
    """A population. It `listens` if anything reads its stimulus."""

    size: int
    binary: bool
    listens: bool


@dataclass(frozen=True)
class Connection:
    """How a projection is stored.

    Attributes:
        unit: That of the weights.
        delays: Whether `delay` is absent, one number, or one for each synapse.
        fixed: No code changes the weights or the wiring.
        mortal: Each stored pair has a flag `alive`.
        table: All pairs are stored, in order.
        grows: Synapses are born, and only the living are stored, in rows with spare places.
        dense: The wiring is fixed, but so crowded that a vector loop over a table's rows beats
            picking synapses out.
        scaled: A weight is stored as `raw`, to be divided by its target's `<projection>_scale`.
    """

    source: str
    target: str
    unit: str = "1"
    delays: Literal["none", "uniform", "each"] = "none"
    fixed: bool = True
    mortal: bool = False
    table: bool = False
    grows: bool = False
    dense: bool = False
    scaled: bool = False


@dataclass(frozen=True)
class Layout:
    """A model's populations, projections and arrays.

    Attributes:
        variables: The arrays of the state, in the order in which the library receives them.
        signals: The unit of each signal.
        transient: The variables that hold activity, as opposed to what was learnt.
        subexpressions: The names that equations define, but that have no array.
        phases: What the library can do besides a step, in the order of their numbers.
    """

    groups: dict[str, Group]
    connections: dict[str, Connection]
    variables: dict[str, Variable]
    signals: dict[str, str] = field(default_factory=dict)
    transient: list[str] = field(default_factory=list)
    phases: list[str] = field(default_factory=list)
    subexpressions: list[str] = field(default_factory=list)

    @property
    def input_group(self) -> str:
        """The population that receives a stimulus which names none."""
        return next(iter(self.groups))

    @property
    def growing(self) -> list[str]:
        """The projections whose arrays change their length."""
        return [name for name, connection in self.connections.items() if connection.grows]

    def shape(self, projection: str) -> tuple[int, int]:
        """Return the numbers of a projection's targets and sources."""
        connection = self.connections[projection]
        return self.groups[connection.target].size, self.groups[connection.source].size

    def is_synaptic(self, name: str) -> bool:
        """Whether a variable has a value for each synapse."""
        return name.rpartition(".")[0] in self.connections and not self.variables[name].scalar

    def synaptic(self, projection: str) -> list[str]:
        """Return the variables that have a value for each synapse of a projection."""
        return [
            name
            for name in self.variables
            if name.startswith(f"{projection}.") and self.is_synaptic(name)
        ]


def switch(rule: str) -> str:
    """Return the name of the variable that is 1 while a rule runs and 0 while it is frozen."""
    return f"{rule}_is_on"
