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


def without_wrappers(program: Block, wanted: Collection[str]) -> Block:
    """A function that only calls a helper gets its body, and a parameter's alias its place."""
    statements = walk(program, into_definitions=True)
    uses = Counter(name for part in statements for name in names_in(part.head))
    # Its own heading is one use.
    helpers = {
        part.head[1]: part
        for part in statements
        if part.kind == "Def" and not part.is_handed_out
        if uses[part.head[1]] == 2 and part.head[1] not in wanted
    }
    gone = set()
    for function in (part for part in reversed(statements) if part.kind == "Def"):
        _drop_aliases(function)
        while helper := _take_over_body(function, helpers):
            gone.add(helpers.pop(helper))
    return [part for part in program if part not in gone]


def _drop_aliases(function: Statement) -> None:
    inner, own = walk(function.body, into_definitions=True), parameters(function)
    uses = Counter(name for part in inner for name in names_in(part.head))
    for statement in list(function.body):
        match statement.head:
            case ("Assign", str(alias), str(name)) if uses[name] == 1 and name in own:
                if alias not in parameters(function):
                    function.head = replaced(function.head, {name: alias})
                    function.body.remove(statement)


def _take_over_body(function: Statement, helpers: dict[str, Statement]) -> str | None:
    """If all that the function does is to call a helper, it gets its body. Returns its name."""
    match [part.head for part in function.body if part.kind != "Def"]:
        case [("Return", ("Call", str(called), *passed))]:
            pass
        case [("Assign", result, ("Call", str(called), *passed)), ("Return", same)] if (
            result == same
        ):
            pass
        case _:
            return None
    helper, own = helpers.get(called), parameters(function)
    if not helper or helper is function or not set(passed) <= set(own):
        return None
    names = dict(zip(passed, parameters(helper), strict=False))
    function.head = *function.head[:2], replaced(function.head[2], names)
    others = [part for part in function.body if part.kind == "Def" and part is not helper]
    function.body, helper.body = others + helper.body, []
    return called


def without_helpers(program: Block, wanted: Collection[str]) -> Block:
    """Put constants and helpers of one expression where they are used."""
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
    small = {name: part for name, part in own.items() if _is_one_value(part)}
    for statement in statements:
        if statement.kind != "Def" and not small.keys().isdisjoint(names_in(statement.head)):
            statement.head = _expanded(statement.head, small, statement)
    used = {name for part in statements for name in part.reads()}
    gone = {part for name, part in small.items() if name not in used}
    return [part for part in program if part not in gone]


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
