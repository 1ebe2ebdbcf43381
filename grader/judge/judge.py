"""The judge: made once per process, it grades any number of submissions.

The modules that need numpy and pytest are imported late, while the sandbox starts.
"""

import gc
import importlib
import sys
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from grader.course.course import CONFIG_NAME, Course
from grader.course.exercise import Exercise
from grader.course.libraries import libraries_of
from grader.errors import UsageError
from grader.results import Graded, Note, Result, StaffNotes
from grader.sandbox.backends.base import Backend
from grader.sandbox.backends.choose import open_backend
from grader.sandbox.client import FolderContents
from grader.sandbox.protocol import Settings
from grader.submission.files import Submission

if TYPE_CHECKING:
    from grader.judge.scoring import GradedExercise
    from grader.runner.exercise_runner import ExerciseRunner
    from grader.runner.pytest_session.suite import Suite
    from grader.submission.finder import SubmissionFiles
    from grader.submission.source import Source


class Judge:
    """Grades submissions. Not thread-safe.

    With `sandbox=None`, guests are confined where the machine allows it. The judge refuses to start
    if a guest could read the course or any of the `private` paths.
    """

    def __init__(
        self,
        course: Course,
        exercises: Sequence[Exercise],
        *,
        hidden: bool = True,
        sandbox: bool | None = True,
        private: Sequence[Path] = (),
        backend: Backend | None = None,
    ) -> None:
        if hidden:
            require_secrets(course)
        self._course = course
        self._exercises = exercises
        self._hidden = hidden
        self._runners: dict[tuple[str, str], ExerciseRunner] = {}
        self._suites: dict[str, Suite] = {}
        with ExitStack() as cleanup:
            self._backend = backend or open_backend(
                Settings(course.config.libraries, course.config.limits, libraries_of(exercises)),
                confined=sandbox,
                private=[course.folder, *private] if hidden else (),
                meanwhile=_import_the_rest,
            )
            cleanup.callback(self._backend.close)
            from grader.runner.pytest_session.imports import Importer

            self._importer = Importer(course.folder)
            cleanup.callback(self._importer.close)
            self._cleanup = cleanup.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def runner(self, exercise: Exercise, seed: str | None = None) -> "ExerciseRunner":
        """The runner of the exercise's tests, under the course's seed or another."""
        from grader.runner.exercise_runner import ExerciseRunner
        from grader.runner.pytest_session.suite import Suite

        if (suite := self._suites.get(exercise.id)) is None:
            suite = self._suites[exercise.id] = Suite(self._course, self._importer)
            self._cleanup.callback(suite.close)
        seed = seed or self._course.seed
        key = exercise.id, seed
        if key not in self._runners:
            self._runners[key] = ExerciseRunner(
                self._course, exercise, self._backend, seed, suite, hidden=self._hidden
            )
        return self._runners[key]

    def grade(self, submission: Submission, only: Collection[str] | None = None) -> Graded:
        """Grade all of the judge's exercises, or `only` those with these ids."""
        return self.prepare(submission, only)()

    def prepare(self, submission: Submission, only: Collection[str] | None) -> Callable[[], Graded]:
        """Parse the work now, and return a function that grades it.

        Parsing several submissions in a row takes half the time, since each guest that runs in
        between pushes the parser out of the processor's cache.
        """
        from grader.submission.finder import SubmissionFiles

        submitted = SubmissionFiles(submission.files, submission.data, submission.chosen)
        chosen = (exercise for exercise in self._exercises if only is None or exercise.id in only)
        runners = list(map(self.runner, chosen))
        for exercise in (runner.exercise for runner in runners if runner.can_grade):
            if exercise.is_notebook:  # it is found by other means than its names
                continue
            submitted.compile(exercise.id, exercise.outline.members)
        return partial(self._grade, submission, submitted, runners)

    def _grade(
        self, submission: Submission, submitted: "SubmissionFiles", runners: "list[ExerciseRunner]"
    ) -> Graded:
        from grader.feedback.misplaced import MisplacedWork
        from grader.judge.scoring import grade_exercise, score_without_running

        problem = submission.problem
        if not problem and not submitted.readable:
            problem = " ".join(submitted.problems.values())
        parts = [
            score_without_running(runner, "error") if problem else grade_exercise(runner, submitted)
            for runner in runners
        ]
        misplaced = MisplacedWork(submission, self._course)
        for part in parts:
            for note, attention in misplaced.notes_on(part.result):
                part.result.notes.append(note)
                part.attention += attention
        said = {finding.headline for part in parts for finding in part.result.findings}
        unread = (
            [] if problem else [text for text in submitted.problems.values() if text not in said]
        )
        graded = self._assemble(submission.student, parts)
        if graded.result.score is None:
            # If the sandbox itself has died, this raises, rather than spoil every later student.
            self._backend.start_guest(FolderContents()).close()
        graded.result.problem = problem
        graded.result.notes = [Note(text) for text in (*submission.notes, *unread[:10])]
        return graded

    def _assemble(self, student: str, parts: "list[GradedExercise]") -> Graded:
        exercises = [part.result for part in parts]
        staff = StaffNotes(
            failures=[failure for part in parts for failure in part.failures],
            sources={source.file: _listing(source) for part in parts for source in part.sources},
            attention={part.result.id: part.attention for part in parts if part.attention},
            answers={part.result.id: part.answers for part in parts if part.answers},
            repairs={part.result.id: part.repairs for part in parts if part.repairs},
        )
        if self._hidden and self._course.config.feedback == "outcomes":
            for exercise in exercises:
                staff.findings[exercise.id], exercise.findings = exercise.findings, []
                for test in exercise.tests:
                    test.mistake, test.hint, test.reason = None, "", ""
        blank = Result(
            student=student,
            course=self._course.config.title,
            score=0,
            max_score=0,
            public_only=not self._hidden,
            exercises=[],
        )
        return Graded(blank.with_exercises(exercises), staff)


def _import_the_rest() -> None:
    """Import what grading needs. That takes about as long as the sandbox takes to start."""
    if "grader.judge.scoring" in sys.modules:
        return
    # Importing makes many objects but no garbage, so collecting would only waste time.
    gc.disable()
    try:
        importlib.import_module("grader.judge.scoring")
    finally:
        gc.freeze()
        gc.enable()


def require_secrets(course: Course) -> None:
    if not course.is_full:
        raise UsageError(
            f"{course.folder} is the students' edition, which has no hidden tests. "
            "Use `grader check`, or name the full course with --course DIR."
        )
    if not course.seed:
        raise UsageError(
            f'{course.folder / CONFIG_NAME} has no seed. Add `seed = "..."` with a long random '
            "text, or set GRADER_SEED."
        )


def _listing(source: "Source") -> str | dict[int, str]:
    numbered = {cell.number: cell.text for cell in source.cells if cell.number is not None}
    return numbered or "\n".join(cell.text for cell in source.cells)
