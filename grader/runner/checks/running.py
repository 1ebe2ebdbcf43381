"""A guest of its own, in which a test can run the whole program by the methods of `Script`."""

import ast
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from operator import attrgetter
from typing import Any

from grader.errors import GraderError
from grader.runner.checks.checking import fixture_call
from grader.runner.context import TestContext
from grader.sandbox.guest.script import MAIN
from grader.sandbox.watchdog import TimeLimit
from grader.submission.statement import Parsed

# For importing a script's libraries, and for a program that runs only so that it can be watched.
_SECONDS = 30.0


@contextmanager
def ready_to_run(
    context: TestContext,
    stdin: str = "",
    files: Mapping[str, str | bytes] | None = None,
    code_of: Callable[[Parsed], bytes] = attrgetter("marshalled"),
    only: Collection[Parsed] | None = None,
) -> Iterator[TestContext]:
    """The same test, with that guest. The program ends at the cell that the test looks after."""
    program, loader = context.process.program, context.process.loader
    wanted = program.steps[: program.steps_until(context.after)]
    if only is not None:
        wanted = [(module, part) for module, part in program.steps if part in only]
    steps = [
        [
            MAIN if module is program.main else module.name,
            module.package,
            code_of(statement),
            loader._file_of(module),
            statement.uses_ipython,
        ]
        for module, statement in wanted
    ]
    own_modules = {module.name for module in program.modules}
    libraries = [name for _, part in wanted for name in _imported(part) if name not in own_modules]
    # Not with `replace`, since `context` may be a weak proxy.
    changes: dict[str, Any] = {
        "process": context.process.unloaded(),
        "time_limit": TimeLimit(_SECONDS),
    }
    state = {name: getattr(context, name) for name in TestContext.__struct_fields__}
    own = TestContext(**state | changes)
    with closing(own.process):
        request = fixture_call(
            "prepare_script", libraries, steps, loader._folder, stdin, dict(files or {})
        )
        if raised := own.ask("", request).raised:
            raise GraderError(f"The script's files cannot be set up: {raised.message}")
        yield own


def _imported(statement: Parsed) -> Iterator[str]:
    for node in statement.imports:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif node.module and not node.level:
            yield node.module
