"""Statements that visit vacant pairs: whether those must be stored, and how far they reach."""

from dataclasses import replace

from spikingsorn.compiler.lowering import syntax
from spikingsorn.compiler.lowering.equations import Equations
from spikingsorn.compiler.lowering.syntax import Assignment, Code, Tree, expression
from spikingsorn.compiler.lowering.tasks import ParsedPart, Task

REACH = "w_reach"
_WITHIN_REACH = f"vacant * int((X_pre - X_post)**2 + (Y_pre - Y_post)**2 <= {REACH}**2)"


def visits_vacant_pairs(code: Code) -> bool:
    """Whether a rule's statements run for all pairs, and not for the living synapses alone."""
    return "born" in syntax.assigned(code) or "vacant" in syntax.read(code)


def looks_at_vacant_pairs(code: Code) -> bool:
    """Whether a rule's statements visit the vacant pairs, or take a sum over them."""
    return visits_vacant_pairs(code) or "sum_vacant" in syntax.read(code)


def pairs_have_state(parts: list[ParsedPart], equations: Equations, growers: set[str]) -> bool:
    """Whether a vacant pair holds a value that can matter, so that all pairs must be stored."""
    stored = {e.name for e in equations.values() if e.stored and "shared" not in e.flags}
    of_growers = {e.name for part in parts if part.rule in growers for e in part.equations}
    constant = any({"constant", "constant over dt"} & {*equations[name].flags} for name in stored)
    if constant or stored & of_growers:
        return True

    seen: set[str] = set()
    for part in parts:
        seen |= syntax.names(part.expressions.get("eligible"))
        for code in filter(looks_at_vacant_pairs, part.blocks.values()):
            seen |= syntax.read(code) | syntax.assigned(code)
    while more := syntax.names(*(equations[name].value for name in seen & equations.keys())) - seen:
        seen |= more
    return bool(seen & stored)


def within_reach(task: Task, reach: Tree) -> Task:
    """Return a task for which only the pairs that lie within a distance are vacant."""
    if "vacant" not in syntax.read(task.code):
        return task
    code = syntax.renamed(task.code, {"vacant": expression(_WITHIN_REACH)})
    return replace(task, code=[Assignment(REACH, "=", reach), *code])
