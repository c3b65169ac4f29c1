"""Which statements are worth taking for several synapses of a row at once, by sorn/lanes.h."""

import ast

from spikingsorn.compiler.effects import Effects
from spikingsorn.compiler.expressions import recurs
from spikingsorn.compiler.program import OWN, POST, PRE, SCALAR, Block, Program

# With fewer operations, collecting the targets' values costs more than the lanes save.
_FEWEST_OPERATIONS = 6
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div)


def suits_lanes(block: Block, effects: Effects, program: Program, alive: str) -> bool:
    """Whether a block only does arithmetic on doubles, and enough of it.

    The loop knows the array `alive` to be 1.
    """
    for name, access in block.accesses.items():
        if access.index == SCALAR and name in effects.written:
            return False
        if not access.array or access.index not in (OWN, PRE, POST, SCALAR):
            return False
        dtype = program.arrays[access.array].dtype
        guards = dtype == "bool" and access.index == POST and name not in effects.written
        in_lanes = access.index in (OWN, POST) and access.array != alive
        if in_lanes and dtype != "float64" and not guards:
            return False

    operations = 0
    for statement, tree in zip(effects.statements, effects.trees, strict=True):
        if statement.scalar:
            continue
        plain = statement.operator in (":=", "=", "+=", "-=", "*=", "/=")
        if not (plain and statement.dtype == "float64" and _is_number(tree, block, effects)):
            return False
        operations += sum(isinstance(node, ast.BinOp | ast.Call) for node in ast.walk(tree))
    return operations >= _FEWEST_OPERATIONS and not block.functions


def _is_number(node: ast.expr, block: Block, effects: Effects) -> bool:
    """Whether an expression has a form for lanes. A comparison has one only as a condition."""

    def numbers(*nodes: ast.expr) -> bool:
        return all(_is_number(each, block, effects) for each in nodes)

    match node:
        case ast.Name() | ast.Constant():
            return True
        case ast.UnaryOp(ast.USub() | ast.UAdd(), operand):
            return numbers(operand)
        case ast.BinOp(left, operator, right):
            return isinstance(operator, _ARITHMETIC) and numbers(left, right)
        case ast.Call(ast.Name("int" | "choose"), [ast.Compare(left, _, [right]), *others]):
            return numbers(left, right, *others)
        case ast.Call(ast.Name("clip" | "choose"), arguments):
            return numbers(*arguments)
        case ast.Call(ast.Name("exp"), [argument]):
            return recurs(argument, block, effects.read_once()) and numbers(argument)
    return False
