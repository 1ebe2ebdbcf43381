"""The judge: made once per process, it grades any number of submissions."""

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
    from grader.submission.finder import SubmissionFiles
    from grader.submission.source import Source


class Judge:
    """Not thread-safe. With `sandbox=None`, guests are confined where the machine allows it.

    It refuses to start if a guest could read the course or any of the `private` paths.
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
        with ExitStack() as cleanup:
            self._backend = backend or open_backend(
                Settings(course.config.libraries, course.config.limits),
                confined=sandbox,
                private=[course.folder, *private] if hidden else (),
                meanwhile=_import_the_rest,
            )
            cleanup.callback(self._backend.close)
            from grader.runner.pytest_session.suite import Suite

            self._suite = Suite(course.folder, trust_conftest=course.is_full)
            cleanup.callback(self._suite.close)
            self._cleanup = cleanup.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def runner(self, exercise: Exercise, seed: str | None = None) -> "ExerciseRunner":
        """The exercise's tests, rehearsed under the course's seed or another."""
        from grader.runner.exercise_runner import ExerciseRunner

        key = exercise.id, seed or self._course.seed
        if key not in self._runners:
            self._runners[key] = ExerciseRunner(
                self._course, exercise, self._backend, key[1], self._suite, hidden=self._hidden
            )
        return self._runners[key]

    def grade(self, submission: Submission, only: Collection[str] | None = None) -> Graded:
        return self.read(submission, only)()

    def read(self, submission: Submission, only: Collection[str] | None) -> Callable[[], Graded]:
        """Parse the work now, and give a function that grades it."""
        from grader.submission.finder import SubmissionFiles

        workspace = SubmissionFiles(submission.files, submission.data)
        runners = [self.runner(it) for it in self._exercises if only is None or it.id in only]
        for exercise in (it.exercise for it in runners if it.can_grade):
            workspace.compile(exercise.id, exercise.outline.members)
        return partial(self._grade, submission, workspace, runners)

    def _grade(
        self, submission: Submission, workspace: "SubmissionFiles", runners: "list[ExerciseRunner]"
    ) -> Graded:
        from grader.judge.scoring import grade_exercise, score_without_running

        problem = submission.problem
        if not problem and not workspace.readable:
            problem = " ".join(workspace.problems.values())
        graded_exercises = [
            score_without_running(it, "error") if problem else grade_exercise(it, workspace)
            for it in runners
        ]
        said = {finding.headline for it in graded_exercises for finding in it.result.findings}
        unread = [] if problem else [it for it in workspace.problems.values() if it not in said]
        graded = self._assemble(submission.student, graded_exercises)
        if graded.result.score is None:
            # If the sandbox itself has died, this raises, rather than spoil every later student.
            self._backend.start_guest(FolderContents()).close()
        graded.result.problem = problem
        graded.result.notes = [Note(text) for text in (*submission.notes, *unread[:10])]
        return graded

    def _assemble(self, student: str, graded_exercises: "list[GradedExercise]") -> Graded:
        exercises = [graded_exercise.result for graded_exercise in graded_exercises]
        staff = StaffNotes(
            failures=[
                failure
                for graded_exercise in graded_exercises
                for failure in graded_exercise.failures
            ],
            sources={
                it.file: _listing(it)
                for graded_exercise in graded_exercises
                for it in graded_exercise.sources
            },
            attention={it.result.id: it.attention for it in graded_exercises if it.attention},
        )
        if self._hidden and self._course.config.feedback == "outcomes":
            for exercise in exercises:
                staff.findings[exercise.id], exercise.findings = exercise.findings, []
                for test in exercise.tests:
                    test.mistake, test.hint = None, ""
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
    """numpy and pytest take as long to import as the sandbox takes to start."""
    if "grader.judge.scoring" in sys.modules:
        return
    # Importing leaves no garbage, yet looking for it would take a sixth of a check.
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


def _listing(source: "Source") -> str:
    return "\n\n".join(
        cell.text if cell.number is None else f"# cell {cell.number}\n{cell.text}"
        for cell in source.cells
    )
