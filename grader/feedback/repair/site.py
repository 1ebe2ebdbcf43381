"""An expression in its place, and what the rules for editing one share."""

import ast
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from grader.feedback.repair.edit import (
    Change,
    Scope,
    called_name,
)
from grader.feedback.slips import Slip

TAKE_AN_AXIS = {
    *("sum", "mean", "max", "min", "amax", "amin", "std", "var", "prod", "median", "any", "all"),
    *("argmax", "argmin", "cumsum", "concatenate", "stack", "flip", "sort", "argsort", "norm"),
}
MAKE_ARRAYS = {"zeros", "ones", "full", "zeros_like", "ones_like", "full_like", "array", "reshape"}
_COPIES = ("copy", "deepcopy", "clone")


class Site(NamedTuple):
    """An expression, and where it stands."""

    node: ast.expr
    parent: ast.AST
    field: str
    outer: "Site | None"

    def change_to(self, new: ast.expr) -> Change:
        old = getattr(self.parent, self.field)
        if isinstance(old, list):
            return Change(self.parent, self.field, [new if n is self.node else n for n in old])
        return Change(self.parent, self.field, new)

    @property
    def is_index(self) -> bool:
        holder = self.outer if isinstance(self.parent, ast.Tuple) else self
        return bool(holder and holder.field == "slice")

    @property
    def is_value(self) -> bool:
        """Whether it is all that a statement returns or assigns."""
        return self.field == "value" and isinstance(self.parent, ast.Return | ast.Assign)


Replacements = Iterator[tuple[Slip, int, ast.expr]]
Rule = Callable[[Site, Scope], Replacements]


def sites_in(parent: ast.AST, outer: Site | None) -> Iterator[Site]:
    for field, value in ast.iter_fields(parent):
        for node in value if isinstance(value, list) else [value]:
            if isinstance(node, ast.keyword | ast.comprehension):
                # Turning off the check of `zip` would only hide the slip.
                yield from () if getattr(node, "arg", "") == "strict" else sites_in(node, outer)
            elif isinstance(node, ast.expr) and field not in ("annotation", "msg", "exc"):
                yield (site := Site(node, parent, field, outer))
                yield from sites_in(node, site)


def integer_in(node: ast.AST) -> int | None:
    match node:
        case ast.Constant(int(value)) if not isinstance(value, bool) and value < 2**63:
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int(value))) if value < 2**63:
            return -value
    return None


def is_copy(node: ast.expr) -> bool:
    """No edit drops one: it would mend nothing, and could spoil the program's data for the next."""
    match node:
        case ast.Subscript(slice=ast.Slice(None, None, None)):
            return True
    return called_name(node) in _COPIES


def with_item(items: list[Any], index: int, item: Any) -> list[Any]:
    return [*items[:index], item, *items[index + 1 :]]
