"""Choosing the loop for a block. Each fast path has its predicate here, and gives the bits that Brian2's loop would."""

import itertools
from dataclasses import dataclass, field
from typing import Any

from spikingsorn.compiler.effects import Effects, arrays_of
from spikingsorn.compiler.program import OWN, POST, PRE, SCALAR, Block, Program, Synapses

_MAX_GATES_PER_SIDE = 3  # the gate keeps one bit for each combination
_MAX_GATE_CANDIDATES = 8


@dataclass
class Loop:
    """How a block's template is to be filled in.

    Attributes:
        path: The name of the way taken, for reports.
        independent: The units, or the synapses of one source, may be handled side by side.
        living: Only living synapses are visited.
        rewires: The statements make or remove synapses; if there is a `guard`, only where that is not zero.
        writes: What a sweep changes, as `sorn::Writes` names it.
        probe: The temporary that says, for a vacant pair, whether the statements act there.
        summed: The total and the weight of an exact sum.
        switches: Network-wide variables, any of which makes the loop idle by being zero.
    """

    path: str
    independent: bool = False
    living: bool = False
    rewires: bool = False
    guard: str | None = None
    writes: str = "kAny"
    probe: str | None = None
    gate: dict[str, Any] | None = None
    summed: tuple[str, str] | None = None
    switches: list[str] = field(default_factory=list)


def choose(block: Block, effects: Effects, program: Program) -> Loop:
    """Return the fastest loop whose conditions a block meets."""
    if block.on_synapses:
        loop = _over_synapses(block, effects, program.synapses[block.owner], program)
    elif block.kind == "units" and (gate := _unit_gate(block, effects)):
        loop = Loop("gated units", gate={"near": gate})
    elif block.kind == "units":
        # Units may be handled side by side if no unit's statements can see another's results.
        independent = effects.writes_only_through(OWN, SCALAR)
        loop = Loop("vector units" if independent else "plain", independent)
    elif block.kind == "detect":
        loop = Loop("branch-free threshold", independent=True)
    else:
        loop = Loop("plain")
    if block.kind in ("units", "sweep") or (
        block.kind == "pathway" and "pending" not in block.arrays
    ):
        loop.switches = effects.switches()
    return loop


def flags(blocks: list[Block], program: Program) -> dict[str, tuple[bool, bool]]:
    """Return the arrays of booleans that a loop over units uses, with whether it needs their values and sets them."""
    used: dict[str, tuple[bool, bool]] = {}
    for block in blocks:
        effects = Effects(block)
        for name, access in block.accesses.items():
            if (
                access.array
                and access.index == OWN
                and program.arrays[access.array].dtype == "bool"
            ):
                needed, written = used.get(access.array, (not effects.set_before_use(name), False))
                used[access.array] = (
                    needed or not (written or effects.set_before_use(name)),
                    written or name in effects.written,
                )
    return used


def fused(blocks: list[Block]) -> list[tuple[Block | None, Block]]:
    """Return a step's blocks, each threshold paired with the update that can test it in the same pass, if any."""
    pairs: list[tuple[Block | None, Block]] = []
    for block in blocks:
        place = _update_to_join(block, pairs) if block.kind == "detect" else None
        if place is None:
            pairs.append((None, block))
        else:
            pairs[place] = pairs[place][1], block
    return pairs


def _update_to_join(threshold: Block, earlier: list[tuple[Block | None, Block]]) -> int | None:
    """Return the place of the last block that a threshold cannot be moved past, if that is an update that fits."""
    reads, writes = arrays_of(threshold)
    for place in reversed(range(len(earlier))):
        first, block = earlier[place]
        touched = [arrays_of(each) for each in (first, block) if each]
        if block.kind == "host":
            return None
        if not any(written & (reads | writes) or read & writes for read, written in touched):
            continue
        timing = [(each.size, each.clock, each.switch, each.every) for each in (block, threshold)]
        if first or block.kind != "units" or timing[0] != timing[1]:
            return None
        effects, changed = Effects(block), touched[0][1]
        own_results = all(
            access.index == OWN for access in threshold.accesses.values() if access.array in changed
        )
        return (
            place
            if own_results and effects.writes_only_through(OWN) and not effects.switches()
            else None
        )
    return None


