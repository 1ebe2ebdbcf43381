"""What every test of one exercise needs, whoever runs it: guests, the answer key and seeds."""

from functools import cached_property

import pytest

from grader.course.course import Course
from grader.course.exercise import Exercise
from grader.runner.answer_key import AnswerKey
from grader.runner.comparison import seed_from
from grader.runner.context import TestContext
from grader.runner.definition_status import DefinitionChecker
from grader.runner.pytest_session.suite import Test, item_id
from grader.runner.student_process import StudentProcess
from grader.sandbox.backends.base import Backend
from grader.sandbox.client import FolderContents
from grader.sandbox.watchdog import TimeLimit
from grader.submission.finder import SubmissionFiles
from grader.submission.program import Extent, Program, plan
from grader.submission.source import Source

_NO_SECRETS = {"student", "credit", "_context", "request"}
_CAPTURING = {"capsys", "capfd", "capsysbinary", "capfdbinary", "capteesys"}


class Bench:
    def __init__(self, course: Course, exercise: Exercise, backend: Backend, seed: str) -> None:
        self.exercise = exercise
        self.seconds = course.config.limits.seconds
        self.setup_seconds = course.config.limits.setup_seconds
        self.seed = seed
        self.exercise_ids = set(course.exercises)
        self.checker = DefinitionChecker(course, exercise)
        self.key = AnswerKey(exercise, seed, self.start_whole)
        self._backend = backend

    @cached_property
    def given(self) -> Source:
        return Source.of_text("<given>", self.exercise.outline.given)

    def start_whole(
        self, workspace: SubmissionFiles, source: Source, *, is_reference: bool = False
    ) -> StudentProcess:
        """For the author's own code, which always runs whole."""
        sources = dict.fromkeys(self.exercise.outline.members, source)
        program = plan(sources, self.given, workspace.helper, Extent.IMPORTED)
        return self.start(program, FolderContents(self.exercise.data), is_reference=is_reference)

    def start(
        self, program: Program, contents: FolderContents, *, is_reference: bool = False
    ) -> StudentProcess:
        return StudentProcess(
            self._backend, program, contents, self.setup_seconds, is_reference=is_reference
        )

    def context(self, process: StudentProcess, item: pytest.Function, test: Test) -> TestContext:
        name = item_id(item)
        return TestContext(
            self.exercise,
            self.checker,
            self.key,
            process,
            test_id=name,
            hidden=test.hidden,
            seed=seed_from(self.seed if test.hidden else "", self.exercise.id, name),
            time_limit=TimeLimit(test.seconds or self.seconds),
            holds_secrets=test.hidden and not _NO_SECRETS.issuperset(item.fixturenames),
            captures_output=not _CAPTURING.isdisjoint(item.fixturenames),
        )
