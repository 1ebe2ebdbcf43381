"""Decide what to grade again, by comparing hashes of the inputs with those of the last run."""

import hashlib
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from grader.batch.changes import Scores, scores_of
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
_AFTER_GRADING = {
    *("report", "batch", "lms", "grades", "cli", "ci"),
    *("review", "similar", "canvas", "gradescope", "importing"),
}


class InputHashes(Struct, frozen=True):
    # Inputs of every exercise. Each key is shown to the instructor when its hash changes.
    shared: dict[str, str]
    exercises: dict[str, str]


def _digest(value: object) -> str:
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
            "the seed": _digest(str(course.seed)),
            "the limits": _digest(config.limits),
            "the course's settings": _digest(
                [config.title, config.libraries, config.feedback, config.find_repairs]
            ),
            # It decides which of a student's files counts for which exercise.
            "the choice of exercises": _digest([ids, config.exercises]),
            "the sandbox": _digest(sandbox),
            "the grader": grading_code(),
            "Python or a library": _digest([sys.version, _installed()]),
        },
        exercises={name: _digest(files.inputs_of(name)) for name in ids},
    )


def rendering(policy: StudentPolicy, *, annotate: bool) -> str:
    """A hash of all that a student's pages rest on, besides their grade."""
    return _digest([policy, _renderer(), annotate])


@cache
def _renderer() -> str:
    return _digest(read_files(_PACKAGE, walk(_PACKAGE / "report")))


def grading_code() -> str:
    """A hash of the code that grades. An editable install changes without a new version number."""
    parts = [part for part in children(_PACKAGE) if part.name not in _AFTER_GRADING]
    files = read_files(_PACKAGE, (path for part in parts for path in walk(part)))
    # Git may change line endings, and a wheel's are Unix's.
    return _digest({name: code.replace(b"\r\n", b"\n") for name, code in files.items()})


def _installed() -> list[str]:
    """Every distribution with its version, since student code may import any of them."""
    folders = [Path(entry) for entry in sys.path if Path(entry).is_dir()]
    return sorted({found.name for folder in folders for found in folder.glob("*.*-info")})


class StudentJob(Struct):
    """One student in a batch: the job that they need, if any, and their old and new records."""

    entry: Entry
    # None if both the grade and the pages are up to date.
    job: Job | None
    # Why exercises are graded. Empty if none is.
    reasons: list[str]
    # To be stored once `complete` has put the grade in.
    record: Record
    old: Record | None
    # The stored grade, until `complete` replaces it.
    graded: Graded | None


class Regrader:
    """Compares a student with their stored record, and makes the job that updates it."""

    def __init__(
        self, folder: OutputFolder, course: Course, hashes: InputHashes, *, annotate: bool
    ) -> None:
        self._course = course
        self._folder = folder
        self._hashes = hashes
        self._annotate = annotate
        self._run = folder.finished_runs()

    def student_job(self, entry: Entry, policy: StudentPolicy) -> StudentJob:
        submission = entry.read(self._course)
        old, graded = self._folder.load(entry.student) or (None, None)
        record = Record(
            submission=_digest(submission),
            shared=self._hashes.shared,
            exercises=self._hashes.exercises,
            rendering=rendering(policy, annotate=self._annotate),
            before=None,
            since=self._run,
            graded=Raw(),
            files=_digest(sorted(submission.files.values())) if policy.parts else "",
        )
        stale, reasons = _stale(old, record)
        if old and graded:
            if not stale and (unchanged := up_to_date(self._folder, entry, record, old, graded)):
                return unchanged
            record.before = scores_before(record, old, graded)
        stored = bytes(old.graded) if old and len(stale) < len(record.exercises) else b""
        job = Job(submission=submission, policy=policy, stale=stale, stored=stored)
        return StudentJob(entry, job, reasons, record, old, graded)


def up_to_date(
    folder: OutputFolder, entry: Entry, record: Record, old: Record, graded: Graded
) -> StudentJob | None:
    """For a student whose stored grade holds: nothing to do, unless they need new pages."""
    if old.rendering != record.rendering or not folder.is_intact(old):
        return None
    record.graded, record.before = old.graded, old.before if old.since == record.since else None
    return StudentJob(entry, None, [], record, old, graded)


def scores_before(record: Record, old: Record, graded: Graded) -> Scores | None:
    # If an interrupted run wrote the old record, its changes were never reported.
    return old.before if old.since == record.since else scores_of(graded.result)


def complete(student_job: StudentJob, output: Output) -> None:
    """Put a worker's grade into the record. Exercises with a grader error stay stale."""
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
    if "the grader" in changed:
        # Another version may hash the same inputs differently, so the other reasons may be false.
        changed = [what if what == "the grader" else f"perhaps {what}" for what in changed]
    if changed:
        return list(new.exercises), [f"{what} changed" for what in changed]
    stale = [name for name, now in new.exercises.items() if old.exercises.get(name) != now]
    return stale, [
        f"exercise {name} {'changed' if name in old.exercises else 'had a grader error'}"
        for name in stale
    ]
