"""Decides, student by student, how much of a stored grade still holds."""

import msgspec
from msgspec import Raw, Struct

from grader.classroom.basis import Basis, digest
from grader.classroom.changes import scores_of
from grader.classroom.downloads import Entry
from grader.classroom.jobs import Job, Output
from grader.classroom.output import OutputFolder, Record
from grader.classroom.policy import Terms
from grader.course.model import Course
from grader.report.wording import standing
from grader.results import Graded


class Case(Struct):
    """One student's way through a batch."""

    entry: Entry
    # None if both the grade and the pages are up to date.
    job: Job | None
    # Why exercises are graded. Empty if none is.
    reasons: list[str]
    # As it is to be stored, once the job has given it a grade.
    record: Record
    old: Record | None
    # The stored one, until the job is done.
    graded: Graded | None


class Regrader:
    def __init__(
        self, folder: OutputFolder, course: Course, basis: Basis, *, annotate: bool
    ) -> None:
        self._course = course
        self._folder = folder
        self._basis = basis
        self._annotate = annotate
        self._run = folder.finished_runs()

    def open_case(self, entry: Entry, terms: Terms) -> Case:
        submission = entry.read(self._course)
        old, graded = self._folder.load(entry.student) or (None, None)
        record = Record(
            submission=digest(submission),
            shared=self._basis.shared,
            exercises=self._basis.exercises,
            rendering=digest([terms, self._basis.renderer, self._annotate]),
            before=None,
            since=self._run,
            graded=Raw(),
        )
        stale, reasons = _stale(old, record)
        if old and graded:
            unreported = old.since == self._run
            if not stale and old.rendering == record.rendering and self._folder.is_intact(old):
                record.graded, record.before = old.graded, old.before if unreported else None
                return Case(entry, None, [], record, old, graded)
            record.before = old.before if unreported else scores_of(graded.result)
        stored = bytes(old.graded) if old and len(stale) < len(record.exercises) else b""
        job = Job(submission=submission, terms=terms, stale=stale, stored=stored)
        return Case(entry, job, reasons, record, old, graded)


def complete(case: Case, output: Output) -> None:
    """Puts a worker's grade into the case and its record."""
    record = case.record
    case.graded = msgspec.json.decode(output.graded, type=Graded)
    record.graded = Raw(output.graded)
    record.exercises = {
        exercise.id: record.exercises[exercise.id]
        for exercise in case.graded.result.exercises
        if exercise.score is not None and standing(exercise) != "grader_error"
    }


def _stale(old: Record | None, new: Record) -> tuple[list[str], list[str]]:
    """The exercises to grade, and why."""
    if old is None:
        return list(new.exercises), ["the submission is new"]
    changed = [what for what, now in new.shared.items() if old.shared.get(what) != now]
    if old.submission != new.submission:
        changed.append("the submission")
    if changed:
        return list(new.exercises), [f"{what} changed" for what in changed]
    stale = [name for name, now in new.exercises.items() if old.exercises.get(name) != now]
    return stale, [
        f"exercise {name} {'changed' if name in old.exercises else 'had a grader error'}"
        for name in stale
    ]
