"""A worker process: it grades jobs, applies the policy and renders the pages."""

import _thread
import gc
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, BinaryIO, TypeVar

import msgspec

from grader.batch.jobs import Job, Output, Setup
from grader.batch.pages import Work, render_pages
from grader.course.course import Course, load_course
from grader.errors import GraderError, UsageError
from grader.limits import WORKER_IDLE_SECONDS
from grader.report.handed_in import FileLister
from grader.report.json import compact_json
from grader.results import Failure, Graded, Result, StaffNotes
from grader.submission.files import Submission

if TYPE_CHECKING:
    from grader.judge.judge import Judge
# Once the batch has ended: the time to finish before an interrupt, and to clean up after it.
_GRACE_SECONDS = 0.5
_CLEANUP_SECONDS = 3
T = TypeVar("T")


def main() -> None:
    gc.set_threshold(10_000)  # importing a test's libraries makes many objects, and no garbage
    requests, replies = _take_pipes()
    setup: Setup = pickle.load(requests)
    jobs: SimpleQueue[list[Job] | None] = SimpleQueue()
    threading.Thread(target=_receive, args=(requests, jobs), daemon=True).start()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    with suppress(Empty, BrokenPipeError, KeyboardInterrupt), _JobRunner(setup) as job_runner:
        while bundle := jobs.get(timeout=WORKER_IDLE_SECONDS):
            pickle.dump(_reply(job_runner, bundle), replies)
            replies.flush()


def _receive(requests: BinaryIO, jobs: SimpleQueue[list[Job] | None]) -> None:
    """Queue the bundles that arrive, and end the process once the pipe closes.

    The pipe closes however the batch ends, even by a kill, so no worker outlives it.
    """
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            jobs.put(pickle.load(requests))
    jobs.put(None)
    time.sleep(_GRACE_SECONDS)
    _thread.interrupt_main()
    time.sleep(_CLEANUP_SECONDS)
    os._exit(1)


def _reply(job_runner: "_JobRunner", jobs: list[Job]) -> list[Output] | UsageError | GraderError:
    try:
        return job_runner.work(jobs)
    except (UsageError, GraderError) as fault:
        return fault
    except Exception:
        return GraderError(traceback.format_exc())


class _JobRunner(ExitStack):
    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self._setup = setup

    def work(self, jobs: list[Job]) -> list[Output]:
        # Each step for all jobs, then the next: its code stays in the processor's cache.
        gradings = list(map(self._prepare, jobs))
        grades = list(map(self._grade, jobs, gradings))
        return list(map(self._render, jobs, grades))

    def _prepare(self, job: Job) -> Callable[[], Graded] | None:
        if job.stored and not job.stale:
            return None
        # An unreadable submission runs no code, yet its result lists every test.
        blank = Submission(job.submission.student, problem="Not graded.")
        return self._judge.prepare(blank if job.fault else job.submission, only=job.stale)

    def _grade(self, job: Job, grade: Callable[[], Graded] | None) -> Graded:
        if grade is None:
            return _stored(job)
        fresh = _as_grader_error(grade().result, job.fault) if job.fault else grade()
        return _merge(_stored(job), fresh) if job.stored else fresh

    def _render(self, job: Job, graded: Graded) -> Output:
        result = graded.result
        result.final = job.policy.final(result.score, result.max_score)
        if not self._setup.pages:
            return Output(result.student, compact_json(graded))
        work = Work(job.submission.files, self._lister.handed_in(job.submission, graded))
        return render_pages(graded, work, annotate=self._setup.annotate)

    @cached_property
    def _course(self) -> Course:
        return load_course(self._course_folder())

    @cached_property
    def _lister(self) -> FileLister:
        return FileLister(self._course)

    @cached_property
    def _judge(self) -> "Judge":
        """Started on first use, because a change of policy renders pages but grades nothing."""
        from grader.judge.judge import Judge

        setup = self._setup
        os.environ["GRADER_SEED"] = setup.seed
        exercises = self._course.select(None, setup.exercises)
        judge = Judge(self._course, exercises, sandbox=setup.sandbox, private=setup.private)
        return self.enter_context(judge)

    def _course_folder(self) -> Path:
        if isinstance(self._setup.course, Path):
            return self._setup.course
        folder = Path(self.enter_context(TemporaryDirectory(prefix="grader-course-")), "solutions")
        for name, data in self._setup.course.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        return folder.resolve()


def _stored(job: Job) -> Graded:
    return msgspec.json.decode(job.stored, type=Graded)


def _merge(stored: Graded, fresh: Graded) -> Graded:
    """The stored grade, with the exercises that were graded again replaced."""
    regraded = {exercise.id: exercise for exercise in fresh.result.exercises}
    result = stored.result.with_exercises(
        [regraded.get(exercise.id, exercise) for exercise in stored.result.exercises]
    )
    failures = [
        failure
        for exercise in result.exercises
        for failure in (fresh if exercise.id in regraded else stored).staff.failures
        if failure.exercise == exercise.id
    ]
    old, new = stored.staff, fresh.staff

    def by_exercise(kept: dict[str, T], found: dict[str, T]) -> dict[str, T]:
        return {name: own for name, own in kept.items() if name not in regraded} | found

    staff = StaffNotes(
        failures=failures,
        sources=old.sources | new.sources,
        findings=by_exercise(old.findings, new.findings),
        attention=by_exercise(old.attention, new.attention),
        answers=by_exercise(old.answers, new.answers),
        repairs=by_exercise(old.repairs, new.repairs),
    )
    return Graded(result, staff)


def _as_grader_error(result: Result, fault: str) -> Graded:
    result.score = result.problem = None
    for exercise in result.exercises:
        exercise.score, exercise.findings, exercise.notes = None, [], []
        for test in exercise.tests:
            test.outcome, test.score = "grader_error", None
    failures = [
        Failure(exercise.id, "all tests", "grader_error", fault) for exercise in result.exercises
    ]
    return Graded(result, StaffNotes(failures))


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Move the pipes off the standard streams, where a test's `print` would garble them."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with os.fdopen(os.open(os.devnull, os.O_RDWR), "r+b") as nothing:
        os.dup2(nothing.fileno(), 0)
        os.dup2(nothing.fileno(), 1)
    return requests, replies


if __name__ == "__main__":
    main()
    sys.stderr.flush()
    os._exit(0)  # unloading numpy and pytest would keep the batch waiting
