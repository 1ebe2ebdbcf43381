"""Decide how much of each stored grade still holds, from digests of all that it rests on."""

import hashlib
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from grader.batch.changes import scores_of
from grader.batch.dependencies import CourseFiles, children, read_files, walk
from grader.batch.jobs import Job, Output
from grader.batch.output import OutputFolder, Record
from grader.course.course import Course
from grader.course.exercise import Exercise
from grader.grades.policy import StudentPolicy
from grader.lms.entries import Entry
from grader.report.wording import exercise_status
from grader.results import Graded

_PACKAGE = Path(__file__).parents[1]
# These parts of the package cannot change a score.
_AFTER_GRADING = {"report", "batch", "lms", "grades", "cli", "ci"}


class InputHashes(Struct, frozen=True):
    # By what to tell the instructor when it changes. These touch every exercise.
    shared: dict[str, str]
    exercises: dict[str, str]
    # The program that renders the pages.
    renderer: str


def digest(value: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(value)).hexdigest()[:32]


def input_hashes(
    course: Course, exercises: Sequence[Exercise], *, sandbox: bool, outside: Sequence[Path]
) -> InputHashes:
    """`outside` are paths that are no part of the course, even if they lie in its folder."""
    config = course.config
    ids = [exercise.id for exercise in exercises]
    files = CourseFiles(course, outside)
    return InputHashes(
        shared={
            "the seed": digest(str(course.seed)),
            "the limits": digest(config.limits),
            "the course's settings": digest([config.title, config.libraries, config.feedback]),
            # It decides which of a student's files counts for which exercise.
            "the choice of exercises": digest([ids, config.exercises]),
            "the sandbox": digest(sandbox),
            "the grader": grading_code(),
            "Python or a library": digest([sys.version, _installed()]),
        },
        exercises={name: digest(files.behind(name)) for name in ids},
        renderer=digest(read_files(_PACKAGE, walk(_PACKAGE / "report"))),
    )


def grading_code() -> str:
    """Stands for the grader's version, which an editable or git install never changes."""
    parts = [part for part in children(_PACKAGE) if part.name not in _AFTER_GRADING]
    files = read_files(_PACKAGE, (path for part in parts for path in walk(part)))
    # Git may change line endings, and a wheel's are Unix's.
    return digest({name: code.replace(b"\r\n", b"\n") for name, code in files.items()})


def _installed() -> list[str]:
    """Every distribution with its version, since student code may import any of them."""
    folders = [Path(entry) for entry in sys.path if Path(entry).is_dir()]
    return sorted({found.name for folder in folders for found in folder.glob("*.*-info")})


class StudentJob(Struct):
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
        self, folder: OutputFolder, course: Course, hashes: InputHashes, *, annotate: bool
    ) -> None:
        self._course = course
        self._folder = folder
        self._hashes = hashes
        self._annotate = annotate
        self._run = folder.finished_runs()

    def student_job(self, entry: Entry, terms: StudentPolicy) -> StudentJob:
        submission = entry.read(self._course)
        old, graded = self._folder.load(entry.student) or (None, None)
        record = Record(
            submission=digest(submission),
            shared=self._hashes.shared,
            exercises=self._hashes.exercises,
            rendering=digest([terms, self._hashes.renderer, self._annotate]),
            before=None,
            since=self._run,
            graded=Raw(),
        )
        stale, reasons = _stale(old, record)
        if old and graded:
            unreported = old.since == self._run
            if not stale and old.rendering == record.rendering and self._folder.is_intact(old):
                record.graded, record.before = old.graded, old.before if unreported else None
                return StudentJob(entry, None, [], record, old, graded)
            record.before = old.before if unreported else scores_of(graded.result)
        stored = bytes(old.graded) if old and len(stale) < len(record.exercises) else b""
        job = Job(submission=submission, terms=terms, stale=stale, stored=stored)
        return StudentJob(entry, job, reasons, record, old, graded)


def complete(student_job: StudentJob, output: Output) -> None:
    """Puts a worker's grade into the case and its record."""
    record = student_job.record
    student_job.graded = msgspec.json.decode(output.graded, type=Graded)
    record.graded = Raw(output.graded)
    record.exercises = {
        exercise.id: record.exercises[exercise.id]
        for exercise in student_job.graded.result.exercises
        if exercise.score is not None and exercise_status(exercise) != "grader_error"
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
