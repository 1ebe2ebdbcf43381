"""Tests under plain pytest: `solutions/` tests the references, `exercises/` a student's work."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from grader.course.course import load_course
from grader.course.exercise import Exercise
from grader.course.find_work import candidates_for
from grader.errors import GraderError, UsageError
from grader.runner.context import TestContext
from grader.runner.exercise_runner import ExerciseSetup
from grader.runner.pytest_session.suite import Test
from grader.runner.student_process import StudentProcess
from grader.sandbox.backends.base import Backend
from grader.sandbox.backends.choose import open_backend
from grader.sandbox.protocol import Settings
from grader.submission.files import read_submission
from grader.submission.finder import SubmissionFiles
from grader.submission.source import Source

_BACKENDS = pytest.StashKey[dict[Path, Backend]]()


@contextmanager
def context_for(item: pytest.Function) -> Iterator[TestContext]:
    try:
        setup = _setup_for(item)
        process = (
            setup.key.reference() if setup.exercise.has_reference else _start_students_work(setup)
        )
    except (UsageError, GraderError) as fault:
        raise pytest.fail.Exception(str(fault), pytrace=False) from None
    with closing(process):
        try:
            yield setup.context(process, item, Test.of(item))
        finally:
            setup.key.close_guests()


def _setup_for(item: pytest.Item) -> ExerciseSetup:
    folder = item.path.parent
    course = load_course(folder.parent)
    backends = item.config.stash.setdefault(_BACKENDS, {})
    if course.folder not in backends:
        settings = Settings(course.config.libraries, course.config.limits)
        backend = backends[course.folder] = open_backend(settings, confined=None)
        item.config.add_cleanup(backend.close)
    exercise = Exercise(folder.name, folder, course.is_full)
    return ExerciseSetup(course, exercise, backends[course.folder], course.seed)


def _start_students_work(setup: ExerciseSetup) -> StudentProcess:
    """Where several files have work in them, the one that was saved last is tested."""
    exercise = setup.exercise
    submission = SubmissionFiles(read_submission(exercise.folder, "").files)
    sources = candidates_for(exercise, submission)
    newest = max(
        (source for source in sources if source.cells),
        key=lambda source: (exercise.folder / source.cells[0].file).stat().st_mtime,
        default=None,
    )
    return setup.start_whole(submission, newest or Source(exercise.module.name))
