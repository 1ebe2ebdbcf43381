"""The subject of a test that is about none of the exercise's names, such as a script's output."""

from collections.abc import Iterable
from functools import lru_cache

from grader.course.outline import GIVEN_FILE, RequiredName
from grader.submission.source import Source
from grader.submission.statement import Statement, is_import

PROGRAM = RequiredName("the program", "value", 0)


def has_own_code(statements: Iterable[Statement], given: str) -> bool:
    """Whether the student has written anything. `given` is the code that was handed out."""
    return any(
        not (statement.is_stub or is_import(statement) or is_given(statement, given))
        for statement in statements
    )


def is_given(statement: Statement, given: str) -> bool:
    return statement.cell.file == GIVEN_FILE or parsed_given(given).holds(statement)


@lru_cache(maxsize=64)
def parsed_given(given: str) -> Source:
    return Source.of_text(GIVEN_FILE, given)
