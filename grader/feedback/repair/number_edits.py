"""The edits to operators, constants and offsets."""

import ast
from collections.abc import Iterator
from typing import Any

from grader.feedback.repair import counterparts
from grader.feedback.repair.edit import (
    FAR_FETCHED,
    LIKELY,
    PLAUSIBLE,
    UNLIKELY,
    Scope,
    altered,
    called_name,
    code,
)
from grader.feedback.repair.site import (
    MAKE_ARRAYS,
    TAKE_AN_AXIS,
    Replacements,
    Rule,
    Site,
    integer_in,
)
from grader.feedback.slips import Slip

_MORE_OPERATORS: dict[type, list[type]] = {
    ast.Add: [ast.Mult],
    ast.Mult: [ast.Sub],
    ast.FloorDiv: [ast.Mod],
    ast.BitXor: [ast.Pow],
}
_MOST_TEXTS = 8
_NUMBERS = ("int", "float", "ndarray")
_BINDS_LOOSELY, _BINDS_TIGHTLY = ast.Add | ast.Sub, ast.Mult | ast.Div | ast.FloorDiv | ast.Mod


def other_operators(operator: ast.operator, scope: Scope) -> Iterator[tuple[Slip, int, Any]]:
    old = type(operator)
    for new in counterparts.OPERATORS.get(old, []):
        is_division = {old, new} == {ast.Div, ast.FloorDiv}
        yield Slip.DIVISION if is_division else Slip.OPERATOR, LIKELY, new()
    for new in _MORE_OPERATORS.get(old, []):
        yield Slip.OPERATOR, PLAUSIBLE, new()
    if old in (ast.Mult, ast.Add) and scope.uses_arrays:
        yield Slip.OPERATOR, PLAUSIBLE, ast.MatMult()


