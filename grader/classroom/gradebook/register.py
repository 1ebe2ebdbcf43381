"""Bring together the download, the gradebook, the policy and the overrides."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from grader.classroom.downloads import Attention, Download, Entry
from grader.classroom.gradebook.grades import Grades, Mark
from grader.classroom.gradebook.matching import Matching
from grader.classroom.gradebook.moodle import write_feedback
from grader.classroom.gradebook.people import People
from grader.classroom.gradebook.reading import KINDS, read_gradebook, total_of
from grader.classroom.gradebook.roster import Roster, Row
from grader.classroom.moments import parse_lms_time
from grader.classroom.policy.overrides import Override, blank_overrides, read_overrides
from grader.classroom.policy.rules import Rules
from grader.course.assignment import Assignment
from grader.errors import UsageError
from grader.report.files import write_atomically

_FEEDBACK = "moodle-feedback.zip"


class Register:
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

    def attention(self, marks: Mapping[str, Mark]) -> list[Attention]:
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
        self._attention += [Attention("", text) for text in book.warnings]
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
            self._attention.append(Attention(entry.student, text))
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
