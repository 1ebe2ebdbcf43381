"""Recognise which LMS exported a gradebook."""

from pathlib import Path

from grader.course.config import Assignment
from grader.errors import UsageError
from grader.lms.blackboard import Blackboard
from grader.lms.brightspace import Brightspace
from grader.lms.canvas import Canvas
from grader.lms.moodle import Worksheet
from grader.lms.roster import HEADING, Roster, Wanted
from grader.lms.spreadsheets import read_table

KINDS = (Canvas, Brightspace, Blackboard, Worksheet, Roster)


def read_gradebook(path: Path, assignment: Assignment, name: str) -> Roster:
    table = read_table(path, HEADING)
    kind = next((kind for kind in KINDS if kind.fits(table)), None)
    if kind is None:
        raise UsageError(
            f"{path} has no column that identifies students. Export it from the LMS again, or "
            "give it a header row with a column such as Username, Student ID or Email."
        )
    only_exercise = assignment.exercises if len(assignment.exercises) == 1 else []
    hints = [text for text in (assignment.title, name, *only_exercise) if text]
    book = kind(table, Wanted(assignment.column, hints))
    if not book.rows:
        raise UsageError(f"{path} lists no students.")
    return book


def total_of(assignment: Assignment, book: Roster | None) -> float | None:
    """The LMS takes an uploaded number to be out of its own maximum, so the two must agree."""
    if book is None or book.maximum is None:
        return assignment.total
    stated = f"{book.table.path} has {book.heading!r} out of {book.maximum:g}"
    if assignment.total not in (None, book.maximum):
        raise UsageError(
            f"{stated}, but course.toml has total = {assignment.total:g}. Change one of them."
        )
    if book.maximum <= sum(assignment.manual.values()):
        raise UsageError(f"{stated}, which leaves no points beside the `manual` ones.")
    return book.maximum
