"""Final grades: bring together the download, the gradebook, the policy and the overrides."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.course.config import Assignment
from grader.errors import UsageError
from grader.files import write_atomically
from grader.grades.overrides import Override, People, blank_overrides, read_overrides
from grader.grades.policy import Extension, Part, StudentPolicy, days_late, penalty
from grader.lms.dates import parse_lms_time
from grader.lms.entries import Download, Entry, StaffWarning
from grader.lms.gradebook import KINDS, read_gradebook, total_of
from grader.lms.match_students import Matching
from grader.lms.moodle import write_feedback
from grader.lms.roster import Grade, Roster, Row
from grader.text import some

_NO_OVERRIDE = Override(student="", place="")
_FEEDBACK = "moodle-feedback.zip"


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
        self._attention: list[StaffWarning] = []
        self._waiting: dict[str, list[str]] = {}

    def add(self, student: str, mark: Mark, terms: StudentPolicy, rows: list[Row]) -> None:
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
            self._attention.append(StaffWarning(student, remark))

    def add_absent(self, row: Row, terms: StudentPolicy | None) -> None:
        if terms and (terms.excused or terms.score is not None):
            self._grades[row] = Grade(terms.score, terms.comment)
        elif row.expected:
            hint = " Only a score in the overrides file gives them a grade." if terms else ""
            self._attention.append(StaffWarning("", f"No submission from {row}.{hint}"))

    def ready(self) -> dict[Row, Grade]:
        """In the gradebook's order."""
        rows = self._book.rows if self._book else []
        return {row: self._grades[row] for row in rows if row in self._grades}

    def attention(self) -> list[StaffWarning]:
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
        return [StaffWarning("", text) for text in texts] + self._attention


class Rules:
    """Collects, as it goes, what it could not decide."""

    def __init__(self, assignment: Assignment, total: float | None) -> None:
        self._assignment = assignment
        self._total = total
        self._doubts: list[StaffWarning] = []
        self._untimed: list[str] = []

    def terms(
        self, entry: Entry, override: Override | None, extension: Extension | None
    ) -> StudentPolicy:
        override = override or _NO_OVERRIDE
        if override.extension is not None:
            extension = override.extension
        if override.days_late is None:
            percent, reason = self._penalty(entry, extension)
        else:
            percent, reason = penalty(self._assignment, override.days_late)
        return StudentPolicy(
            total=self._total,
            parts=tuple(
                Part(name, override.points.get(name), most)
                for name, most in self._assignment.manual.items()
            ),
            late_percent=percent,
            late_reason=reason,
            adjustment=override.adjustment,
            score=override.score,
            excused=override.excused,
            comment=override.comment,
        )

    def attention(self) -> list[StaffWarning]:
        if not self._untimed:
            return self._doubts
        lacking = "a time of submission" if self._assignment.deadline else "a `deadline`"
        text = (
            f"For lack of {lacking}, no late penalty was applied to {some(self._untimed)}. "
            "The overrides file takes days_late."
        )
        return [*self._doubts, StaffWarning("", text)]

    def _penalty(self, entry: Entry, extension: Extension | None) -> tuple[float, str]:
        assignment = self._assignment
        if not assignment.late_penalty:
            return 0, ""
        if entry.submitted and assignment.deadline:
            return penalty(assignment, days_late(assignment, entry.submitted, extension))
        if entry.late and not extension:
            return penalty(assignment, assignment.late_flag_days, "Marked late")
        if entry.late:
            text = (
                "Marked late, with an extension and no time of submission, so there is no penalty. "
                "If the extension was missed, set days_late in the overrides file."
            )
            self._doubts.append(StaffWarning(entry.student, text))
        elif "canvas" not in entry.ids and entry.files:
            self._untimed.append(entry.student)
        return 0, ""


