"""Choosing the loop for a block. Each gives the bits that Brian2's own loop would."""

from dataclasses import dataclass, field
from typing import NamedTuple

from spikingsorn.compiler.effects import Effects
from spikingsorn.compiler.gates import Gate, gate_of_units, gates_of_synapses
from spikingsorn.compiler.lanes import suits_lanes
from spikingsorn.compiler.program import OWN, POST, PRE, SCALAR, Block, Program, Synapses


class Sum(NamedTuple):
    """The two arrays of `total_post += weight`."""

    total: str
    weight: str


@dataclass
class Loop:
    """How a block's template is to be filled in.

    Attributes:
        path: The name of the way taken, for reports.
        independent: The units, or the synapses of one source, may be handled side by side.
        in_vectors: The compiler is to take all units or synapses in vectors, so that functions
            need their vector forms.
        in_lanes: Long rows are taken a few synapses at a time.
        living: Only living synapses are visited.
        rewires: The statements make or remove synapses; if there is a `guard`, only where that is
            not zero.
        writes: What a sweep changes, as `sorn::Writes` names it.
        probe: The temporary that says, for a vacant pair, whether the statements act there.
        near: Only the vacant pairs within a reach are asked.
        gates: The ways to gate a sweep, of which each step takes the shorter.
        unit_gate: The variable that is not zero for the units that are visited.
        switches: Network-wide variables, any of which makes the loop idle by being zero.
    """

    path: str
    independent: bool = False
    in_vectors: bool = False
    in_lanes: bool = False
    living: bool = False
    rewires: bool = False
    guard: str | None = None
    writes: str = "kAny"
    probe: str | None = None
    near: bool = False
    gates: list[Gate] = field(default_factory=list)
    unit_gate: str | None = None
    summed: Sum | None = None
    switches: list[str] = field(default_factory=list)


def choose(block: Block, effects: Effects, program: Program) -> Loop:
    """Return the fastest loop whose conditions a block meets."""
    if block.on_synapses:
        loop = _over_synapses(block, effects, program.synapses[block.owner], program)
    elif block.kind == "units":
        loop = _over_units(effects)
    elif block.kind == "detect":
        loop = Loop("branch-free threshold", independent=True, in_vectors=True)
    else:
        loop = Loop("plain")
    if block.kind in ("units", "sweep", "pathway") and "pending" not in block.arrays:
        loop.switches = effects.switches()
    return loop


def _over_units(effects: Effects) -> Loop:
    if gate := gate_of_units(effects):
        return Loop("gated units", in_vectors=True, unit_gate=gate)
    # Units may be handled side by side if no unit's statements can see another's results.
    independent = effects.writes_only_through(OWN, SCALAR)
    return Loop("vector units" if independent else "plain", independent, in_vectors=True)


def _over_synapses(block: Block, effects: Effects, synapses: Synapses, program: Program) -> Loop:
    mortal, grows = bool(synapses.alive), bool(synapses.columns)
    rewires = mortal and synapses.alive in {block.accesses[name].array for name in effects.written}
    if grows and block.all_pairs:
        return _over_pairs(block, effects, rewires)

    whole_rows = synapses.dense or grows or not mortal
    loop = Loop(
        "sweep",
        independent=whole_rows and not rewires and effects.writes_only_through(OWN, POST),
        living=mortal and not block.all_pairs,
        rewires=rewires,
        guard=effects.guard() if rewires else None,
    )
    by_source = False  # whether it visits all that leaves some sources
    if block.kind == "pathway" and block.numbers.get("uniform", True):
        by_source = block.outgoing
        loop.summed = _plain_sum(effects, program) if by_source and not mortal else None
        loop.path = "exact sum" if loop.summed else "rows"
    elif block.kind == "pathway":
        loop.path = "rows by delay"
    elif gates := gates_of_synapses(effects):
        by_source = all(gate.outgoing and not gate.far for gate in gates)
        loop.path, loop.gates = "gated sweep", gates
    elif effects.writes_only_through(OWN) and not mortal and not block.functions:
        loop.path, loop.writes, loop.in_vectors = "vector sweep", "kOwn", True
    elif any(block.accesses[name].index == PRE for name in effects.written):
        loop.writes = "kToSources"

    if by_source and loop.independent:
        loop.in_lanes = suits_lanes(block, effects, program, synapses.alive)
        loop.living &= not synapses.dense  # statements have no effect on vacant pairs
    return loop


def _over_pairs(block: Block, effects: Effects, rewires: bool) -> Loop:
    probes = effects.probes() if block.only_vacant else []
    if not probes:
        return Loop("all pairs", living=True, rewires=rewires)
    probe = "born" if "born" in probes else probes[-1]  # what follows a birth is rare
    near = block.kind == "sweep" and "X_pre" in block.arrays
    path = "near vacancies" if near else "vacancies"
    return Loop(path, living=True, rewires=rewires, probe=probe, near=near)


def _plain_sum(effects: Effects, program: Program) -> Sum | None:
    """Return the two arrays if the code is just `total_post += w` with a constant `w`."""
    if [statement.operator for statement in effects.statements] != ["+="]:
        return None
    [statement] = effects.statements
    total, weight = map(effects.accesses.get, (statement.name, statement.expression))
    if not (total and weight and weight.array):
        return None
    totals, weights = program.arrays[total.array], program.arrays[weight.array]
    placed = total.index == POST and weight.index == OWN and not total.guard
    fits = placed and weights.constant and totals.dtype == weights.dtype == "float64"
    return Sum(total.array, weight.array) if fits else None
