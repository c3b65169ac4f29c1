"""Reading Brian2's objects: each of its code objects becomes a block of a program."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import brian2 as b2
import numpy as np
from brian2.codegen.translation import make_statements
from brian2.core.variables import ArrayVariable, Constant, DynamicArrayVariable
from brian2.utils.stringtools import get_identifiers

from spikingsorn.compiler.program import (
    OWN,
    POST,
    PRE,
    SCALAR,
    Access,
    Array,
    Block,
    Kind,
    Program,
    Statement,
    Synapses,
)

# The kind of block for each of Brian2's templates.
KINDS: dict[str, Kind] = {
    "stateupdate": "units",
    "threshold": "detect",
    "reset": "on_event",
    "synapses": "pathway",
    "summed_variable": "summed",
    "spikegenerator": "replay",
    "spikemonitor": "record_events",
    "statemonitor": "record_states",
    "ratemonitor": "record_rate",
}
_ENDS = {"_synaptic_pre": PRE, "_synaptic_post": POST}


@dataclass(eq=False)
class Captured:
    """What Brian2 would make a code object from, once it has resolved and checked every name."""

    owner: Any
    name: str
    abstract_code: dict[Any, str]
    variables: dict[str, Any]
    template_name: str
    variable_indices: Mapping[str, str]
    codeobj_class: Any = None
    template_kwds: dict[str, Any] | None = None
    override_conditional_write: Any = field(default_factory=set)
    compiler_kwds: Any = None
    generate: Any = None  # makes Brian2's own code object

    def __call__(self) -> Any:
        """Run once outside a step, as `StateMonitor.record_single_timestep` does."""
        return self.generate()()

    def before_run(self) -> None:
        """There is no code to run."""

    def after_run(self) -> None:
        """There is no code to run."""


@contextmanager
def capturing() -> Iterator[None]:
    """Have the active runtime device capture a run's code objects, and not generate their code."""
    device = b2.get_device()
    generate = device.code_object

    def code_object(*arguments: Any, **options: Any) -> Any:
        captured = Captured(*arguments, **options)
        captured.generate = partial(generate, *arguments, **options)
        return captured if captured.template_name in KINDS else captured.generate()

    device.code_object = code_object
    try:
        yield
    finally:
        del device.code_object


def whole_groups(synapses: Any) -> list[Any]:
    """Return the groups that synapses join. Those of a subgroup count in the whole group."""
    ends = synapses.source, synapses.target
    return [end.source if isinstance(end, b2.Subgroup) else end for end in ends]


def _cheapest_form(statement: Any) -> str:
    """Return a statement's expression, or a choice among Brian2's forms of it by its booleans.

    Exact integration has `not_refractory` inside exponentials. In those forms they are constants.
    """
    forms = statement.boolean_simplified_expressions
    real = np.dtype(statement.dtype).kind == "f"
    if not (forms and real) or sum(statement.complexities.values()) >= statement.complexity_std:
        return statement.expr.strip()
    *others, (_, chosen) = forms.items()
    for values, form in others:
        condition = " and ".join(name if value else f"not {name}" for name, value in values)
        chosen = f"({form}) if {condition} else ({chosen})"
    return chosen.strip()


