"""The subject of a test that is about none of the exercise's names, such as a script's output."""

import ast
from collections.abc import Iterable
from functools import lru_cache

from grader.course.outline import GIVEN_FILE, RequiredName
from grader.submission.source import Source
from grader.submission.statement import Parsed, Statement, is_import

PROGRAM = RequiredName("the program", "value", 0)


def has_own_code(statements: Iterable[Statement], given: str) -> bool:
    """Whether the student has written anything. `given` is the code that was handed out."""
    return any(
        not (statement.is_stub or is_import(statement) or is_given(statement, given))
        for statement in statements
    )


def is_given(statement: Statement, given: str) -> bool:
    if statement.cell.file == GIVEN_FILE:
        return True
    return isinstance(statement, Parsed) and ast.dump(statement.node) in _dumps(given)


@lru_cache(maxsize=64)
def _dumps(given: str) -> frozenset[str]:
    return frozenset(ast.dump(part.node) for part in Source.of_text(GIVEN_FILE, given).parsed)
