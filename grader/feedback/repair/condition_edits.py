"""The edits to comparisons and conditions."""

import ast

from grader.feedback.repair import counterparts
from grader.feedback.repair.edit import (
    LIKELY,
    PLAUSIBLE,
    Scope,
    altered,
    code,
)
from grader.feedback.repair.site import (
    Replacements,
    Rule,
    Site,
    integer_in,
    with_item,
)
from grader.feedback.slips import Slip

_MORE_COMPARISONS: dict[type, list[type]] = {
    ast.Lt: [ast.GtE, ast.Eq, ast.NotEq],
    ast.LtE: [ast.Gt, ast.Eq],
    ast.Gt: [ast.LtE, ast.Eq, ast.NotEq],
    ast.GtE: [ast.Lt, ast.Eq],
    ast.Eq: [ast.LtE, ast.GtE, ast.Lt, ast.Gt, ast.In],
    ast.NotEq: [ast.Lt, ast.Gt, ast.NotIn],
    ast.In: [ast.Eq],
}


def _comparisons(site: Site, scope: Scope) -> Replacements:
    if not isinstance(node := site.node, ast.Compare):
        return
    for index, old in enumerate(map(type, node.ops)):
        options = [(Slip.COMPARISON, LIKELY, new) for new in counterparts.OPERATORS[old]]
        options += [(Slip.COMPARISON, PLAUSIBLE, new) for new in _MORE_COMPARISONS.get(old, [])]
        if old in (ast.Is, ast.IsNot):
            options.append((Slip.IDENTITY, LIKELY, ast.Eq if old is ast.Is else ast.NotEq))
        for slip, cost, new in options:
            if {old, new} in ({ast.Lt, ast.LtE}, {ast.Gt, ast.GtE}):
                slip = Slip.BOUNDARY
                if isinstance(site.parent, ast.While):
                    is_strict = old in (ast.Lt, ast.Gt)
                    slip = Slip.LOOP_STOPS_SHORT if is_strict else Slip.LOOP_RUNS_OVER
            yield slip, cost, altered(node, ops=with_item(node.ops, index, new()))
    match node:
        case ast.Compare(left, [ast.Eq() | ast.NotEq()], [ast.List([]) | ast.Tuple([])]):
            length = code("len(a)", node, a=left)
            yield (
                Slip.EMPTY_INPUT,
                LIKELY,
                altered(node, left=length, comparators=[code("0", node)]),
            )
        case ast.Compare(left, [_], [right]) if scope.type_of(left) in ("tuple", "list", ""):
            for template in ("a[1]", "a[0]", "len(a)") if integer_in(right) is None else ():
                one, other = (code(template, node, a=side) for side in (left, right))
                yield Slip.ITEM, PLAUSIBLE, altered(node, left=one, comparators=[other])
        case ast.Compare(left, [first, second], [middle, right]):
            yield Slip.CONDITION, PLAUSIBLE, altered(node, ops=[first], comparators=[middle])
            rest = altered(node, left=middle, ops=[second], comparators=[right])
            yield Slip.CONDITION, PLAUSIBLE, rest


def _conditions(site: Site, scope: Scope) -> Replacements:
    match node := site.node:
        case ast.BoolOp(operator, values):
            [other] = counterparts.OPERATORS[type(operator)]
            yield Slip.CONDITION, LIKELY, altered(node, op=other())
            for dropped in values:
                rest = [value for value in values if value is not dropped]
                yield Slip.CONDITION, PLAUSIBLE, altered(node, values=rest) if rest[1:] else rest[0]
            match values:
                case [ast.Compare(comparators=[_]) as first, ast.Constant() | ast.Name() as bare]:
                    second = altered(first, comparators=[bare])
                    yield Slip.CONDITION, LIKELY, altered(node, values=[first, second])
        case ast.UnaryOp(ast.Not() | ast.Invert(), operand):
            yield Slip.CONDITION, LIKELY, operand
        case ast.IfExp(_, body, orelse):
            yield Slip.SWAPPED, LIKELY, altered(node, body=orelse, orelse=body)
        case ast.Name() | ast.Call() if site.field in ("test", "ifs", "values"):
            yield Slip.CONDITION, LIKELY, code("not a", node, a=node)


RULES: list[Rule] = [_comparisons, _conditions]
