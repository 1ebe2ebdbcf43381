"""One spelling for each expression. Conditions keep only `<`, `==`, `in`, `is`, `and` and `not`."""

import operator

from grader.similar.tree import FALSE, NONE, TRUE, Expression, Node

_OPPOSITES = {"NotEq": "Eq", "NotIn": "In", "IsNot": "Is", "GtE": "Lt"}
_EMPTY = {"list": ("List",), "tuple": ("Tuple",), "dict": ("Dict",)}
_FALSE = {FALSE, NONE, ("''",), *_EMPTY.values()}
_ARITHMETIC = {"Add": operator.add, "Sub": operator.sub, "Mult": operator.mul}
_COMPARISONS = {"Lt": operator.lt, "Eq": operator.eq}
_REWRITTEN = {*_OPPOSITES, *_ARITHMETIC, *_COMPARISONS, "Gt", "LtE", "Not", "Or", "And"}
_REWRITTEN |= {"Is", "IfExp", "Call"}


def standard_operands(node: Node) -> Node:
    return node[0], *[
        part if isinstance(part, str) or len(part) == 1 else standard(part) for part in node[1:]
    ]


def standard(node: Node) -> Expression:
    return _rewritten(standard_operands(node))


def _rewritten(node: Node) -> Expression:
    """Its operands are standard already."""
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
            | ("Eq" | "Is", operand, ("True",))
            | ("IfExp", operand, ("True",), ("False",))
            | ("Lt", ("0",), ("Call", "len", operand))
            | ("Eq", ("True",), operand)
            | ("Add" | "Sub", operand, ("0",))
            | ("Add", ("0",), operand)
            | ("Mult", operand, ("1",))
            | ("Mult", ("1",), operand)
        ):
            return operand  # type: ignore[no-any-return]
        case ("Gt", left, right):
            return _rewritten(("Lt", right, left))
        case ("LtE", left, right):
            return negated(_rewritten(("Lt", right, left)))
        case (label, left, right) if label in _OPPOSITES:
            return negated(_rewritten((_OPPOSITES[label], left, right)))
        case (label, left, right) if label in _ARITHMETIC:
            if (a := _integer(left)) is not None and (b := _integer(right)) is not None:
                return (str(_ARITHMETIC[label](a, b)),)
        case ("IfExp", test, first, second) if (value := truth(test)) is not None:
            return first if value else second  # type: ignore[no-any-return]
        case (
            ("Not", operand)
            | ("Eq" | "Is", operand, ("False",))
            | ("Eq", ("False",), operand)
            | ("Eq", ("Call", "len", operand), ("0",))
            | ("Eq", ("0",), ("Call", "len", operand))
            | ("Lt", ("Call", "len", operand), ("1",))
        ):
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
        case ("Lt", ("Call", "len", _), ("0",) | ("USub", ("1",))):
            return False
        case ("Lt" | "Eq" | "Is" as label, left, right):
            if left == right:
                return bool(label != "Lt")
            if (a := _integer(left)) is not None and (b := _integer(right)) is not None:
                return bool(_COMPARISONS.get(label, operator.eq)(a, b))
    if (number := _integer(test)) is not None:
        return bool(number)
    return True if test == TRUE else False if test in _FALSE else None


def _integer(expression: Expression) -> int | None:
    match expression:
        case (str(digits),) if len(digits) < 20 and digits.removeprefix("-").isdecimal():
            return int(digits)
        case ("USub", operand) if (number := _integer(operand)) is not None:
            return -number
    return None
