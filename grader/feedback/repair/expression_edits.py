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
    sites_in,
)

# Of two edits of one cost, the earlier is tried first.
_RULES = [*condition_edits.RULES, *number_edits.RULES, *value_edits.RULES, *call_edits.RULES]


def expression_edits(statement: ast.stmt, scope: Scope) -> Iterator[Edit]:
    """Those of the statement's own expressions, not of the statements inside it."""
    for site in sites_in(statement, None):
        is_read = isinstance(getattr(site.node, "ctx", ast.Load()), ast.Load)
        if is_original(site.node):
            for rule in _RULES if is_read else [value_edits.other_target]:
                for slip, cost, new in rule(site, scope):
                    yield Edit(slip, cost, site.node, [site.change_to(new)])
