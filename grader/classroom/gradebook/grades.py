"""Decide which grades are ready to upload, and say what the others lack."""

from msgspec import Struct

from grader.classroom.downloads import Attention
from grader.classroom.gradebook.roster import Grade, Roster, Row
from grader.classroom.policy import Terms
from grader.text import some


class Mark(Struct, frozen=True):
    """A raw score. It is None after a grader error."""

    score: float | None
    max_score: float
    unreadable: bool = False


class Grades:
    def __init__(self, book: Roster | None) -> None:
        self.total = 0.0
        self._guessed_scale = False
        self._book = book
        self._grades: dict[Row, Grade] = {}
        self._attention: list[Attention] = []
        self._waiting: dict[str, list[str]] = {}

    def add(self, student: str, mark: Mark, terms: Terms, rows: list[Row]) -> None:
        final = terms.grade(mark.score, mark.max_score)
        self.total, self._guessed_scale = final.max_score, terms.total is None
        remark = ""
        if terms.excused:
            self._grades |= dict.fromkeys(rows, Grade(None, final.comment))
        elif final.score is None or (mark.unreadable and terms.score is None):
            cause = "the grader failed" if final.score is None else "the work cannot be read"
            remark = (
                f"Not in the upload: {cause}. To give a grade, set score in the overrides file."
            )
        elif terms.ungraded_parts:
            self._waiting.setdefault(terms.ungraded_parts[0], []).append(student)
        else:
            self._grades |= dict.fromkeys(rows, Grade(final.score, final.comment))
            if final.score > final.max_score:
                remark = f"{final.score:g} is over the maximum, and may be capped in the LMS."
        if remark and rows:
            self._attention.append(Attention(student, remark))

    def add_absent(self, row: Row, terms: Terms | None) -> None:
        if terms and (terms.excused or terms.score is not None):
            self._grades[row] = Grade(terms.score, terms.comment)
        elif row.expected:
            hint = " Only a score in the overrides file gives them a grade." if terms else ""
            self._attention.append(Attention("", f"No submission from {row}.{hint}"))

    def ready(self) -> dict[Row, Grade]:
        """In the gradebook's order."""
        rows = self._book.rows if self._book else []
        return {row: self._grades[row] for row in rows if row in self._grades}

    def attention(self) -> list[Attention]:
        texts = [
            f"Not ready to upload until the overrides file has points for {part}: {some(students)}."
            for part, students in self._waiting.items()
        ]
        if self._book and self._guessed_scale and self._book.heading in self._book.table.header:
            texts.append(
                f"The gradebook has no maximum for {self._book.heading}, so the upload is out of "
                f"{self.total:g}. If the LMS has another, set `total` in course.toml."
            )
        if self._book and not self._book.imports_excuses:
            excused = [row for row, grade in self._grades.items() if grade.score is None]
            texts += [f"Excuse {row} by hand in the LMS: the upload cannot." for row in excused]
        return [Attention("", text) for text in texts] + self._attention
