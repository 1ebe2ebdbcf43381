"""Rewrite code so that different spellings of one idea become equal.

The result is compared and never run, so a rule need not keep the meaning in every case.
"""

from collections.abc import Collection

from grader.similar.branches import standard_branches
from grader.similar.expressions import standard_operands
from grader.similar.loops import as_loop, iterate_with_for, standard_loops
from grader.similar.temporaries import without_temporaries
from grader.similar.tree import (
    DEFINITIONS,
    NONE,
    Block,
    Statement,
    is_small,
    walk,
)
from grader.similar.unreachable import reachable


def standard_form(block: Block, wanted: Collection[str] = ()) -> Block:
    """Of a program or a function's body. The `wanted` variables stay, however they are used."""
    # A temporary may have hidden that a statement is idle.
    block = reachable(without_temporaries(_spelled_out(block), wanted), {})
    for statement in walk(block):
        statement.head = standard_operands(statement.head)
        if statement.kind in DEFINITIONS:
            is_class = statement.kind == "Class"
            members = [name for part in statement.body if is_class for name in part.assigns()]
            statement.body = standard_form(statement.body, members)
    return standard_branches(standard_loops(block), ("Return", NONE))


def _checks_type(statement: Statement) -> bool:
    """Whether it only turns away a value of the wrong type, which can be added to any function."""
    match statement:
        case Statement(("If", _), _, [Statement(("Raise", *_) | ("Return", ("None",)))], []):
            match standard_operands(statement.head)[1]:
                case ("Is", str(), (_,) | str()) | ("Not", ("Call", "isinstance", *_)):
                    return True
    return False


def _spelled_out(block: Block) -> Block:
    """Short forms become plain assignments, branches and loops."""
    done: Block = []
    for statement in block:
        if statement.kind not in DEFINITIONS and (statement.body or statement.orelse):
            statement.body = _spelled_out(statement.body)
            statement.orelse = _spelled_out(statement.orelse)
        if statement.kind == "While":
            iterate_with_for(statement, done)
        if not _checks_type(statement):
            done += _plain(statement)
    return done


def _plain(statement: Statement) -> Block:
    match statement.head:
        case ("AugAssign", target, value):
            statement.head = "Assign", target, value
        case ("Assign", target, ("List", ("Starred", same), *items)) if target == same:
            statement.head = "Assign", target, ("Add", target, ("List", *items))
        case ("Expr", ("Call", (".extend", target), items)):
            statement.head = "Assign", target, ("Add", target, items)
        case ("Assign" | "Return", *_, value) if loop := as_loop(statement, value):
            return _spelled_out(loop)
        case ("Expr", ("Call", (".append", target), item)):
            statement.head = "Assign", target, ("Add", target, ("List", item))
        case ("Assign", ("Tuple" | "List", *targets), value):
            is_listed = value[0] == "Tuple" and len(value) == len(targets) + 1
            if not (is_listed or is_small(value)):
                return [statement]
            items = [("Subscript", value, (str(n),)) for n in range(len(targets))]
            pairs = zip(targets, value[1:] if is_listed else items, strict=True)
            return [part for pair in pairs for part in _plain(statement.but(("Assign", *pair)))]
        case ("For", targets, items):
            # Two loops may use one name for variables that have nothing in common.
            item = f"item of line {statement.lines[0]}"
            statement.head = "For", item, items
            statement.body[:0] = _plain(statement.but(("Assign", targets, item)))
        case ("Assign" | "Return", *_, ("IfExp", test, first, second)):
            statement.body = _plain(statement.but((*statement.head[:-1], first)))
            statement.orelse = _plain(statement.but((*statement.head[:-1], second)))
            statement.head = "If", test
    return [statement]
