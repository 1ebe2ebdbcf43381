"""Which modules a program imports, and which of them some of its statements rest on."""

import ast
import builtins
from collections.abc import Iterable, Iterator, Sequence

from grader.submission.statement import Import, Parsed

_CATCH_IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}


def modules_of(node: Import) -> list[str]:
    """Their dotted names. A relative import has none: it is of the student's own files."""
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    return [node.module] if node.module and not node.level else []


def reached_from(roots: Iterable[Parsed], statements: Sequence[Parsed]) -> list[Parsed]:
    """The roots, the statements that bind the names which those use, and so on.

    Names count across modules, so this may find too much.
    """
    binders = _by_name(statements)
    known = {*binders, *dir(builtins), "__file__"}
    reached = list(dict.fromkeys(roots))
    seen = set(reached)
    for statement in reached:
        for name in sorted(_names_used(statement, binders)):
            found = binders.get(name if name in known else "*", [])
            new = [binder for binder in found if binder not in seen]
            seen.update(new)
            reached += new
    return reached


def names_reached_from(name: str, statements: Sequence[Parsed]) -> set[str]:
    """The global names that its definition uses, those that theirs use, and so on."""
    binders = _by_name(statements)
    reached = reached_from(binders.get(name, []), statements)
    return {used for statement in reached for used in _names_used(statement, binders)}


def _by_name(statements: Sequence[Parsed]) -> dict[str, list[Parsed]]:
    binders: dict[str, list[Parsed]] = {}
    for statement in statements:
        for name in statement.binds:
            binders.setdefault(name, []).append(statement)
    return binders


def _names_used(statement: Parsed, binders: dict[str, list[Parsed]]) -> set[str]:
    """An attribute counts only if another file defines it: `tools.smooth`, but not `np.var`."""
    nodes = list(_evaluated(statement.node))
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    attributes |= {node.name for node in nodes if isinstance(node, ast.alias)}
    return _free_names(statement.node) | {
        name
        for name in attributes & binders.keys()
        if any(binder.cell.file != statement.cell.file for binder in binders[name])
    }


def _free_names(statement: ast.stmt) -> set[str]:
    used: set[str] = set()
    local: set[str] = set()
    for node in _evaluated(statement):
        if isinstance(node, ast.Name):
            (used if isinstance(node.ctx, ast.Load) else local).add(node.id)
        elif isinstance(node, ast.arg):
            local.add(node.arg)
    return used - local if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef) else used


def _evaluated(statement: ast.stmt) -> Iterator[ast.AST]:
    """All of it but the annotations."""
    pending: list[ast.AST] = [statement]
    while pending:
        yield (node := pending.pop())
        annotation = getattr(node, "annotation", None) or getattr(node, "returns", None)
        pending += (child for child in ast.iter_child_nodes(node) if child is not annotation)


def unguarded_imports(statement: Parsed) -> list[Import]:
    """Those with no `except` that takes over when the module is missing."""
    if not statement.imports:
        return []
    guarded = {
        inner
        for node in ast.walk(statement.node)
        if isinstance(node, ast.Try) and any(map(_catches_import_errors, node.handlers))
        for line in node.body
        for inner in ast.walk(line)
    }
    return [node for node in statement.imports if node not in guarded]


def _catches_import_errors(handler: ast.ExceptHandler) -> bool:
    caught = (getattr(node, "id", None) for node in ast.walk(handler.type or handler))
    return handler.type is None or not _CATCH_IMPORT_ERRORS.isdisjoint(caught)
