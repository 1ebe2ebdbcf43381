"""What a batch has ready for Canvas: the grades of its upload, each with the student's report."""

import hashlib
from pathlib import Path

from msgspec import Struct

from grader.batch.last_batch import LastBatch
from grader.batch.output import OutputFolder
from grader.canvas.model import EXCUSED
from grader.errors import UsageError
from grader.grades.mark_store import load_marks
from grader.lms.canvas import Canvas
from grader.lms.canvas_pull import Pull, Student
from grader.lms.roster import HEADING, Row, Wanted
from grader.lms.spreadsheets import parse_number, read_table
from grader.report.wording import number, overall

_RUN_AGAIN = "Run `grader batch` again."


class Grade(Struct):
    # As they were when the graded work was pulled.
    student: Student
    # A score or EX. Empty if the upload has none for them.
    mark: str
    # None for a student without work, whose mark comes from the overrides.
    report: Path | None = None
    # Changes with the mark, the attempt and what the report says, but not with the report's looks.
    reference: str = ""


class GradedClass(Struct):
    total: float
    # By user id.
    grades: dict[int, Grade]


def read_graded(folder: OutputFolder, address: str) -> GradedClass:
    """The caller holds the folder's lock."""
    last = LastBatch.read(folder)
    if not (pull := last.canvas_pull):
        raise UsageError(
            f"{folder.root} holds no grades of a pull. Grade the folder of `grader canvas pull`."
        )
    if pull.address != address:
        raise UsageError(f"{folder.root} holds the grades for {pull.heading}, at {pull.address}.")
    if not last.is_finished(folder):
        raise UsageError(f"The last batch in {folder.root} did not finish. {_RUN_AGAIN}")
    book = _upload(folder, pull)
    marks = {row.ids["canvas"][0]: _mark(row) for row in book.rows}
    scores = _final_scores(folder, last)
    grades = {}
    for student in pull.students or ():
        mark = marks.get(str(student.user), "")
        if student.attempts and mark not in ("", EXCUSED, scores.get(student.student)):
            raise UsageError(
                f"The upload has {mark} for {student.student}, which is not what the report says. "
                f"Make any change with `score` in the overrides. {_RUN_AGAIN}"
            )
        grades[student.user] = _grade(folder, student, mark)
    return GradedClass(book.maximum or 0, grades)


def _upload(folder: OutputFolder, pull: Pull) -> Canvas:
    path, column = folder.root / "upload" / "canvas.csv", pull.heading.rpartition(" ")[2]
    table = read_table(path, HEADING) if path.exists() else None
    if table and Canvas.fits(table) and table.header[-1].endswith(column):
        book = Canvas(table, Wanted(table.header[-1], []))
        if book.maximum:
            return book
    raise UsageError(
        f"{path} is missing, was edited, or is not for {pull.heading}. "
        "Run `grader batch` again, without --gradebook."
    )


def _mark(row: Row) -> str:
    """As the batch wrote it, even if a spreadsheet has saved the upload since."""
    try:
        return EXCUSED if row.is_excused else row.mark and number(parse_number(row.mark))
    except ValueError as fault:
        raise UsageError(f"In the upload, the grade of {row} {fault}. {_RUN_AGAIN}") from None


def _final_scores(folder: OutputFolder, last: LastBatch) -> dict[str, str]:
    """What the reports say. They must be as the batch wrote them, and lack no later decision."""
    marks = load_marks(folder.marks, {}, dry_run=True)
    scores = {}
    for student, policy in last.final_grades(folder, last.download(), marks).policies.items():
        stored = folder.load(student)
        if not stored or not folder.is_intact(stored[0]):
            raise UsageError(f"The report of {student} was changed or deleted. {_RUN_AGAIN}")
        result = stored[1].result
        if result.final != policy.final(result.score, result.max_score):
            raise UsageError(
                f"The report of {student} lacks a newer override or mark. {_RUN_AGAIN}"
            )
        if (score := overall(result)[0]) is not None:
            scores[student] = number(score)
    return scores


def _grade(folder: OutputFolder, student: Student, mark: str) -> Grade:
    if not mark:
        return Grade(student, "")
    report = folder.report(student.student) if student.attempts else None
    result = report.with_name("result.json").read_bytes() if report else b""
    digest = hashlib.sha256(f"{mark} {student.timing.submitted} ".encode() + result)
    return Grade(student, mark, report, digest.hexdigest()[:10])