def _arithmetic(site: Site, scope: Scope) -> Replacements:
    if isinstance(node := site.node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        yield Slip.SIGN, LIKELY, node.operand
    if not isinstance(node, ast.BinOp):
        return
    left, operator, right = node.left, node.op, node.right
    for slip, cost, new in other_operators(operator, scope):
        yield slip, cost, altered(node, op=new)
    if isinstance(operator, ast.Mult) and integer_in(right) in (2, 3):
        yield Slip.OPERATOR, PLAUSIBLE, altered(node, op=ast.Pow())
    if (
        isinstance(left, ast.BinOp)
        and isinstance(left.op, ast.Add)
        and isinstance(operator, ast.Add)
    ):
        product = altered(node, left=left.right, op=ast.Mult())  # `a + b + c` for `a + b * c`
        yield Slip.OPERATOR, PLAUSIBLE, altered(left, right=product)
    if not isinstance(operator, ast.Add | ast.Mult) or scope.type_of(node) in (
        "list",
        "tuple",
        "str",
    ):
        yield Slip.SWAPPED, PLAUSIBLE, altered(node, left=right, right=left)
    if not _offset(node):
        yield Slip.EXTRA_TERM, PLAUSIBLE, left
        yield Slip.EXTRA_TERM, PLAUSIBLE, right
    if isinstance(left, ast.BinOp) and _can_regroup(left.op, operator):
        cost = _cost_of_brackets(operator, left.op)
        yield Slip.GROUPING, cost, altered(left, right=altered(node, left=left.right))
    if isinstance(right, ast.BinOp) and _can_regroup(operator, right.op):
        cost = _cost_of_brackets(operator, right.op)
        yield Slip.GROUPING, cost, altered(right, left=altered(node, right=right.left))
    match node:
        case ast.BinOp(ast.BinOp(a, ast.Sub(), ast.BinOp(b, ast.Div(), c)), ast.Sub(), d):
            yield Slip.GROUPING, PLAUSIBLE, code("(a - b) / (c - d)", node, a=a, b=b, c=c, d=d)


def _cost_of_brackets(outer: ast.operator, inner: ast.operator) -> int:
    """Those around a sum that is divided, or divides, are the ones most often forgotten."""
    is_common = isinstance(outer, _BINDS_LOOSELY) and isinstance(inner, ast.Div | ast.FloorDiv)
    return LIKELY if is_common else PLAUSIBLE


def _can_regroup(first: ast.operator, second: ast.operator) -> bool:
    """Whether `(a first b) second c` and `a first (b second c)` may differ."""
    if isinstance(first, ast.Add):
        return not isinstance(second, _BINDS_LOOSELY)
    return not (isinstance(first, ast.Mult) and isinstance(second, ast.Mult | ast.Div))


def _missing_terms(site: Site, scope: Scope) -> Replacements:
    node, kind = site.node, scope.type_of(site.node)
    is_whole = site.is_value or site.is_index or isinstance(site.parent, ast.Slice | ast.AugAssign)
    is_operand = isinstance(site.parent, ast.BinOp | ast.Call) and site.field != "func"
    if isinstance(node, ast.Slice | ast.Tuple) or not (is_whole or is_operand):
        return
    if kind not in ("", *_NUMBERS) or (is_whole and isinstance(node, ast.Constant)):
        return
    for name in scope.known_at(node):
        # The more often a variable is used already, the less likely it is to be missing.
        if scope.type_of(name) in _NUMBERS and not scope.reads[name]:
            cost = PLAUSIBLE
        elif scope.type_of(name) == "int" and kind in ("int", "float"):
            cost = UNLIKELY if scope.reads[name] == 1 else FAR_FETCHED
        else:
            continue
        for template in ("a * b", "a + b", "a - b", "a / b"):
            yield Slip.MISSING_TERM, cost, code(template, node, a=node, b=name)
    if isinstance(node, ast.Name) and isinstance(site.parent, ast.BinOp):
        yield Slip.MISSING_TERM, UNLIKELY, code("2 * a", node, a=node)
    is_stored = site.field == "args" and called_name(site.parent) == "append"
    if site.is_value or is_stored or isinstance(site.parent, ast.AugAssign):
        yield Slip.SIGN, UNLIKELY, code("-a", node, a=node)
        for template in ("abs(a)", "a ** 2", "a / 2", "2 * a"):
            yield Slip.MISSING_TERM, FAR_FETCHED, code(template, node, a=node)


def _off_by_one(site: Site, scope: Scope) -> Replacements:
    node, parent = site.node, site.parent
    is_position = site.is_index or isinstance(parent, ast.Slice) or called_name(parent) == "range"
    if isinstance(node, ast.Slice | ast.Tuple) or site.field == "func":
        return
    if not (scope.type_of(node) == "int" or (is_position and not scope.type_of(node))):
        return
    if _is_part_of_number(site):
        return
    for step in (1, -1):
        slip = _kind_of_offset(site, step)
        if (value := integer_in(node)) is not None:
            if not (isinstance(parent, ast.BinOp) and _offset(parent) and value + step == 0):
                yield slip, LIKELY, code(str(value + step), node)
        elif isinstance(node, ast.BinOp) and (offset := _offset(node)):
            if offset == -step:
                yield slip, LIKELY, node.left
        elif is_position or not isinstance(parent, ast.BinOp):
            cost = PLAUSIBLE if is_position or site.is_value else UNLIKELY
            yield slip, cost, code("a + 1" if step > 0 else "a - 1", node, a=node)
        elif isinstance(parent.op, _BINDS_TIGHTLY):
            yield slip, UNLIKELY, code("a + 1" if step > 0 else "a - 1", node, a=node)


def _kind_of_offset(site: Site, step: int) -> Slip:
    match site.parent:
        case ast.Call(ast.Name("range"), [*_, stop] as bounds) if len(bounds) < 3:
            if site.node is not stop:
                return Slip.LOOP_START
            return Slip.LOOP_STOPS_SHORT if step > 0 else Slip.LOOP_RUNS_OVER
        case ast.Slice():
            return Slip.SLICE
        case ast.keyword("axis" | "dim"):
            return Slip.AXIS
        case ast.Call() as call if called_name(call) in TAKE_AN_AXIS - {"max", "min"}:
            return Slip.AXIS
        case ast.Tuple() if site.outer and getattr(site.outer.parent, "arg", "") == "axis":
            return Slip.AXIS
        case ast.Tuple() if site.outer and called_name(site.outer.parent) in MAKE_ARRAYS:
            return Slip.SHAPE
    if site.is_index:
        return Slip.INDEX
    return Slip.OFF_BY_ONE if integer_in(site.node) is None else Slip.CONSTANT


def _constants(site: Site, scope: Scope) -> Replacements:
    node = site.node
    match node:
        case ast.Constant(bool(truth)):
            yield Slip.CONSTANT, LIKELY, code(str(not truth), node)
        case ast.Constant(int(number) | float(number)) if not _is_part_of_number(site):
            is_real = isinstance(number, float)
            others = {number + 1, number - 1, number * 2, number / 2} if is_real else set()
            others |= {0, 1, -number} - {number - 1, number + 1}
            for other in sorted(others - {number}):
                slip = _kind_of_offset(site, 1 if other > number else -1)
                is_bound = slip in (Slip.LOOP_STOPS_SHORT, Slip.LOOP_RUNS_OVER)
                yield Slip.CONSTANT if is_bound else slip, PLAUSIBLE, code(repr(other), node)
            if site.is_value and isinstance(site.parent, ast.Assign):
                yield Slip.CONSTANT, PLAUSIBLE, code("-float('inf')", node)
                yield Slip.CONSTANT, PLAUSIBLE, code("float('inf')", node)
            if not isinstance(site.parent, ast.keyword) and not site.is_index:
                for name in scope.known_at(node):
                    if scope.type_of(name) in ("int", "float"):
                        cost = PLAUSIBLE if name in scope.unread else FAR_FETCHED
                        yield Slip.CONSTANT, cost, code("a", node, a=name)
        case ast.Constant(str(text)) if site.is_value and text in ("True", "False", "None"):
            yield Slip.TYPE, LIKELY, code(text, node)
        case ast.Constant("" | " " as text):
            yield Slip.CONSTANT, LIKELY, code(repr(" " * (not text)), node)
        case ast.Constant(str(text)):
            texts = (part.value for part in scope.nodes if isinstance(part, ast.Constant))
            known = dict.fromkeys(other for other in texts if isinstance(other, str))
            for other_text in known if len(known) <= _MOST_TEXTS else ():
                if other_text != text:
                    yield Slip.CONSTANT, UNLIKELY, code(repr(other_text), node)
        case ast.List(items) if not site.is_index:
            yield Slip.TYPE, PLAUSIBLE, altered(code("()", node), elts=items)
        case ast.Tuple(items) if len(items) < 2:
            yield Slip.TYPE, PLAUSIBLE, altered(code("[]", node), elts=items)
    if isinstance(node, ast.List | ast.Tuple) and len(node.elts) == 1:
        yield Slip.ITEM, PLAUSIBLE, node.elts[0]
        yield Slip.VALUE, UNLIKELY, altered(node, elts=[])


def _is_part_of_number(site: Site) -> bool:
    return integer_in(site.parent) is not None


def _offset(node: ast.BinOp) -> int:
    """1 for `a + 1`, -1 for `a - 1`, and otherwise 0."""
    if integer_in(node.right) != 1 or not isinstance(node.op, _BINDS_LOOSELY):
        return 0
    return 1 if isinstance(node.op, ast.Add) else -1


RULES: list[Rule] = [_off_by_one, _arithmetic, _constants, _missing_terms]
