"""Read a gradebook from whichever LMS exported it, and write the files to upload there."""

from collections.abc import Sequence
from pathlib import Path

from grader.course.config import Assignment
from grader.errors import UsageError
from grader.files import write_atomically
from grader.lms.blackboard import Blackboard
from grader.lms.brightspace import Brightspace
from grader.lms.canvas import Canvas
from grader.lms.moodle import FEEDBACK_NAME, Worksheet, write_feedback
from grader.lms.roster import HEADING, Grade, Roster, Row, Wanted
from grader.lms.spreadsheets import Table, read_table

_KINDS = (Canvas, Brightspace, Blackboard, Worksheet, Roster)


def read_gradebook(
    path: Path | Table, assignment: Assignment, name: str, encoding: str | None = None
) -> Roster:
    """A table is the one that came with the download."""
    if isinstance(path, Table):
        return Canvas(path, Wanted(path.header[-1], []))
    table = read_table(path, HEADING, encoding)
    kind = next((kind for kind in _KINDS if kind.fits(table)), None)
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
    """The maximum grade. The gradebook's and the assignment's must agree if both have one."""
    if book is None or book.maximum is None:
        return assignment.total
    stated = f"{book.table.path} has {book.heading!r} out of {book.maximum:g}"
    if assignment.total not in (None, book.maximum):
        raise UsageError(
            f"{stated}, but course.toml has total = {assignment.total:g}. Change one of them."
        )
    if book.maximum < round(sum(assignment.manual.values()), 4):
        raise UsageError(f"{stated}, which is less than the `manual` points.")
    return book.maximum


def write_uploads(
    folder: Path,
    book: Roster | None,
    grades: dict[Row, Grade],
    total: float,
    moodle_reports: Sequence[tuple[str, str, Path]],
) -> list[Path]:
    """Write what the LMS imports, and return the paths."""
    written = []
    if book or moodle_reports:
        folder.mkdir(parents=True, exist_ok=True)
    if book:
        if book.table.path.resolve().parent == folder.resolve():
            raise UsageError(f"Move {book.table.path} elsewhere: {folder} is for output.")
        written.append(folder / f"{book.kind}.csv")
        write_atomically(written[-1], book.upload(grades, total))
    if moodle_reports:
        written.append(folder / FEEDBACK_NAME)
        write_feedback(written[-1], moodle_reports)
    # What an earlier run left may hold grades that have changed since.
    for name in (*(f"{kind.kind}.csv" for kind in _KINDS), FEEDBACK_NAME):
        if folder / name not in written:
            (folder / name).unlink(missing_ok=True)
    return written
