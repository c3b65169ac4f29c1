"""Which variables of synapses a library may keep side by side, as sorn/interleaved.h does.

A pathway from the targets finds its synapses all over the memory. With a synapse's variables in
one place, it waits for one cache line where it would wait for one in each array.
"""

from spikingsorn.compiler import loops
from spikingsorn.compiler.effects import Effects
from spikingsorn.compiler.program import OWN, Block, Program


def interleaved(program: Program) -> dict[str, list[str]]:
    """Return the arrays for each set of synapses, given that only the program looks at them."""
    if any(block.kind == "host" for block in program.step):
        return {}
    needed_whole = {array for block in program.step for array in _needed_whole(block, program)}
    scattered: dict[str, set[str]] = {}
    for block in program.step:
        if block.kind == "pathway" and not block.outgoing:
            own = set(block.arrays_through(OWN)) - needed_whole
            doubles = {name for name in own if program.arrays[name].dtype == "float64"}
            scattered.setdefault(block.owner, set()).update(doubles)
    return {owner: sorted(arrays) for owner, arrays in scattered.items() if len(arrays) > 1}


def _needed_whole(block: Block, program: Program) -> set[str]:
    """Return the arrays that a block does not just take one synapse at a time."""
    loop = loops.choose(block, Effects(block), program)
    one_by_one = block.kind == "pathway" and not (loop.in_lanes or loop.summed)
    accesses = block.accesses.values()
    whole = {access.array for access in accesses if not (one_by_one and access.index == OWN)}
    return whole | set(block.arrays.values())
