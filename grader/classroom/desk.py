"""A worker's part of a batch: grade, merge with what is stored, apply the policy, render."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import msgspec

from grader.classroom.handouts import handouts
from grader.classroom.jobs import Job, Output, Setup
from grader.course.model import load_course
from grader.report.as_json import compact_json
from grader.report.files import page_bytes
from grader.report.html import render_staff
from grader.results import Failure, Graded, Result, StaffNotes
from grader.submission.files import Submission

if TYPE_CHECKING:
    from grader.judge.judge import Judge


class Desk(ExitStack):
    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self._setup = setup

    def work(self, jobs: list[Job]) -> list[Output]:
        # One step for all and then the next, while its code is in the processor's cache.
        gradings = list(map(self._read, jobs))
        grades = list(map(_bring_up_to_date, jobs, gradings))
        return list(map(self._render, jobs, grades))

    def _render(self, job: Job, graded: Graded) -> Output:
        result = graded.result
        result.final = job.terms.final(result.score, result.max_score)
        if not self._setup.pages:
            return Output(result.student, compact_json(graded))
        files = handouts(job.submission, result, annotate=self._setup.annotate)
        return Output(result.student, compact_json(graded), files, page_bytes(render_staff(graded)))

    def _read(self, job: Job) -> Callable[[], Graded] | None:
        if job.stored and not job.stale:
            return None
        # Work that cannot be read runs no code, yet its result lists every test.
        blank = Submission(job.submission.student, problem="Not graded.")
        return self._judge.read(blank if job.fault else job.submission, only=job.stale)

    @cached_property
    def _judge(self) -> "Judge":
        """Started on first use: a change of policy renders pages but grades nothing."""
        from grader.judge.judge import Judge

        setup = self._setup
        os.environ["GRADER_SEED"] = setup.seed
        course = load_course(self._course_folder())
        exercises = course.select(None, setup.exercises)
        judge = Judge(course, exercises, sandbox=setup.sandbox, private=setup.private)
        return self.enter_context(judge)

    def _course_folder(self) -> Path:
        if isinstance(self._setup.course, Path):
            return self._setup.course
        folder = Path(self.enter_context(TemporaryDirectory(prefix="grader-course-")), "solutions")
        for name, data in self._setup.course.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        return folder.resolve()


def _bring_up_to_date(job: Job, grade: Callable[[], Graded] | None) -> Graded:
    if grade is None:
        return _stored(job)
    fresh = _as_grader_error(grade().result, job.fault) if job.fault else grade()
    return _merge(_stored(job), fresh) if job.stored else fresh


def _stored(job: Job) -> Graded:
    return msgspec.json.decode(job.stored, type=Graded)


def _merge(stored: Graded, fresh: Graded) -> Graded:
    regraded = {exercise.id: exercise for exercise in fresh.result.exercises}
    result = stored.result.with_exercises(
        [regraded.get(it.id, it) for it in stored.result.exercises]
    )
    failures = [
        failure
        for exercise in result.exercises
        for failure in (fresh if exercise.id in regraded else stored).staff.failures
        if failure.exercise == exercise.id
    ]
    sources = stored.staff.sources | fresh.staff.sources
    findings = stored.staff.findings | fresh.staff.findings
    kept = {name: texts for name, texts in stored.staff.attention.items() if name not in regraded}
    return Graded(result, StaffNotes(failures, sources, findings, kept | fresh.staff.attention))


def _as_grader_error(result: Result, fault: str) -> Graded:
    result.score = result.problem = None
    for exercise in result.exercises:
        exercise.score, exercise.findings, exercise.notes = None, [], []
        for test in exercise.tests:
            test.outcome, test.score = "grader_error", None
    failures = [Failure(e.id, "all tests", "grader_error", fault) for e in result.exercises]
    return Graded(result, StaffNotes(failures))