def _over_synapses(block: Block, effects: Effects, synapses: Synapses, program: Program) -> Loop:
    mortal = bool(synapses.alive)
    rewires = mortal and synapses.alive in {block.accesses[name].array for name in effects.written}
    if synapses.columns and block.all_pairs:
        probes = effects.probes() if block.only_vacant else []
        probe = (
            "born" if "born" in probes else next(reversed(probes), None)
        )  # what follows a birth is rare
        near = block.kind == "sweep" and "X_pre" in block.arrays
        path = "all pairs" if not probe else "near vacancies" if near else "vacancies"
        return Loop(path, living=True, rewires=rewires, probe=probe)

    whole_rows = synapses.dense or bool(synapses.columns) or not mortal
    independent = not rewires and effects.writes_only_through(OWN, POST) and whole_rows
    loop = Loop(
        "sweep",
        independent,
        mortal and not block.all_pairs,
        rewires,
        effects.guard() if rewires else None,
    )

    # Statements have no effect on vacant pairs, so a dense table's rows can be taken whole.
    if block.kind == "pathway" and block.numbers.get("uniform", True):
        loop.summed = _plain_sum(effects, program) if block.outgoing and not mortal else None
        loop.path = "exact sum" if loop.summed else "rows"
        loop.living &= not (independent and synapses.dense and block.outgoing)
    elif block.kind == "pathway":
        loop.path = "rows by delay"
    elif gate := _gate(effects):
        loop.path, loop.gate = "gated sweep", gate
        loop.living &= not (independent and synapses.dense and gate["outgoing"] and not gate["far"])
    elif effects.writes_only_through(OWN) and not mortal and not block.functions:
        loop.path, loop.writes = "vector sweep", "kOwn"
    elif any(block.accesses[name].index == PRE for name in effects.written):
        loop.writes = "kToSources"
    return loop


def _plain_sum(effects: Effects, program: Program) -> tuple[str, str] | None:
    """Return the two arrays if the code is just `total_post += w` with a constant `w`."""
    if len(effects.statements) != 1 or effects.statements[0].operator != "+=":
        return None
    total, weight = (
        effects.accesses.get(n)
        for n in (effects.statements[0].name, effects.statements[0].expression)
    )
    if not (total and weight and weight.array) or (total.index, weight.index, total.guard) != (
        POST,
        OWN,
        "",
    ):
        return None
    totals, weights = program.arrays[total.array], program.arrays[weight.array]
    return (
        (total.array, weight.array)
        if weights.constant and totals.dtype == weights.dtype == "float64"
        else None
    )


def _unit_gate(block: Block, effects: Effects) -> str | None:
    """Return a variable whose zero spares a unit a Poisson draw, which cannot be made in vectors, and all else."""
    if not any(
        "keyed_poisson" in each.expression for each in block.statements
    ) or not effects.writes_only_through(OWN):
        return None
    return next((name for name in effects.unchanged(OWN) if effects.idle([name])), None)


def _gate(effects: Effects) -> dict[str, Any] | None:
    """Find unit variables whose being zero makes a synapse's statements idle, as x and x_old do for STDP.

    The result names the variables of the `near` side, whose rows are visited, and of the `far` side. `live[a]` has
    bit b set if the statements may act when the near variables' pattern of non-zeros is a and the far ones' is b.
    """
    candidates = effects.unchanged(PRE) + effects.unchanged(POST)
    if len(candidates) > _MAX_GATE_CANDIDATES or not effects.writes_only_through(OWN, PRE, POST):
        return None
    subsets = (itertools.combinations(candidates, n) for n in range(len(candidates) + 1))
    idle = {frozenset(zeros) for zeros in itertools.chain(*subsets) if effects.idle(zeros)}
    gates = [name for name in candidates if any(zeros - {name} not in idle for zeros in idle)]
    sides = {
        index: [name for name in gates if effects.accesses[name].index == index]
        for index in (PRE, POST)
    }
    if max(map(len, sides.values())) > _MAX_GATES_PER_SIDE:
        return None

    def zeros(names: list[str], pattern: int) -> frozenset[str]:
        return frozenset(name for bit, name in enumerate(names) if not pattern >> bit & 1)

    for near, far in ((sides[PRE], sides[POST]), (sides[POST], sides[PRE])):
        if near and frozenset(near) in idle:
            live = [
                sum(
                    1 << b
                    for b in range(2 ** len(far))
                    if zeros(near, a) | zeros(far, b) not in idle
                )
                for a in range(2 ** len(near))
            ]
            return {"outgoing": near is sides[PRE], "near": near, "far": far, "live": live}
    return None
