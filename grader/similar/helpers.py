"""Put back what was only moved out of a function: a constant, an expression, or its whole body."""

from collections import Counter
from collections.abc import Collection

from grader.similar.tree import (
    Block,
    Expression,
    Node,
    Statement,
    is_small,
    names_in,
    parameters,
    replaced,
    walk,
)


def without_helpers(program: Block, wanted: Collection[str]) -> Block:
    statements = walk(program, into_definitions=True)
    assignments = Counter(name for part in statements for name in part.assigns() + parameters(part))
    own = {
        part.head[1]: part
        for part in program
        if part.kind in ("Assign", "Def") and not part.is_handed_out
        if assignments[part.head[1]] == 1 and part.head[1] not in wanted
    }
    if not own:
        return program
    uses = Counter(name for part in statements for name in names_in(part.head))
    # Its own heading is one use.
    used_once = {name: part for name, part in own.items() if part.kind == "Def" and uses[name] == 2}
    gone = {helper for part in program if (helper := _take_over_body(part, used_once))}
    small = {name: part for name, part in own.items() if part not in gone and _is_one_value(part)}
    for statement in statements:
        if statement.kind != "Def" and not small.keys().isdisjoint(names_in(statement.head)):
            statement.head = _expanded(statement.head, small, statement)
    used = {name for part in statements for name in part.reads()}
    gone.update(part for name, part in small.items() if name not in used)
    return [part for part in program if part not in gone]


def _take_over_body(function: Statement, helpers: dict[str, Statement]) -> Statement | None:
    """If all that the function does is to call a helper, it gets its body. Returns that helper."""
    match function:
        case Statement(("Def", name, own), _, [Statement(("Return", ("Call", called, *passed)))]):
            helper = helpers.get(called)
            if helper and helper is not function and passed == list(own[1:]):
                function.head, function.body = ("Def", name, helper.head[2]), helper.body
                helper.body = []
                return helper
    return None


def _is_one_value(helper: Statement) -> bool:
    match helper:
        case Statement(("Assign", _, (constant,))):
            return constant not in ("List", "Dict")
        case Statement(("Def", name, _), _, [Statement(("Return", value))]):
            return is_small(value) and name not in names_in(("", value))
    return False


def _expanded(node: Node, helpers: dict[str, Statement], user: Statement) -> Node:
    return node[0], *(_value(part, helpers, user) for part in node[1:])


def _value(part: Expression, helpers: dict[str, Statement], user: Statement) -> Expression:
    if isinstance(part, str):
        helper = helpers.get(part)
        is_constant = helper and helper.kind == "Assign" and helper is not user
        return helper.head[2] if helper and is_constant else part
    match node := _expanded(part, helpers, user):
        case ("Call", str(name), *passed) if name in helpers and is_small(node):
            helper = helpers[name]
            if helper.kind == "Def" and len(passed) == len(names := parameters(helper)):
                value = replaced(helper.body[0].head, dict(zip(names, passed, strict=True)))
                if is_small(value):
                    user.lines += helper.body[0].lines[:1]
                    return value[1]  # type: ignore[no-any-return]
    return node
