"""Verify a course's exercises in several processes, under two hash seeds."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import chdir, contextmanager
from functools import partial
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import TypeVar, cast

from grader.authoring.verify.checks import unrepeatable, unscored_questions
from grader.authoring.verify.exercise import Verification, second_run, verify_each
from grader.authoring.verify.remembered import Remembered
from grader.course.course import Course
from grader.course.exercise import Exercise
from grader.errors import GraderError, UsageError
from grader.judge.judge import require_secrets

T = TypeVar("T")

_MOST_PROCESSES = 8
_STANDARD_LIBRARY = Path(os.__file__).parent


def verify_exercises(
    course: Course,
    exercises: Sequence[Exercise],
    released: Sequence[Exercise],
    *,
    mutants: bool,
    meanwhile: Callable[[], object] = lambda: None,
) -> dict[str, Verification]:
    """Each exercise's verification, by id. `released` are all the exercises that students get.

    `meanwhile` runs here while other processes run the tests, if any do.
    """
    require_secrets(course)
    remembered = Remembered(course, exercises, released, mutants=mutants)
    known = {exercise.id: remembered.verification(exercise) for exercise in exercises}
    changed = [exercise for exercise in exercises if not known[exercise.id]]
    fresh = _verify_in_processes(course, changed, released, mutants, meanwhile) if changed else {}
    remembered.add(fresh)
    verifications = {name: verification or fresh[name] for name, verification in known.items()}
    for exercise in (exercise for exercise in exercises if verifications[exercise.id].files):
        verifications[exercise.id].problems += unscored_questions(course, exercise)
    return verifications


def _verify_in_processes(
    course: Course,
    exercises: Sequence[Exercise],
    released: Sequence[Exercise],
    mutants: bool,
    meanwhile: Callable[[], object],
) -> dict[str, Verification]:
    ids = [exercise.id for exercise in exercises]
    released_ids = [exercise.id for exercise in released]
    largest_first = [exercise.id for exercise in sorted(exercises, key=_size, reverse=True)]
    count = min(len(ids), os.cpu_count() or 1, _MOST_PROCESSES)
    shares = [largest_first[start::count] for start in range(count)]
    futures = [
        start(partial(verify_each, course, share, released_ids, mutants), hash_seed=1)
        for share in shares
    ]
    # Under another hash seed, a test that depends on the order of a set draws other inputs.
    second = start(partial(second_run, course, ids), hash_seed=2)
    meanwhile()
    second_traces = result_of(second)
    verifications: dict[str, Verification] = {}
    for future in futures:
        verifications |= result_of(future)
    for name, verification in verifications.items():
        verification.problems[:0] = unrepeatable(verification.traces, second_traces[name])
    return verifications


def _size(exercise: Exercise) -> int:
    return sum(path.stat().st_size for path in exercise.folder.glob("*.py"))


def start(task: Callable[[], T], hash_seed: int) -> Future[T]:
    """Run the task in a new process, which ends with it."""
    spawn, here = multiprocessing.get_context("spawn"), Path.cwd()
    # A spawned Python first imports from the folder that it starts in, which must not be the
    # working folder: that may be a submission.
    with chdir(_STANDARD_LIBRARY), _hash_seed(hash_seed):
        pool = ProcessPoolExecutor(1, spawn, initializer=_prepare_process, initargs=(here,))
        future = pool.submit(task)
    pool.shutdown(wait=False)
    return future


@contextmanager
def _hash_seed(seed: int) -> Iterator[None]:
    """For processes that start meanwhile. A pool has no other way to set their environment."""
    before = os.environ.get("PYTHONHASHSEED")
    os.environ["PYTHONHASHSEED"] = str(seed)
    try:
        yield
    finally:
        del os.environ["PYTHONHASHSEED"]
        if before is not None:
            os.environ["PYTHONHASHSEED"] = before


def _prepare_process(working_folder: Path) -> None:
    os.chdir(working_folder)
    with Path(os.devnull).open("r+b") as nothing:  # tests must not read or write the terminal
        os.dup2(nothing.fileno(), 0)
        os.dup2(nothing.fileno(), 1)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """If its parent is killed, a pool's process would wait for the next task for ever."""
    cast(BaseProcess, multiprocessing.parent_process()).join()
    os._exit(1)


def result_of(future: Future[T]) -> T:
    error = future.exception()
    if error is None or isinstance(error, UsageError | GraderError | OSError | KeyboardInterrupt):
        return future.result()
    # Also a test's SystemExit, which must not become the command's exit status.
    raise GraderError(f"A process that ran the tests failed. {error.__cause__ or error}")
