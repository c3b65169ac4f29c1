"""Factors such as `clip(V_post - theta, 0*mV, inf*mV)`, as variables of the units.

Such a factor is often zero. As a variable it is worked out once for each unit, and it can gate the
sweep over the synapses.
"""

import ast

from spikingsorn.compiler.effects import is_zero
from spikingsorn.compiler.lowering import syntax
from spikingsorn.compiler.lowering.equations import BRIAN2_NAMES
from spikingsorn.compiler.lowering.noise import RANDOM
from spikingsorn.compiler.lowering.projections import Links
from spikingsorn.compiler.lowering.syntax import Assignment, Code, Tree
from spikingsorn.compiler.lowering.tasks import Task


def with_factors(
    code: Code, links: Links, shared: set[str], author: str
) -> tuple[list[Task], Code]:
    """Return tasks that work out the factors of one unit, and the statements that use them.

    `shared` are the names that have one value in the whole network.
    """
    assigned = syntax.assigned(code)
    if assigned & (links.variables().keys() - links.equations.keys()):
        return [], code  # the units' variables change on the way
    everywhere = (shared | BRIAN2_NAMES) - RANDOM - links.variables().keys() - assigned
    ends = {"_pre": links.source, "_post": links.target}
    tasks: list[Task] = []

    def as_variable(factor: Tree) -> Tree:
        used = syntax.names(factor) - everywhere
        for suffix, units in ends.items():
            own = {name + suffix: name for name in units.equations}
            if _is_often_zero(factor) and used and used <= own.keys():
                name = links.new_variable(units, "factor", links.unit_of(factor, author), author)
                statement = Assignment(name, "=", syntax.substituted(factor, own))
                tasks.append(Task(units.name, "statements", [statement]))
                return ast.Name(name + suffix)
        return factor

    def in_product(node: Tree) -> Tree:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
            return ast.BinOp(as_variable(node.left), node.op, as_variable(node.right))
        return node

    def changed(statement: Assignment) -> Assignment:
        value = syntax.rebuilt(statement.value, in_product)
        is_temporary = statement.name not in {"dw", *links.equations}
        return statement._replace(value=as_variable(value) if is_temporary else value)

    code = list(map(changed, code))
    return tasks, code


def _is_often_zero(factor: Tree) -> bool:
    match factor:
        case ast.Call(ast.Name("clip"), [_, low, high]):
            return is_zero(low, set()) or is_zero(high, set())
        case ast.Call(ast.Name("int"), [ast.Compare() | ast.BoolOp()]):
            return True
    return False
