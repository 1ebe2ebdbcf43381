"""The edits that put one expression in place of another."""

import ast
from collections.abc import Iterator

from grader.feedback.repair import (
    call_edits,
    condition_edits,
    number_edits,
    value_edits,
)
from grader.feedback.repair.edit import (
    Edit,
    Scope,
    is_original,
)
from grader.feedback.repair.site import (
    Site,
    integer_in,
    sites_in,
)
from grader.feedback.slips import Slip

# Of two edits of one cost, the earlier is tried first.
_RULES = [*condition_edits.RULES, *number_edits.RULES, *value_edits.RULES, *call_edits.RULES]
# Other edits there make a binary search try every item, which hides a slip anywhere else in it.
_SLIPS_IN_A_MIDPOINT = (Slip.DIVISION, Slip.OFF_BY_ONE)


def expression_edits(statement: ast.stmt, scope: Scope) -> Iterator[Edit]:
    """Those of the statement's own expressions, not of the statements inside it."""
    for site in sites_in(statement, None):
        is_read = isinstance(getattr(site.node, "ctx", ast.Load()), ast.Load)
        if is_original(site.node):
            is_midpoint = _is_in_midpoint(site, scope)
            for rule in _RULES if is_read else [value_edits.other_target]:
                for slip, cost, new in rule(site, scope):
                    if is_midpoint and slip not in _SLIPS_IN_A_MIDPOINT:
                        continue
                    if not _makes_pointless(site, new):
                        yield Edit(slip, cost, site.node, [site.change_to(new)])


def _is_in_midpoint(site: Site | None, scope: Scope) -> bool:
    """Whether it is part of `(low + high) // 2`, in a function that compares those two."""
    if site is None:
        return False
    match site.node:
        case ast.BinOp(
            ast.BinOp(ast.Name(low), ast.Add(), ast.Name(high)), ast.FloorDiv(), ast.Constant(2)
        ):
            comparisons = (node for node in scope.nodes if isinstance(node, ast.Compare))
            return any(
                {getattr(part, "id", "") for part in ast.walk(node)} == {low, high, ""}
                for node in comparisons
            )
    return _is_in_midpoint(site.outer, scope)


def _makes_pointless(site: Site, new: ast.expr) -> bool:
    """Whether it leaves what nobody meant to write, such as `a // 1` or `low + low`.

    That can pass by switching right code off, and so put the blame on an innocent line.
    """
    match site.parent:
        case ast.BinOp(left, operator, right):
            other = left if site.field == "right" else right
            if isinstance(new, ast.Name) and new.id == getattr(other, "id", None):
                return not isinstance(operator, ast.Mult | ast.MatMult)
            is_divisor = isinstance(operator, ast.FloorDiv | ast.Mod) and site.field == "right"
            return is_divisor and integer_in(new) == 1
        case ast.Compare(left, _, [right]):
            other = right if site.field == "left" else left
            return isinstance(new, ast.Name) and new.id == getattr(other, "id", None)
    return False
