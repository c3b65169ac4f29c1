"""Gates: variables of units whose being zero makes a block's statements idle."""

import itertools
from typing import NamedTuple

from spikingsorn.compiler.effects import Effects
from spikingsorn.compiler.program import OWN, POST, PRE

_MAX_PER_SIDE = 3  # the loop keeps one bit for each combination
_MAX_CANDIDATES = 8


class Gate(NamedTuple):
    """The variables at a synapse's two ends that decide whether its statements may act.

    Attributes:
        outgoing: The near end, whose rows are visited, is the source.
        live: Entry a has bit b set if the statements may act when the near variables' pattern of
            non-zeros is a and the far ones' is b.
    """

    outgoing: bool
    near: list[str]
    far: list[str]
    live: list[int]


def gate_of_units(effects: Effects) -> str | None:
    """Return a variable whose zero spares a unit all work, if that includes a Poisson draw.

    Other statements are faster in vectors.
    """
    draws = any("keyed_poisson" in statement.expression for statement in effects.statements)
    if not (draws and effects.writes_only_through(OWN)):
        return None
    return next((name for name in effects.unchanged(OWN) if effects.idle([name])), None)


def gates_of_synapses(effects: Effects) -> list[Gate]:
    """Return the ways to gate a sweep: none, one, or one from each end.

    The gate of STDP is x and x_old. It is the same from both ends, so one way will do.
    """
    candidates = effects.unchanged(PRE) + effects.unchanged(POST)
    if len(candidates) > _MAX_CANDIDATES or not effects.writes_only_through(OWN, PRE, POST):
        return []
    subsets = (itertools.combinations(candidates, n) for n in range(len(candidates) + 1))
    idle = {frozenset(zeros) for zeros in itertools.chain(*subsets) if effects.idle(zeros)}
    needed = [name for name in candidates if any(zeros - {name} not in idle for zeros in idle)]
    of_source = [name for name in needed if effects.accesses[name].index == PRE]
    of_target = [name for name in needed if name not in of_source]
    if max(len(of_source), len(of_target)) > _MAX_PER_SIDE:
        return []

    gates = []
    for near, far in ((of_source, of_target), (of_target, of_source)):
        if near and frozenset(near) in idle:
            live = [
                sum(1 << b for b, others in enumerate(_zeros(far)) if zeros | others not in idle)
                for zeros in _zeros(near)
            ]
            gates.append(Gate(near is of_source, near, far, live))
    arrays = [{effects.accesses[name].array for name in end} for end in (of_source, of_target)]
    return gates[:1] if arrays[0] == arrays[1] else gates


def _zeros(names: list[str]) -> list[frozenset[str]]:
    """Return, for each pattern of non-zeros, the variables that are zero."""
    return [
        frozenset(name for bit, name in enumerate(names) if not pattern >> bit & 1)
        for pattern in range(2 ** len(names))
    ]