class Reader:
    """Builds a program from captured code objects.

    Attributes:
        names: The program's name for each of Brian2's array variables that it has met.
    """

    def __init__(self) -> None:
        self.program = Program()
        self.names: dict[Any, str] = {}

    def name(self, variable: Any, name: str = "", scratch: bool = False) -> str:
        """Return the name of a variable's array. The first call adds it to the program."""
        if variable not in self.names:
            self.names[variable] = name = name or self.new_name(variable)
            self.program.arrays[name] = Array(
                np.dtype(variable.dtype).name,
                scalar=bool(variable.scalar),
                constant=bool(variable.constant),
                scratch=variable.size if scratch else 0,
            )
        return self.names[variable]

    def new_name(self, variable: Any) -> str:
        """Return a name for a variable that has none yet."""
        return f"{variable.owner.name}.{variable.name}"

    def synapses(self, owner: Any, **storage: Any) -> str:
        """Add a `brian2.Synapses` to the program, and return its key."""
        sources, targets = (max(1, len(group)) for group in whole_groups(owner))
        pre, post = (self.name(owner.variables[name]) for name in _ENDS)
        key = pre.rpartition(".")[0]
        self.program.synapses.setdefault(key, Synapses(sources, targets, pre, post, **storage))
        return key

    def synapses_of(self, code: Captured) -> str:
        """Return the key of the synapses that a code object ranges over."""
        return self.synapses(code.owner)

    def block(self, code: Captured, name: str) -> Block:
        """Return the block of a code object."""
        keywords, owner = code.template_kwds or {}, code.owner
        block = Block(name, KINDS[code.template_name])
        if isinstance(owner, b2.Synapses):
            block.kind = "sweep" if block.kind == "units" else block.kind
            block.owner = self.synapses_of(code)
        elif block.kind == "units":
            block.size = len(owner)
        self.read_statements(block, code)

        if events := keywords.get("eventspace_variable"):
            self.read_events(block, events)
        if keywords.get("_uses_refractory"):
            for role in ("not_refractory", "lastspike", "t"):
                block.arrays[role] = self.name(code.variables[role])
        if (pathway := keywords.get("pathway")) is not None:
            self.read_events(block, pathway.source.variables[pathway.eventspace_name])
            block.outgoing = pathway.prepost == "pre"
        if block.kind == "summed":
            total = block.arrays["total"] = self.name(keywords["_target_var"])
            to_sources = keywords["_index_var"] is owner.variables["_synaptic_pre"]
            units = owner.source if to_sources else owner.target
            block.numbers = {"start": keywords["_target_start"], "count": len(units)}
            block.accesses["_total"] = Access(total, PRE if to_sources else POST)
            dtype = self.program.arrays[total].dtype
            block.statements.append(Statement("_total", "+=", "_synaptic_var", dtype))
        return block

    def read_events(self, block: Block, events: Any) -> None:
        """Give a block its list of units, whose last entry counts them."""
        block.arrays["events"], block.size = self.name(events), events.size - 1

    def read_statements(self, block: Block, code: Captured) -> None:
        """Give a block its statements as Brian2 simplifies them, and the meaning of their names."""
        real = b2.prefs.core.default_float_dtype
        scalar, vector = make_statements(
            code.abstract_code[None], code.variables, real, optimise=True, blockname=None
        )
        for given in (*scalar, *vector):
            stored = isinstance(code.variables.get(given.var), ArrayVariable)
            known = stored or any(given.var == earlier.name for earlier in block.statements)
            operator, dtype = given.op if known else ":=", np.dtype(given.dtype).name
            made = Statement(given.var, operator, _cheapest_form(given), dtype, bool(given.scalar))
            block.statements.append(made)
        self.adapt(block, code)
        for statement in block.statements:
            for name in sorted(get_identifiers(statement.expression)):
                self._resolve(block, code, name)
            self._resolve(block, code, statement.name, written=True)

    def adapt(self, block: Block, code: Captured) -> None:
        """Change a block's statements before their names are looked up. A model's need nothing."""

    def _resolve(self, block: Block, code: Captured, name: str, written: bool = False) -> None:
        variable = code.variables.get(name)
        if isinstance(variable, Constant):
            block.constants[name] = np.asarray(variable.value).item()
        if not isinstance(variable, ArrayVariable) or (name in block.accesses and not written):
            return

        index = SCALAR if variable.scalar else code.variable_indices[name]
        if index not in (SCALAR, OWN) and not (block.on_synapses and index in (PRE, POST)):
            if index not in code.variables:  # Brian2 resolves only the first index of a chain
                code.variables[index] = code.owner.variables[index]
            self._resolve(block, code, index)

        guard = getattr(variable, "conditional_write", None) if written else None
        if guard is not None and guard.name not in code.override_conditional_write:
            self._resolve(block, code, guard.name)
            block.accesses[name] = Access(self.name(variable), index, guard.name)
        elif loop_index := _as_loop_index(variable, index, block, code.owner):
            block.accesses[name] = Access("", loop_index)
        else:
            block.accesses.setdefault(name, Access(self.name(variable), index))


def _as_loop_index(variable: Any, index: str, block: Block, owner: Any) -> str | None:
    """Return the index that a variable equals, if it only numbers units."""
    if block.on_synapses and index == OWN:
        for name, end in _ENDS.items():
            if variable is owner.variables[name]:
                return end
    fixed = variable.constant and variable.read_only
    counts_units = variable.name == "i" and not isinstance(variable, DynamicArrayVariable)
    return index if fixed and counts_units else None
