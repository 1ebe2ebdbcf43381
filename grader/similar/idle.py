"""Remove the statements that make no difference to what a program gives."""

from collections import defaultdict
from collections.abc import Callable, Collection

from grader.similar.expressions import standard_operands, truth
from grader.similar.tree import (
    DEFINITIONS,
    EXITS,
    LOOPS,
    NONE,
    Block,
    Statement,
    names_in,
    parameters,
    replaced,
    walk,
)

_PRINTING = {"print", "pprint", "display", "logging", "logger", "warnings", "sys"}
_NO_EFFECT = {
    *("abs", "bool", "dict", "float", "id", "int", "isinstance", "len", "list", "max", "min"),
    *("range", "repr", "set", "sorted", "str", "sum", "tuple", "type"),
    *(".copy", ".index", ".lower", ".strip", ".time", ".upper"),
}


def without_idle(program: Block, wanted: Collection[str], *, shows_results: bool) -> Block:
    """What the `wanted` names need and, with `shows_results`, what the top level shows."""
    program = reachable(program)
    # A call of one of these does no more than `print`.
    quiet = {part.head[1]: "print" for part in program if _only_prints(part)}
    for statement in walk(program, into_definitions=True) if quiet else ():
        if statement.kind == "Expr":
            statement.head = replaced(statement.head, quiet)
    for statement in reversed(walk(program, into_definitions=True)):
        if statement.kind == "Def":
            statement.body = _needed_by_function(statement)

    def is_result(statement: Statement) -> bool:
        is_shown = shows_results and statement.kind == "Expr" and _mentions_values(statement)
        return is_shown or statement.kind == "Import"

    return _needed(program, wanted, is_result)


def reachable(block: Block) -> Block:
    """Without what can never run, and what leaves a variable as it is."""
    kept: Block = []
    for statement in block:
        if statement.body or statement.orelse:
            statement.body = reachable(statement.body)
            statement.orelse = reachable(statement.orelse)
        if kept and _overwrites(statement, kept[-1]):
            kept.pop()
        match standard_operands(statement.head):
            case ("If", test) if (value := truth(test)) is not None:
                kept += statement.body if value else statement.orelse
            case ("While", test) if truth(test) is False:
                pass
            case ("For", _, ("Call", "range", ("0",)) | ("List" | "Tuple",)):
                pass
            case ("Try",) if _only_raises_again(statement.orelse):
                kept += statement.body
            case ("Expr", ("Call", (method, _), *_)) if method in _NO_EFFECT:
                pass
            case ("Assign" | "AugAssign", target, value) if target == value:
                pass
            case _:
                kept.append(statement)
        if kept and kept[-1].kind in EXITS:
            break
    return kept


def _only_raises_again(handlers: Block) -> bool:
    return all([part.head for part in handler.body] == [("Raise",)] for handler in handlers)


def _overwrites(statement: Statement, previous: Statement) -> bool:
    match statement.head, previous.head:
        case ("Assign", str(name), _), ("Assign", same, _):
            return name == same and name not in statement.reads()
    return False


def _needed_by_function(function: Statement) -> Block:
    statements = walk(function.body)
    assigned = {name for part in statements for name in part.assigns()}
    shared = {name for part in statements if part.kind == "Global" for name in part.head[1:]}
    # Nothing outside can see a change to an object that the function made itself.
    made_here = assigned.difference(
        parameters(function),
        *(part.assigns() for part in statements if not _makes_object(part)),
    )

    def is_result(statement: Statement) -> bool:
        match statement.head:
            case ("Return" | "Raise" | "Import", *_) | ("Expr", ("Yield" | "YieldFrom", *_)):
                return True
            case ("Expr", _) if _prints(statement):
                return False
            case ("Expr", ("Call", str(function), *_)):
                return function not in _NO_EFFECT
            case ("Expr", ("Await", _)):
                return True
        return not made_here.issuperset(statement.changes())

    results = [part.head for part in statements if is_result(part)]
    if shared or any(head != ("Return", NONE) for head in results):
        return _needed(function.body, shared, is_result)
    # It prints its result, or its `return` was forgotten.
    read = {name for part in statements for name in part.reads()}
    return _needed(function.body, read, is_result if results else _prints_values)


def _prints_values(statement: Statement) -> bool:
    return _prints(statement) and _mentions_values(statement)


def _only_prints(definition: Statement) -> bool:
    return definition.kind == "Def" and all(
        _prints(part) or (not names_in(part.head) and part.kind in ("Expr", "Return"))
        for part in definition.body
    )


def _prints(statement: Statement) -> bool:
    match statement.head:
        case ("Expr", ("Call", function, *_)):
            return not _PRINTING.isdisjoint(names_in(("", function))[:1])
    return False


def _makes_object(statement: Statement) -> bool:
    match statement.head:
        case ("Assign", _, ("List" | "Dict" | "Set", *_) | ("Call", "list" | "dict" | "set", *_)):
            return True
    return False


def _mentions_values(statement: Statement) -> bool:
    return not _PRINTING.issuperset(names_in(statement.head))


def _needed(block: Block, wanted: Collection[str], is_result: Callable[[Statement], bool]) -> Block:
    """The results, the statements that set the `wanted` variables, and all that these rest on."""
    parents: dict[Statement, Statement] = {}
    # By the variable that they set, or the loop that they leave.
    affecting: defaultdict[str | Statement, Block] = defaultdict(list)
    pending = []
    for statement in walk(block):
        if statement.kind not in DEFINITIONS:
            parents |= dict.fromkeys(statement.body + statement.orelse, statement)
        for name in statement.assigns() + _may_change(statement):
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


def _may_change(statement: Statement) -> list[str]:
    match statement.head:
        case ("Expr", ("Call", str(function), *arguments)):
            is_harmless = function in _PRINTING or function in _NO_EFFECT
            return [] if is_harmless else [part for part in arguments if isinstance(part, str)]
    return statement.changes()


def _only(block: Block, kept: set[Statement]) -> Block:
    block = [statement for statement in block if statement in kept]
    for statement in block:
        if statement.kind not in DEFINITIONS and (statement.body or statement.orelse):
            statement.body = _only(statement.body, kept)
            statement.orelse = _only(statement.orelse, kept)
    return [statement for statement in block if statement.body or statement.kind != "For"]
