"""One spelling for each expression. Conditions keep only `<`, `==`, `in`, `is`, `and` and `not`."""

from grader.similar.tree import FALSE, NONE, ONE, TRUE, ZERO, Expression, Node

_OPPOSITES = {"NotEq": "Eq", "NotIn": "In", "IsNot": "Is", "GtE": "Lt"}
_EMPTY = {"list": ("List",), "tuple": ("Tuple",), "dict": ("Dict",)}
_REWRITTEN = {*_OPPOSITES, "Gt", "LtE", "Not", "Or", "And", "Eq", "Call", "Add", "Sub", "Mult"}


def standard_operands(node: Node) -> Node:
    return node[0], *[
        part if isinstance(part, str) or len(part) == 1 else standard(part) for part in node[1:]
    ]


def standard(node: Node) -> Expression:
    node = standard_operands(node)
    if node[0] not in _REWRITTEN:
        return node
    match node:
        case ("Call", "range", ("0",), stop) | ("Call", "range", ("0",), stop, ("1",)):
            return "Call", "range", stop
        case ("Call", "range", start, stop, ("1",)):
            return "Call", "range", start, stop
        case ("Call", str(name)) if name in _EMPTY:
            return _EMPTY[name]
        case (
            ("Call", "bool", operand)
            | ("Eq", operand, ("True",))
            | ("Eq", ("True",), operand)
            | ("Add" | "Sub", operand, ("0",))
            | ("Add", ("0",), operand)
            | ("Mult", operand, ("1",))
            | ("Mult", ("1",), operand)
        ):
            return operand  # type: ignore[no-any-return]
        case ("Gt", left, right):
            return "Lt", right, left
        case ("LtE", left, right):
            return "Not", ("Lt", right, left)
        case (label, left, right) if label in _OPPOSITES:
            return "Not", (_OPPOSITES[label], left, right)
        case ("Not", operand) | ("Eq", operand, ("False",)) | ("Eq", ("False",), operand):
            return negated(operand)
        case ("And", *operands):
            return all_of(operands)
        case ("Or", *operands):
            return negated(all_of([negated(operand) for operand in operands]))
    return node


def negated(test: Expression) -> Expression:
    return test[1] if isinstance(test, tuple) and test[0] == "Not" else ("Not", test)


def all_of(tests: list[Expression]) -> Expression:
    parts = (test[1:] if isinstance(test, tuple) and test[0] == "And" else [test] for test in tests)
    kept = [test for part in parts for test in part if not truth(test)]
    return ("And", *kept) if len(kept) > 1 else kept[0] if kept else TRUE


def truth(test: Expression) -> bool | None:
    """The value of a standard condition, if that is plain without running the program."""
    match test:
        case ("Not", operand):
            return None if (value := truth(operand)) is None else not value
        case ("And", *operands) if False in map(truth, operands):
            return False
        case ("Lt" | "Eq" as label, (str(a),), (str(b),)) if a.isdecimal() and b.isdecimal():
            return int(a) < int(b) if label == "Lt" else a == b
        case ("Lt", ("Call", "len", _), ("0",) | ("USub", ("1",))):
            return False
    return True if test in (TRUE, ONE) else False if test in (FALSE, ZERO, NONE) else None
