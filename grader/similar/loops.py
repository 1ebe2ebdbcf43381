"""One spelling for each loop: `for` where it can be, and over items rather than indexes."""

from grader.similar.expressions import negated, standard
from grader.similar.tree import (
    DEFINITIONS,
    FALSE,
    NONE,
    ONE,
    TRUE,
    ZERO,
    Block,
    Expression,
    Node,
    Statement,
    is_small,
    names_in,
    replaced,
    walk,
)

# How many statements above a loop its variable may be set.
_NEARBY = 30


def standard_loops(block: Block) -> Block:
    done: Block = []
    for statement in block:
        if statement.kind not in DEFINITIONS and (statement.body or statement.orelse):
            statement.body = standard_loops(statement.body)
            statement.orelse = standard_loops(statement.orelse)
        if statement.kind == "While":
            _test_in_heading(statement)
            _count_with_for(statement, done)
        if statement.kind == "For":
            _take_variable_back(statement)
            _loop_over_items(statement)
        done.append(statement)
    return done


def as_loop(statement: Statement, value: Expression) -> Block:
    """The loop that a statement stands for, if its value is a list, `sum` or `any` of one."""
    match value:
        case ("ListComp", item, ("comprehension", target, items, *tests)):
            start, item = ("List",), ("List", item)
        case (
            "Call",
            "sum" | "any" as function,
            ("ListComp" | "GeneratorExp", item, ("comprehension", target, items, *tests)),
        ) if function == "sum" or statement.kind == "Return":
            start = ZERO if function == "sum" else FALSE
        case _:
            return []
    line = statement.lines[0]
    is_named = statement.kind == "Assign" and isinstance(statement.head[1], str)
    total = statement.head[1] if is_named else f"total of line {line}"
    step: Node = "Assign", total, ("Add", total, item)
    before, after = [("Assign", total, start)], [(*statement.head[:-1], total)]
    if start == FALSE:
        tests, step, before, after = [*tests, item], ("Return", TRUE), [], [("Return", FALSE)]
    names: dict[Expression, Expression] = {
        (f"variable {n}",): f"variable {n} of line {line}" for n in range(len(target))
    }
    block = [statement.but(replaced(step, names))]
    for head in [*(("If", test) for test in tests), ("For", target, items)]:
        block, inner = [statement.but(replaced(head, names))], block
        block[0].body = inner
    return [*map(statement.but, before), *block, *map(statement.but, [] if is_named else after)]


def iterate_with_for(loop: Statement, before: Block) -> None:
    """Turn `rest = iter(items)` and a loop that starts with `next(rest)` into `for`."""
    if not loop.body or loop.body[0].kind != "Try":
        return
    taking = loop.body[0].body
    for start in before[-_NEARBY:]:
        match start.head:
            case ("Assign", rest, ("Call", "iter", items)) if any(
                rest in part.reads() for part in taking
            ):
                for statement in taking:
                    statement.head = replaced(statement.head, {("Call", "next", rest): rest})
                loop.head, loop.body = ("For", rest, items), taking + loop.body[1:]
                loop.lines += start.lines
                before.remove(start)
                return


def _test_in_heading(loop: Statement) -> None:
    """Turn `while True:` and `if done: break` into `while not done:`."""
    match loop.body:
        case [Statement(("If", test), lines, [Statement(("Break",))], orelse), *rest]:
            if loop.head[1] == TRUE:
                loop.head, loop.body = ("While", negated(test)), orelse + rest
                loop.lines += lines


def _count_with_for(loop: Statement, before: Block) -> None:
    """Turn `i = 0`, `while i < n:` and `i += 1` into `for i in range(0, n):`."""
    match loop.head[1]:
        case ("Lt", str(counter), stop):
            pass
        case ("Not", ("Eq", str(counter), stop) | ("Lt", ("Sub", stop, ("1",)), str(counter))):
            pass
        case ("Not", ("Lt", last, str(counter))):
            stop = "Add", last, ONE
        case _:
            return
    steps = [("Assign", counter, ("Add", *pair)) for pair in ((counter, ONE), (ONE, counter))]
    changes = [part for part in walk(loop.body) if counter in part.assigns()]
    start = next((part for part in reversed(before[-_NEARBY:]) if counter in part.assigns()), None)
    is_counting = changes and all(part.head in steps for part in changes)
    if not (is_counting and start and start.kind == "Assign" and changes[-1] in loop.body):
        return
    loop.head = "For", counter, standard(("Call", "range", start.head[2], stop))
    loop.lines += tuple(line for part in (start, *changes) for line in part.lines)
    before.remove(start)
    for part in walk([loop]):
        part.body = [inner for inner in part.body if inner not in changes]
        part.orelse = [inner for inner in part.orelse if inner not in changes]


def _take_variable_back(loop: Statement) -> None:
    """A loop's variable that is read after it was no temporary, and is still set in its body."""
    _, item, items = loop.head
    match [part.head for part in loop.body[:1]]:
        case [("Assign", str(name), value)] if value == item:
            loop.head, loop.body = ("For", name, items), loop.body[1:]
            for part in walk(loop.body):
                part.head = replaced(part.head, {item: name})


def _loop_over_items(loop: Statement) -> None:
    """A loop goes over the items themselves, unless it needs their index."""
    _, variable, items = loop.head
    inner = walk(loop.body)
    replacements: dict[Expression, Expression] = {}
    match items:
        case ("Call", "list" | "tuple", copied) | (
            "Subscript",
            copied,
            ("Slice", ("None",), ("None",), ("None",)),
        ):
            items = copied
        case ("Call", "enumerate", listed) if is_small(listed):
            items = "Call", "range", ("Call", "len", listed)
            replacements[("Subscript", variable, ZERO)] = variable
            replacements[("Subscript", variable, ONE)] = "Subscript", listed, variable
        case ("Call", "range", ("Call", "len", listed)):
            item = "Subscript", listed, variable
            if any(variable in names_in(replaced(part.head, {item: NONE})) for part in inner):
                return
            items, replacements[item] = listed, variable
        case _:
            return
    loop.head = "For", variable, items
    for part in inner:
        part.head = replaced(part.head, replacements)
    _loop_over_items(loop)
