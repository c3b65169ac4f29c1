"""Sums over synapses inside a statement, such as `sum_incoming(w)`, as passes before it."""

import ast

from spikingsorn.compiler.lowering import syntax
from spikingsorn.compiler.lowering.populations import Units
from spikingsorn.compiler.lowering.projections import Links
from spikingsorn.compiler.lowering.syntax import Assignment, Code, Tree, expression, statements
from spikingsorn.compiler.lowering.tasks import Task, detection
from spikingsorn.errors import InputError

SUMS = {"sum_incoming", "sum_outgoing", "sum_vacant"}
RESUM_EVERY = 4096


def with_sums(
    code: Code, owner: Units | Links, links: Links, author: str, whole_rows: bool = True
) -> tuple[list[Task], Code]:
    """Return the tasks that take the sums which statements ask for, and the statements after them.

    `whole_rows` says that no reach will narrow down the vacant pairs.
    """
    zeroing: dict[str, Code] = {}
    living: Code = []
    vacant: list[Task] = []
    temporaries = syntax.assigned(code) - links.equations.keys() - links.target.equations.keys()

    def accumulator(end: Units, unit: str) -> str:
        name = links.new_variable(end, "sum", unit, author)
        zeroing.setdefault(end.name, []).extend(statements(f"{name} = 0 * {unit}"))
        return name

    def taken(node: Tree) -> Tree:
        if not (isinstance(node, ast.Call) and (function := ast.unparse(node.func)) in SUMS):
            return node
        if len(node.args) != 1 or syntax.names(*node.args) & temporaries:
            raise InputError(f"{function} takes one expression of variables and parameters")
        term = node.args[0]
        unit = links.unit_of(term, author)
        incoming = function == "sum_incoming"
        end, suffix = (links.target, "_post") if incoming else (links.source, "_pre")
        if owner is not links and owner is not end:
            raise InputError(
                f"{function} over {links.name!r} is known to {end.name!r}, not to {owner.name!r}"
            )

        name = accumulator(end, unit)
        if function == "sum_vacant":  # over all pairs: first by target, then across the targets
            row = accumulator(links.target, unit)
            vacant.extend(_vacant_by_target(term, row, links, whole_rows))
            across = statements(f"{name}_pre += {row}_post")
            vacant.append(Task(links.name, "total", across, all_pairs=True))
        else:
            living.append(Assignment(name + suffix, "+=", term))
        return ast.Name(name + suffix if owner is links else name)

    code = [statement._replace(value=syntax.rebuilt(statement.value, taken)) for statement in code]
    tasks = [Task(population, "statements", zeros) for population, zeros in zeroing.items()]
    tasks += [Task(links.name, "statements", links.only_living(living))] if living else []
    return [*tasks, *vacant], code


def _vacant_by_target(term: Tree, row: str, links: Links, whole_rows: bool) -> list[Task]:
    if whole_rows and links.storage.mortal and not links.eligible and ast.unparse(term) == "1":
        recurrent = links.source is links.target  # a count is the pairs less the living synapses
        less = statements(f"{row}_post -= {'int(i != j)' if recurrent else 1}")
        pairs = statements(f"{row} = {links.source.declared.size - recurrent}")
        return [
            Task(links.target.name, "statements", pairs),
            Task(links.name, "statements", links.only_living(less)),
        ]
    code = statements(f"w_term = choose(vacant, TERM, 0)\n{row}_post += w_term", TERM=term)
    return [Task(links.name, "statements", code, all_pairs=True, only_vacant=True)]


def scaling_by_running_total(links: Links, total: Tree, event: str) -> list[Task]:
    """Return tasks for `w *= total / sum_incoming(w)` that visit no synapse in an ordinary step.

    The weights are stored as `raw / scale`, and each change of `raw` is added to its target's
    running total, so setting one number scales a whole row. A running total gathers rounding error,
    so a row is summed afresh when its total has changed eightfold, and at fixed steps.
    """
    target, total = links.target.name, syntax.substituted(total, {"w_total": links.total})
    running = links.running_total
    names = {"SUM": running, "SUM_post": f"{running}_post", "SCALE": links.scale}
    drifted = f"SUM < 0.125 or SUM > 8 or (t_in_timesteps + 1) % {RESUM_EVERY} == 0"
    due = expression(drifted, **names)

    def code(text: str) -> Code:
        return statements(text, TOTAL=total, **names)

    # Scaling comes before the test, so that the two share a pass; a row summed afresh repeats it.
    scale = code("SCALE = choose(SUM, SUM * (1 / TOTAL), 1)")
    return [
        Task(target, "statements", scale),
        detection(target, due, event),
        Task(target, "on_event", code("SUM = 0"), event),
        Task(links.name, "on_post", code("SUM_post += raw"), event),
        Task(links.name, "on_post", code("raw /= SUM_post + int(SUM_post == 0)"), event),
        Task(target, "on_event", [*code("SUM = int(SUM > 0)"), *scale], event),
    ]
