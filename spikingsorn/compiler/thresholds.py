"""Sparing a threshold its own pass over the units."""

from typing import NamedTuple

from spikingsorn.compiler.effects import Effects, arrays_of
from spikingsorn.compiler.program import OWN, Block, Program


class Pass(NamedTuple):
    """A block of a step. A threshold may do the `update` before it in the same loop."""

    block: Block
    update: Block | None = None


def fused(blocks: list[Block]) -> list[Pass]:
    """Return a step's passes, in which each threshold has joined an update if it can."""
    passes: list[Pass] = []
    for block in blocks:
        place = _update_to_join(block, passes) if block.kind == "detect" else None
        if place is None:
            passes.append(Pass(block))
        else:
            passes[place] = Pass(block, update=passes[place].block)
    return passes


def list_from_last_step(this: Pass, program: Program) -> str | None:
    """Return the list of events that the step before made by the same test of the same values."""
    threshold = this.block
    reads = {access.array for access in threshold.accesses.values()}
    of_units = all(access.index == OWN for access in threshold.accesses.values())
    if this.update or not (_lists_only(threshold) and of_units) or reads & {*program.stimuli}:
        return None

    place = next(k for k, block in enumerate(program.step) if block is threshold)
    before, after = program.step[:place], program.step[place + 1 :]
    written: set[str] = set()
    for block in reversed([*after, *before]):
        if _lists_only(block) and _test(block) == _test(threshold):
            events = block.arrays["events"]
            return None if events in written else events
        written |= arrays_of(block).written
        if written & reads:
            break
    return None


def _lists_only(block: Block) -> bool:
    """Whether a block makes a list of events at every step, and does nothing else."""
    always = not block.switch and block.every == 1 and block.clock == 0
    return block.kind == "detect" and always and block.arrays.keys() == {"events"}


def _test(block: Block) -> tuple[object, ...]:
    return block.size, block.statements, block.accesses, block.constants


def _timing(block: Block) -> tuple[object, ...]:
    return block.size, block.clock, block.switch, block.every


def _update_to_join(threshold: Block, earlier: list[Pass]) -> int | None:
    """Return the place of an update that a threshold can be moved up to and join.

    That is the one whose results it tests, or else the nearest that reads the same values.
    """
    nearest = None
    tested = {access.array for access in threshold.accesses.values() if access.index == OWN}
    for place in reversed(range(len(earlier))):
        block, update = earlier[place]
        joins = not update and _can_join(threshold, block)
        if block.kind == "host" or any(_conflict(threshold, b) for b in (block, update) if b):
            return place if joins else nearest
        if joins and nearest is None and tested & arrays_of(block).read:
            nearest = place
    return nearest


def _conflict(first: Block, second: Block) -> bool:
    a, b = arrays_of(first), arrays_of(second)
    return bool(a.written & (b.read | b.written) or a.read & b.written)


def _can_join(threshold: Block, update: Block) -> bool:
    if update.kind != "units" or _timing(update) != _timing(threshold):
        return False
    effects, changed = Effects(update), arrays_of(update).written
    own_results = all(
        access.index == OWN for access in threshold.accesses.values() if access.array in changed
    )
    return own_results and effects.writes_only_through(OWN) and not effects.switches()
