"""Remove the statements that make no difference to what a program gives."""

from collections import defaultdict
from collections.abc import Callable, Collection

from grader.similar.effects import (
    Locals,
    functions_in,
    has_no_effect,
    is_assertion,
    may_change,
    mentions_values,
    only_prints,
    prints,
)
from grader.similar.overwritten import without_overwritten
from grader.similar.tree import (
    DEFINITIONS,
    LOOPS,
    NONE,
    Block,
    Expression,
    Statement,
    names_in,
    parameters,
    replaced,
    walk,
)
from grader.similar.unreachable import reachable


def without_idle(program: Block, wanted: Collection[str], *, shows_results: bool) -> Block:
    """What the `wanted` names need and, with `shows_results`, what the top level shows."""
    program = reachable(program, {})
    functions = functions_in(program)
    _calls_to_prints(program, functions, only_prints)
    _calls_to_prints([part for one in functions for part in one.body], functions, has_no_effect)
    unread = _unread(program).difference(wanted)
    for function in reversed(functions):
        function.body = _needed_by_function(function, unread)

    def is_shown(statement: Statement) -> bool:
        is_expression = statement.kind == "Expr" and mentions_values(statement)
        return shows_results and is_expression and not is_assertion(statement)

    return _needed(program, wanted, is_shown, set())


def _calls_to_prints(block: Block, functions: Block, is_like: Callable[[Statement], bool]) -> None:
    """Where it drops the result of a function that `is_like` `print`, call that in its place."""
    calls = [part for part in walk(block) if part.kind == "Expr"]
    called = {name for part in calls for name in names_in(part.head)}
    alike: dict[Expression, Expression] = {
        part.head[1]: "print" for part in functions if part.head[1] in called and is_like(part)
    }
    for statement in calls if alike else ():
        match statement.head:
            case ("Expr", ("Call", function, *arguments)) if function in alike:
                statement.head = "Expr", replaced(("Call", function, *arguments), alike)


def _unread(program: Block) -> set[str]:
    """The top level's variables that are at most updated and printed, as a log or a counter is."""
    unread = {name for part in program if part.kind == "Assign" for name in part.assigns()}
    for statement in walk(program, into_definitions=True) if unread else ():
        if statement.kind == "Def":
            unread.difference_update(parameters(statement))
        elif statement.kind not in ("Class", "Global") and not prints(statement):
            unread -= set(statement.reads()).difference(statement.assigns(), statement.changes())
    return unread


def _needed_by_function(function: Statement, unread: set[str]) -> Block:
    own = Locals(function)
    shared = own.shared - unread

    def is_result(statement: Statement) -> bool:
        if (changed := statement.changes()) and unread.issuperset(changed):
            return False
        return statement.kind == "Return" or own.reaches_outside(statement)

    results = [part.head for part in own.statements if is_result(part)]
    if shared or any(head != ("Return", NONE) for head in results):
        body = _needed(function.body, shared, is_result, own.names)
        return without_overwritten(body, shared)
    # It prints its result, or its `return` was forgotten.
    tested = {name for part in own.statements if part.body for name in part.reads()}
    is_stub = tested.isdisjoint(parameters(function))
    read = {name for part in own.statements if not is_stub for name in part.reads()}
    return _needed(function.body, read, is_result if results else _prints_values, own.names)


def _prints_values(statement: Statement) -> bool:
    return prints(statement) and mentions_values(statement)


def _needed(
    block: Block,
    wanted: Collection[str],
    is_result: Callable[[Statement], bool],
    variables: set[str],
) -> Block:
    """The results, the statements that set the `wanted` variables, and all that these rest on."""
    parents: dict[Statement, Statement] = {}
    # By the variable that they set, or the loop that they leave.
    affecting: defaultdict[str | Statement, Block] = defaultdict(list)
    pending = []
    for statement in walk(block):
        if statement.kind not in DEFINITIONS:
            parents |= dict.fromkeys(statement.body + statement.orelse, statement)
        for name in statement.assigns() + may_change(statement, variables):
            affecting[name].append(statement)
        if statement.kind in ("Break", "Continue"):
            loop = statement
            while loop.kind not in LOOPS and loop in parents:
                loop = parents[loop]
            affecting[loop].append(statement)
        elif is_result(statement):
            pending.append(statement)
    pending += [statement for name in wanted for statement in affecting.pop(name, ())]
    kept = set()
    while pending:
        if (statement := pending.pop()) not in kept:
            kept.add(statement)
            pending += affecting.pop(statement, ())
            for name in statement.reads():
                pending += affecting.pop(name, ())
            if statement in parents:
                pending.append(parents[statement])
    return _only(block, kept)


def _only(block: Block, kept: set[Statement]) -> Block:
    block = [statement for statement in block if statement in kept]
    for statement in block:
        if statement.kind not in DEFINITIONS and (statement.body or statement.orelse):
            statement.body = _only(statement.body, kept)
            statement.orelse = _only(statement.orelse, kept)
    return [statement for statement in block if statement.body or statement.kind != "For"]
