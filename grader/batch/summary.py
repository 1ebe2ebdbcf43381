"""What a batch found, and the files that concern the whole class."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from grader.batch.changes import Change, change_between, scores_of
from grader.batch.output import OutputFolder
from grader.batch.regrade import StudentJob
from grader.errors import GraderError
from grader.files import write_atomically
from grader.grades.final_grades import RawScore, StudentDetails
from grader.lms.entries import StaffWarning
from grader.lms.spreadsheets import write_csv
from grader.report.causes import Cause, Item, by_cause
from grader.report.hand_graded import explained, full_comment
from grader.report.overview import Overview, Row, unreadable_files
from grader.report.wording import exercise_status
from grader.results import Graded

_Line = list[str | float | None]
_GRADER_ERROR = "Grader error"


class Summary:
    def __init__(self, title: str, exercises: list[str], dry_run: bool) -> None:
        self.title = title
        self.exercises = exercises
        self.dry_run = dry_run
        # Students by what was done: graded, only rendered again, or neither.
        self.graded = self.rendered = self.unchanged = 0
        self.reasons: Counter[str] = Counter()
        self.changes: list[Change] = []
        self.attention: list[StaffWarning] = []
        self.grader_errors: list[str] = []
        # Students who had results, and are no longer in the input.
        self.absent: list[str] = []
        self.uploads: list[Path] = []
        self._notes: dict[str, str] = {}
        self._overview = Overview()

    @property
    def rows(self) -> list[Row]:
        return self._overview.rows()

    def add(self, student_job: StudentJob, graded: Graded, details: StudentDetails) -> None:
        student, result = student_job.entry.student, graded.result
        if student_job.entry.note:
            self._notes[student] = student_job.entry.note
        self._overview.add(graded, details.name, details.aliases, is_excused=details.is_excused)
        self.reasons.update(student_job.reasons)
        if student_job.job is None:
            self.unchanged += 1
        elif student_job.job.stale:
            self.graded += 1
        else:
            self.rendered += 1
        before = student_job.record.before
        if before and (change := change_between(student, before, scores_of(result))):
            self.changes.append(change)
        texts = [*_doubts(graded), *chain.from_iterable(graded.staff.attention.values())]
        if any(exercise_status(exercise) == "grader_error" for exercise in result.exercises):
            self.grader_errors.append(student)
            texts += _grader_errors(graded)
        self.attention += [StaffWarning(student, text) for text in texts]

    def raw_scores(self) -> dict[str, RawScore]:
        return {
            row.student: RawScore(row.score, row.max_score, row.unreadable) for row in self.rows
        }

    def causes(self) -> list[Cause]:
        """What needs attention: grader errors, then the whole class's, then the commonest."""
        students: defaultdict[str, set[str]] = defaultdict(set)
        for item in self.attention:
            students[item.text] |= {item.student} - {""}
        if self.absent:
            verb = "would move" if self.dry_run else "moved"
            text = (
                f"No longer in the input. The earlier report {verb} to staff/former/. "
                "If that is a mistake, put the work back and run again."
            )
            students[text] = set(self.absent)
        items = [Item(text, sorted(names)) for text, names in students.items()]
        ids = {*self.exercises, *(row.student for row in self.rows)}
        return sorted(by_cause(items, ids), key=_urgency)

    def write(self, folder: OutputFolder) -> None:
        def graded_of(student: str) -> Graded:
            if stored := folder.load(student):
                return stored[1]
            raise GraderError(f"{folder.staff} was changed during the run. Run again.")

        write_atomically(folder.root / "grades.csv", write_csv(self._grades()))
        write_atomically(folder.staff / "changes.csv", write_csv(self._changes()))
        attention = self.causes()
        page = self._overview.render(title=self.title, attention=attention, graded_of=graded_of)
        write_atomically(folder.root / "index.html", page)

    def _grades(self) -> Iterator[_Line]:
        rows = self.rows
        adjusted = any(row.final for row in rows)
        finals = ["final_score", "final_max_score"] if adjusted else []
        notes = ["note"] if self._notes else []
        # The parts get columns once `grader review` has marked any.
        marked = next((row.final for row in rows if row.final and explained(row.final)), None)
        parts = [f"{part.part} (by hand)" for part in marked.hand_graded] if marked else []
        comments = ["comments"] if marked else []
        yield ["student", "score", "max_score", *self.exercises, *finals, *notes, *parts, *comments]
        for row in rows:
            final = row.final or row
            numbers = [final.score, final.max_score] if adjusted else []
            note = [self._notes.get(row.student, "")] if notes else []
            line: _Line = [row.student, row.score, row.max_score, *row.exercises, *numbers, *note]
            if marked and row.final:
                line += [*(part.score for part in row.final.hand_graded), full_comment(row.final)]
            yield line

    def _changes(self) -> Iterator[_Line]:
        yield ["student", "exercise", "test", "before", "after"]
        for change in sorted(self.changes, key=lambda change: change.student):
            yield [change.student, "", "Total", change.before, change.after]
            for test in change.tests:
                yield [change.student, test.exercise, test.test, test.before, test.after]


def _urgency(cause: Cause) -> tuple[bool, bool, int, str]:
    students = len(cause.students)
    return not cause.text.startswith(_GRADER_ERROR), students > 0, -students, cause.text


def _doubts(graded: Graded) -> Iterator[str]:
    """Signs that the score may not be for the work that the student meant to hand in."""
    result = graded.result
    if result.problem:
        yield result.problem
    elif all(exercise_status(exercise) == "not_attempted" for exercise in result.exercises):
        yield (
            "Nothing was attempted: the files hold untouched stubs, or none of the exercises. "
            "Check in the staff view whether the right files were handed in."
        )
    yield from (note.text for note in result.notes)
    yield from unreadable_files(graded).values()


def _grader_errors(graded: Graded) -> Iterator[str]:
    """One line per exercise. The staff view has the whole of each fault."""
    faults = [failure for failure in graded.staff.failures if failure.outcome == "grader_error"]
    for exercise in graded.result.exercises:
        if exercise_status(exercise) == "grader_error":
            fault = next((fault for fault in faults if fault.exercise == exercise.id), None)
            lines = fault.detail.strip().splitlines() if fault else []
            cause = f" {fault.test}: {lines[-1][:300]}" if fault and lines else ""
            fix = "Correct the fault that the staff view shows, and run again."
            yield f"{_GRADER_ERROR} in `{exercise.id}`, which has no score. {fix}{cause}"
