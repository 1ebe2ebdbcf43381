"""Find a forbidden function that the source hides, as in `getattr(np, name)`, by running it."""

import ast
import marshal
from copy import deepcopy
from typing import Any

from msgspec import Raw

from grader.results import Place
from grader.runner.checks.checking import fixture_call
from grader.runner.checks.running import ready_to_run
from grader.runner.context import TestAborted, TestContext
from grader.runner.remote.channel import read_value
from grader.runner.rules.forbidden import Forbidden
from grader.runner.rules.names import Code
from grader.sandbox.guest.script import SEEN
from grader.submission.statement import Broken, Parsed
from grader.values import serialize

_FINDS_BY_TEXT = {
    "getattr", "eval", "exec", "vars", "globals", "__dict__", "__getattribute__", "attrgetter",
    "methodcaller", "getmembers", "__import__", "import_module", "modules", "__builtins__",
}  # fmt: skip


def may_hide(statements: list[Code], forbidden: list[Forbidden]) -> bool:
    """Whether the program looks things up by text, or names the function out of reach."""
    last_names = {one.last_name for one in forbidden}
    for statement in (code.statement for code in statements):
        if "*" in statement.binds or statement.uses & _FINDS_BY_TEXT:
            return True
        if statement.uses & last_names - statement.binds:
            return True
    return False


def first_use(
    context: TestContext,
    forbidden: list[Forbidden],
    cases: list[tuple[str, Raw]],
    watched: set[Parsed],
    *,
    whole: bool,
) -> tuple[Forbidden, Place] | None:
    """Run the program, and then each named function on its case. `whole` watches both parts."""
    program = context.process.program

    def code_of(statement: Parsed) -> bytes:
        return _watched(statement) if statement in watched else statement.marshalled

    decoded = ((name, *read_value(case)) for name, case in cases)
    calls = [call for call in decoded if not serialize.handles_in(call)]
    request = fixture_call("script", "first_use", [one.path for one in forbidden], calls, whole)
    try:
        with ready_to_run(context, code_of=code_of) as own:
            found = read_value(own.ask("", request).value)
    except TestAborted:  # a hang or a crash is for the other tests to find
        return None
    match found:
        case int(index), str(label), int(line) if label in program.cells:
            return forbidden[index % len(forbidden)], program.cells[label].place(line)
    return None


def _watched(statement: Parsed) -> bytes:
    node = ast.fix_missing_locations(_Watching().visit(deepcopy(statement.node)))
    code = Parsed(statement.cell, node).compiled
    return statement.marshalled if isinstance(code, Broken) else marshal.dumps(code)


class _Watching(ast.NodeTransformer):
    """Passes all that is called, and all that a call or a subscript gives, through `SEEN`."""

    def visit_Call(self, node: ast.Call) -> Any:
        self.generic_visit(node)
        node.func = _seen(node.func)
        return _seen(node)

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        self.generic_visit(node)
        return _seen(node) if isinstance(node.ctx, ast.Load) else node


def _seen(node: ast.expr) -> ast.expr:
    return ast.copy_location(ast.Call(ast.Name(SEEN, ast.Load()), [node], []), node)
