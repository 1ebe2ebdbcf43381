"""One spelling for each choice between branches."""

from grader.similar.expressions import all_of, negated
from grader.similar.tree import DEFINITIONS, EXITS, FALSE, LOOPS, TRUE, Block, Node, Statement

# Each `if` that ends in an exit nests the rest of its block one deeper.
_DEEPEST = 40
_TRUE_OR_FALSE = [("Return", TRUE), ("Return", FALSE)]


def standard_branches(block: Block, ending: Node | None, depth: int = 0) -> Block:
    """What follows an early exit becomes the other branch, and no test starts with `not`.

    `ending` is the exit that the block's end amounts to, and that need not be written.
    """
    if block and block[-1].head == ending:
        block = block[:-1]
    done: Block = []
    for index, statement in enumerate(block, 1):
        if statement.kind == "If":
            branches = statement.body, statement.orelse
            going_on = [branch for branch in branches if not _exits(branch)]
            # A check that only raises leaves the rest as it would be without the check.
            is_check = [part.kind for part in statement.body + statement.orelse] == ["Raise"]
            takes_rest = len(going_on) == 1 and not is_check and depth < _DEEPEST
            if takes_rest:
                going_on[0].extend(block[index:])
            inherited = ending if takes_rest or index == len(block) else None
            statement.body = standard_branches(statement.body, inherited, depth + 1)
            statement.orelse = standard_branches(statement.orelse, inherited, depth + 1)
            if statement.body or statement.orelse:
                done.append(_standard_if(statement))
            if takes_rest or not going_on:
                break
        else:
            if statement.kind not in DEFINITIONS and statement.body:
                inner = ("Continue",) if statement.kind in LOOPS else None
                statement.body = standard_branches(statement.body, inner, depth + 1)
            done.append(statement)
    return done


def _exits(block: Block) -> bool:
    if block and block[-1].kind == "If":
        return _exits(block[-1].body) and _exits(block[-1].orelse)
    return bool(block) and block[-1].kind in EXITS


def _standard_if(statement: Statement) -> Statement:
    test, body, orelse = statement.head[1], statement.body, statement.orelse
    if not body:
        test, body, orelse = negated(test), orelse, body
    match body:
        case [inner] if inner.kind == "If" and not orelse and not (inner.body and inner.orelse):
            inner_test = inner.head[1] if inner.body else negated(inner.head[1])
            test, body = all_of([test, inner_test]), inner.body or inner.orelse
            statement.lines += inner.lines
    heads = [part.head for part in (*body, *orelse)]
    if body and orelse and heads in (_TRUE_OR_FALSE, _TRUE_OR_FALSE[::-1]):
        statement.lines += body[0].lines + orelse[0].lines
        return statement.but(("Return", test if heads == _TRUE_OR_FALSE else negated(test)))
    if isinstance(test, tuple) and test[0] == "Not":
        test, body, orelse = test[1], orelse, body
    statement.head, statement.body, statement.orelse = ("If", test), body, orelse
    return statement
