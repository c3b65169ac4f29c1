"""Which statements are worth taking for several synapses of a row at once, by sorn/lanes.h."""

import ast

from spikingsorn.compiler.effects import Effects
from spikingsorn.compiler.program import OWN, POST, PRE, SCALAR, Block, Program

# With fewer operations, collecting the targets' values costs more than the lanes save.
_FEWEST_OPERATIONS = 10


def suits_lanes(block: Block, effects: Effects, program: Program, alive: str) -> bool:
    """Whether a block only does arithmetic on doubles, and enough of it.

    The loop itself sees to the array `alive`.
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
        if not (plain and statement.dtype == "float64" and _is_number(tree)):
            return False
        operations += sum(isinstance(node, ast.BinOp | ast.Call) for node in ast.walk(tree))
    return operations >= _FEWEST_OPERATIONS and not block.functions


def _is_number(node: ast.expr) -> bool:
    """Whether an expression has a form for lanes. A comparison has one only as a condition."""
    match node:
        case ast.Name() | ast.Constant():
            return True
        case ast.UnaryOp(ast.USub() | ast.UAdd(), operand):
            parts = [operand]
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Div(), right):
            parts = [left, right]
        case ast.Call(ast.Name("int" | "choose"), [ast.Compare(left, _, [right]), *others]):
            parts = [left, right, *others]
        case ast.Call(ast.Name("clip" | "choose"), arguments):
            parts = arguments
        case _:
            return False
    return all(map(_is_number, parts))
