"""The C++ objects that loops keep from step to step. All can be made again from the state."""

from typing import NamedTuple

from spikingsorn.compiler.loops import Loop
from spikingsorn.compiler.pointers import Pointers
from spikingsorn.compiler.program import Block, Program, Synapses


class Kept(NamedTuple):
    """A member of the model's structure, with its type and its constructor's arguments."""

    member: str
    type: str
    arguments: str = ""


def kept_by(
    function: str, block: Block, loop: Loop, program: Program, pointer: Pointers
) -> dict[str, Kept]:
    """Return the objects that a block's function needs, by their names in its template."""
    kept: dict[str, Kept] = {}
    if history := block.arrays.get("history"):
        arguments = f"{pointer(history)}, {pointer.length(history)}, {block.size}"
        kept["_history"] = Kept(f"{pointer(history)}_rows", "sorn::History", arguments)
    for role in ("indices", "pending", "timebins"):
        if array := block.arrays.get(role):
            length = Kept(f"{pointer(array)}_length", "const int64_t", pointer.length(array))
            kept[f"_{role}_length"] = length
    if not block.on_synapses:
        return kept

    synapses = program.synapses[block.owner]
    sizes = f"{synapses.sources}, {synapses.targets}"
    kept["_wiring"] = _wiring(f"{block.owner}_wiring", synapses, pointer)
    if loop.summed:
        kept["_sum"] = Kept(f"{function}_sum", f"sorn::ExactSum<{sizes}>")
    for k, gate in enumerate(loop.gates):
        near_and_far = sizes if gate.outgoing else f"{synapses.targets}, {synapses.sources}"
        kept[f"_gate{k}"] = Kept(f"{function}_gate{k}", f"sorn::Gate<{near_and_far}>")
    if delay := block.arrays.get("delay"):
        delays, dt = pointer(delay), f"*{pointer(program.clocks[block.clock].dt)}"
        if block.numbers["uniform"]:
            steps = f"sorn::whole_steps(*{delays}, {dt})"
            kept["_lag"] = Kept(f"{delays}_steps", "const int", steps)
        else:
            arrivals = f"sorn::Arrivals<{pointer.item_type(delay)}>"
            kept["_arrivals"] = Kept(f"{delays}_arrivals", arrivals, f"{delays}, {dt}")
    return kept


def _wiring(member: str, synapses: Synapses, pointer: Pointers) -> Kept:
    sizes = f"{synapses.sources}, {synapses.targets}"
    if synapses.columns:
        columns = [f"{{{pointer.slots[n]}, sizeof *{pointer(n)}}}" for n in synapses.columns]
        return Kept(member, f"sorn::Growing<{sizes}>", f"*this, {{{', '.join(columns)}}}")
    ends = f"{pointer(synapses.pre)}, {pointer(synapses.post)}"
    alive = pointer(synapses.alive) if synapses.alive else "nullptr"
    arguments = f"{ends}, {pointer.length(synapses.pre)}, {alive}"
    return Kept(member, f"sorn::Wiring<{sizes}, {str(synapses.table).lower()}>", arguments)
