"""Remove what can never run, and the wrappers that make no difference to what does."""

from collections import Counter
from collections.abc import Mapping

from grader.similar.effects import only_reads
from grader.similar.expressions import standard_operands, truth
from grader.similar.tree import (
    DEFINITIONS,
    EXITS,
    ZERO,
    Block,
    Expression,
    Statement,
    parameters,
    replaced,
    walk,
)

Constants = Mapping[Expression, Expression]


def reachable(block: Block, constants: Constants) -> Block:
    """Of a program or a definition, which sees the `constants` of the code around it."""
    statements = walk(block)
    counts = Counter(name for part in statements for name in part.assigns())
    known = {name: value for name, value in constants.items() if name not in counts}
    for statement in block:
        match statement.head:
            case ("Assign", str(name), (label,) as value) if counts[name] == 1:
                if label not in ("List", "Dict"):
                    known[name] = value
    for statement in walk(block, into_definitions=True) if known else ():
        for name in statement.head[1:] if statement.kind == "Global" else ():
            known.pop(name, None)
    return _reachable(block, known)


def _reachable(block: Block, constants: Constants) -> Block:
    kept: Block = []
    for statement in block:
        if statement.kind in DEFINITIONS:
            own = parameters(statement)
            seen = {name: value for name, value in constants.items() if name not in own}
            statement.body = reachable(statement.body, seen)
        elif statement.body or statement.orelse:
            statement.body = _reachable(statement.body, constants)
            statement.orelse = _reachable(statement.orelse, constants)
        kept += _what_runs(statement, constants)
        if kept and kept[-1].kind in EXITS:
            break
    return kept


def _what_runs(statement: Statement, constants: Constants) -> Block:
    head = statement.head
    if constants and statement.kind in ("If", "While"):
        head = replaced(head, constants)
    match standard_operands(head):
        case ("If", test) if (value := truth(test)) is not None:
            return statement.body if value else statement.orelse
        case ("While", test) if truth(test) is False:
            return statement.orelse
        case ("For", _, ("Call", "range", ("0",)) | ("List" | "Tuple",)):
            return statement.orelse
        case ("For", variable, ("Call", "range", ("1",))) if not any(
            part.kind in ("Break", "Continue") for part in walk(statement.body)
        ):
            return [statement.but(("Assign", variable, ZERO)), *statement.body, *statement.orelse]
        case ("Try",) if all(
            part.body and part.body[-1].kind == "Raise" for part in statement.orelse
        ):
            return statement.body
        case ("Assign" | "AugAssign", target, value) if target == value:
            return []
    return [] if only_reads(head) else [statement]
