"""What every test of one exercise needs, whoever runs it: guests, the answer key and seeds."""

from functools import cached_property

import pytest

from grader.course.exercise import Exercise
from grader.course.model import Course
from grader.judge.attempt import Attempt
from grader.judge.key import AnswerKey
from grader.judge.probe import seed_from
from grader.judge.sitting import Sitting
from grader.judge.standing import Inspector
from grader.judge.suite import Test, item_id
from grader.sandbox.folder import Contents
from grader.sandbox.hosts import Host
from grader.sandbox.watchdog import Budget
from grader.submission.program import Extent, Program, plan
from grader.submission.source import Source
from grader.submission.workspace import Workspace

_NO_SECRETS = {"student", "credit", "_attempt", "request"}
_CAPTURING = {"capsys", "capfd", "capsysbinary", "capfdbinary", "capteesys"}


class Bench:
    def __init__(self, course: Course, exercise: Exercise, host: Host, seed: str) -> None:
        self.exercise = exercise
        self.seconds = course.config.limits.seconds
        self.setup_seconds = course.config.limits.setup_seconds
        self.seed = seed
        self.exercise_ids = set(course.exercises)
        self.inspector = Inspector(course, exercise)
        self.key = AnswerKey(exercise, seed, self.seat)
        self._host = host

    @cached_property
    def given(self) -> Source:
        return Source.of_text("<given>", self.exercise.outline.given)

    def seat(self, workspace: Workspace, source: Source, *, is_reference: bool = False) -> Sitting:
        """For the author's own code, which always runs whole."""
        sources = dict.fromkeys(self.exercise.outline.members, source)
        program = plan(sources, self.given, workspace.helper, Extent.IMPORTED)
        return self.seat_program(program, Contents(self.exercise.data), is_reference=is_reference)

    def seat_program(
        self, program: Program, contents: Contents, *, is_reference: bool = False
    ) -> Sitting:
        return Sitting(self._host, program, contents, self.setup_seconds, is_reference=is_reference)

    def attempt(self, sitting: Sitting, item: pytest.Function, test: Test) -> Attempt:
        name = item_id(item)
        return Attempt(
            self.exercise,
            self.inspector,
            self.key,
            sitting,
            test_id=name,
            hidden=test.hidden,
            seed=seed_from(self.seed if test.hidden else "", self.exercise.id, name),
            budget=Budget(test.seconds or self.seconds),
            holds_secrets=test.hidden and not _NO_SECRETS.issuperset(item.fixturenames),
            captures_output=not _CAPTURING.isdisjoint(item.fixturenames),
        )
