"""What an exercise's program is, so that two uploads of it can be compared."""

import ast
from collections.abc import Collection

from grader.submission.statement import Definition, Parsed, Statement

# With these, code can reach a definition without naming it.
_LOOK_UP_BY_TEXT = {"eval", "exec", "getattr", "globals", "locals", "vars", "__subclasses__"}


def fingerprint(files: list[list[Statement]], names: Collection[str]) -> set[tuple[str, ...]]:
    """Each file's syntax trees, but for the definitions that neither names nor other code use."""
    statements = [statement for file in files for statement in file]
    used, kept = set(names), set[Statement]()
    while found := [part for part in statements if part not in kept and _counts(part, used)]:
        kept.update(found)
        used.update(name for part in found if isinstance(part, Parsed) for name in part.uses)
    return {tuple(_tree(part) for part in file if part in kept) for file in files} - {()}


def _counts(statement: Statement, used: set[str]) -> bool:
    if isinstance(statement, Parsed):
        node = statement.node
        if not isinstance(node, Definition) or node.decorator_list:
            return True
    return bool(used & (statement.binds | _LOOK_UP_BY_TEXT))


def _tree(statement: Statement) -> str:
    if not isinstance(statement, Parsed):
        return f"broken {sorted(statement.binds)}"
    try:
        return ast.dump(statement.node)
    except RecursionError:
        return statement.cell.text
