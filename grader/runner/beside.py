"""`student.beside`: run a test's function in the guest, with the student's globals as its own."""

import ast
import dis
import inspect
import linecache
import marshal
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

from msgspec import Struct

from grader.course.outline import Function, RequiredName, first_line
from grader.errors import GraderError
from grader.runner.context import TestContext
from grader.runner.remote.callbacks import importable_name
from grader.runner.remote.handles import StudentError, address_of
from grader.runner.whole_program import PROGRAM
from grader.values.course_classes import is_of_course

# What tracebacks call the function's file. No student's file has such a name.
_FILE = "<test>"


def run_beside(
    context: TestContext,
    function: Callable[..., Any],
    arguments: tuple[Any, ...],
    keywords: dict[str, Any],
) -> Any:
    __tracebackhide__ = True
    channel = context.process.channel
    context.key.tests_beside.add(context.test_id)
    for address in filter(None, map(address_of, (*arguments, *keywords.values()))):
        context.function = address.owner or context.function
    # For `inspect.getsource`.
    sources = {label: cell.text for label, cell in context.process.program.cells.items()}
    channel.call_fixture("supply_sources", sources)
    if name := importable_name(function):
        channel.call_fixture("choose", function)
        member = RequiredName(name.partition(":")[2], "function", 0)
        return channel.call_chosen(member, context.function or PROGRAM.name, arguments, keywords)
    function = inspect.unwrap(function)
    if not inspect.isfunction(function) or not is_of_course(function.__module__):
        raise GraderError("`beside` takes a function or lambda of the test's files or a library's.")
    _define(context, function)
    code = function.__code__
    member = RequiredName(
        code.co_name.strip("<>"),
        "function",
        0,
        code.co_varnames[: code.co_argcount],
        is_async=inspect.iscoroutinefunction(function),
    )
    try:
        return channel.call_chosen(member, context.function or PROGRAM.name, arguments, keywords)
    except StudentError as error:
        raise _failed_assertion(context, code) or error from None


def _define(context: TestContext, function: FunctionType) -> None:
    """Make the function in the guest, once the exercise's names that it uses are known to exist."""
    code, channel, outline = function.__code__, context.process.channel, context.exercise.outline
    definition = _definition_of(code)
    own = _own_values(function, definition)
    modules = {name: own.pop(name).__name__ for name in [*own] if isinstance(own[name], ModuleType)}
    used = [name for name in definition.outer_names if name not in own.keys() | modules.keys()]
    for name in used:
        if name in outline.members:
            context._check_callable(name)
        elif name in outline.given_members and not context.exercise.is_notebook:
            channel.call_fixture("supply", name, outline.given)
    submodules = [path for path in definition.dotted_names if _is_submodule(path, modules)]
    channel.call_fixture("define", _compiled(code, (*own, *modules)), own, modules, submodules)


class _Definition(Struct, frozen=True):
    node: Function | ast.Lambda
    # The names that it reads but does not bind, in order.
    outer_names: tuple[str, ...]
    # Those in a `global` statement, which are the student's even if the test has them too.
    declared: frozenset[str]
    dotted_names: tuple[str, ...]


@lru_cache(maxsize=1024)
def _definition_of(code: CodeType) -> _Definition:
    """Go back to the source, since pytest has rewritten the function's `assert` statements."""
    tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    found = [node for node in ast.walk(tree) if _is_source_of(node, code)]
    if not found:
        raise GraderError(f"`beside` cannot find the source of `{code.co_name}`.")
    node = found[-1]  # the innermost
    assert isinstance(node, Function | ast.Lambda)
    parts = list(ast.walk(node))
    if any(
        isinstance(part, ast.Nonlocal) and {*part.names} & {*code.co_freevars} for part in parts
    ):
        raise GraderError(
            "A function that runs `beside` cannot assign the test's names. Return it."
        )
    alone = compile(ast.unparse(node), _FILE, "exec", dont_inherit=True)
    return _Definition(
        node,
        tuple(dict.fromkeys(name for name in _names_read(alone) if name != code.co_name)),
        frozenset(name for part in parts if isinstance(part, ast.Global) for name in part.names),
        tuple({ast.unparse(part) for part in parts if isinstance(part, ast.Attribute)}),
    )


def _is_source_of(node: ast.AST, code: CodeType) -> bool:
    if isinstance(node, Function):
        return (node.name, first_line(node)) == (code.co_name, code.co_firstlineno)
    if not isinstance(node, ast.Lambda):
        return False
    # One line may hold several lambdas, so go by the columns of the instructions.
    start = node.body.lineno, node.body.col_offset
    end = node.body.end_lineno or 0, node.body.end_col_offset or 0
    return (code.co_name, code.co_firstlineno) == ("<lambda>", node.lineno) and all(
        start <= (line, column) <= end
        for line, _, column, end_column in code.co_positions()
        if line and column is not None and end_column
    )


def _names_read(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _names_read(instruction.argval)


def _own_values(function: FunctionType, definition: _Definition) -> dict[str, Any]:
    """What the function takes from the test and its file."""
    visible = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            visible[name] = cell.cell_contents
    names = (name for name in definition.outer_names if name not in definition.declared)
    own = {name: visible[name] for name in names if name in visible and not name.startswith("__")}
    for name, value in own.items():
        if type(value).__module__ == "grader.runner.student_fixture" and not address_of(value):
            raise GraderError(
                f"A function that runs `beside` has the student's names as its globals. "
                f"Write `total` in it, not `{name}.total`."
            )
        if isinstance(value, ModuleType) and is_of_course(value.__name__):
            raise GraderError(
                f"The course's module `{name}` is not in the sandbox. "
                "Pass `beside` what the function needs of it."
            )
    return own


def _is_submodule(path: str, modules: dict[str, str]) -> bool:
    """Whether it is such as `unittest.mock`, which importing its package would not load."""
    return path in sys.modules and path.partition(".")[0] in modules


@lru_cache(maxsize=1024)
def _compiled(code: CodeType, parameters: tuple[str, ...]) -> bytes:
    """Code that defines `make`, which takes the test's values and returns the function.

    So those values need not become globals, where they would replace the student's.
    """
    node = _definition_of(code).node
    name = "None" if isinstance(node, ast.Lambda) else node.name
    module = ast.parse(f"def make({', '.join(parameters)}): return {name}")
    make: Any = module.body[0]
    if isinstance(node, ast.Lambda):
        make.body[0].value = node
    else:
        make.body.insert(0, node)
    return marshal.dumps(compile(module, _FILE, "exec", dont_inherit=True))


def _failed_assertion(context: TestContext, code: CodeType) -> AssertionError | None:
    """The function's own failed `assert`, as if it had failed here and not in the program."""
    answer = context.recorded_calls[-1].answer
    raised = answer and answer.raised
    if not raised or raised.name != "AssertionError":
        return None
    if any(file in context.process.program.cells for file, _ in raised.frames):
        return None
    lines = [linecache.getline(code.co_filename, n) for file, n in raised.frames if file == _FILE]
    context.recorded_calls.pop()
    return AssertionError("\n".join([raised.message, *map(str.strip, lines[-1:])]).strip())