class FinalGrades:
    """Creating one reads and checks the instructor's files, and writes nothing."""

    def __init__(
        self,
        download: Download,
        assignment: Assignment,
        name: str,
        overrides: Path,
        gradebook: Path | None = None,
    ) -> None:
        self._entries = download.entries
        self._assignment = assignment
        self._overrides = overrides
        self._book = read_gradebook(gradebook, assignment, name) if gradebook else None
        self._rows: dict[str, list[Row]] = {}
        self._absent: list[Row] = []
        listed, self._attention = read_overrides(overrides, assignment)
        if self._book:
            self._match(self._book, listed)
        people = People(self._entries, self._rows, self._absent)
        given, extensions = people.overrides(listed), people.extensions(assignment)
        rules = Rules(assignment, total_of(assignment, self._book))
        self.terms = {
            e.student: rules.terms(self._timed(e), given.get(e.student), extensions.get(e.student))
            for e in self._entries
        }
        self._absent_terms = {
            row: rules.terms(Entry(student=str(row)), given[row], None)
            for row in self._absent
            if row in given
        }
        self._attention += people.attention + rules.attention()

    def attention(self, marks: Mapping[str, Mark]) -> list[StaffWarning]:
        return self._attention + self._grades(marks).attention()

    def export(
        self, marks: Mapping[str, Mark], out: Path, report_of: Callable[[str], Path]
    ) -> list[Path]:
        """Write what the LMS imports, and start the overrides file if there is none."""
        folder = out / "upload"
        reports = list(self._moodle_reports(marks, report_of))
        written = []
        if self._book or reports:
            folder.mkdir(parents=True, exist_ok=True)
        if self._book:
            if self._book.table.path.resolve().parent == folder.resolve():
                raise UsageError(f"Move {self._book.table.path} elsewhere: {folder} is for output.")
            grades = self._grades(marks)
            written.append(folder / f"{self._book.kind}.csv")
            write_atomically(written[-1], self._book.upload(grades.ready(), grades.total))
        if reports:
            written.append(folder / _FEEDBACK)
            write_feedback(written[-1], reports)
        # What an earlier run left may hold grades that have changed since.
        for name in (*(f"{kind.kind}.csv" for kind in KINDS), _FEEDBACK):
            if folder / name not in written:
                (folder / name).unlink(missing_ok=True)
        if self._overrides.suffix.lower() != ".xlsx" and not self._overrides.exists():
            self._overrides.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._overrides, blank_overrides(self._entries, self._assignment))
        return written

    def _match(self, book: Roster, listed: list[Override]) -> None:
        pins = People(self._entries).overrides([o for o in listed if o.gradebook_id])
        pinned = {s: o.gradebook_id for s, o in pins.items() if isinstance(s, str)}
        matching = Matching(self._entries, book.rows, pinned)
        self._rows, self._absent = matching.rows, matching.absent
        self._attention += [StaffWarning("", text) for text in book.warnings]
        self._attention += matching.attention

    def _timed(self, entry: Entry) -> Entry:
        """Moodle gives the time of submission in the worksheet, not in the download."""
        rows = self._rows.get(entry.student)
        needed = self._assignment.deadline and self._assignment.late_penalty
        if entry.submitted or not needed or not rows or rows[0].submitted in ("", "-"):
            return entry
        try:
            return replace(entry, submitted=parse_lms_time(rows[0].submitted))
        except ValueError as fault:
            text = f"The worksheet's time of submission, {rows[0].submitted}, {fault}."
            self._attention.append(StaffWarning(entry.student, text))
            return entry

    def _grades(self, marks: Mapping[str, Mark]) -> Grades:
        grades = Grades(self._book)
        for student, mark in marks.items():
            grades.add(student, mark, self.terms[student], self._rows.get(student, []))
        for row in self._absent:
            grades.add_absent(row, self._absent_terms.get(row))
        return grades

    def _moodle_reports(
        self, marks: Mapping[str, Mark], report_of: Callable[[str], Path]
    ) -> Iterator[tuple[str, str, Path]]:
        for entry in self._entries:
            if entry.student not in marks or marks[entry.student].score is None:
                continue
            rows = self._rows.get(entry.student, [])
            by_worksheet = self._book and self._book.kind == "moodle"
            people = (
                [(row.name, row.ids) for row in rows] if by_worksheet else [(entry.name, entry.ids)]
            )
            for name, ids in people:
                for participant in filter(None, ids.get("participant", ())):
                    yield name, participant, report_of(entry.student)
