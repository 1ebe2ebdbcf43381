"""Share a course's proofs among processes. Run as a module, this file is one of them."""

import os
import pickle
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from grader.authoring.verify.checks import unrepeatable
from grader.authoring.verify.exercise import Verification, second_run, verify_each
from grader.course.course import Course
from grader.course.exercise import Exercise
from grader.errors import GraderError, UsageError
from grader.judge.judge import require_secrets
from grader.subprocesses import start_subprocess, take_pipes

T = TypeVar("T")

_MOST_PROVERS = 8


def verify_exercises(
    course: Course, exercises: Sequence[Exercise], released: Sequence[Exercise], *, mutants: bool
) -> dict[str, Verification]:
    require_secrets(course)
    ids, released_ids = [it.id for it in exercises], [it.id for it in released]
    count = min(len(ids), os.cpu_count() or 1, _MOST_PROVERS)
    largest_first = [it.id for it in sorted(exercises, key=_size, reverse=True)]
    tasks = (
        partial(verify_each, course, largest_first[n::count], released_ids, mutants)
        for n in range(count)
    )
    with ThreadPoolExecutor(count + 1) as threads:
        shares = [threads.submit(_elsewhere, task, hash_seed=1) for task in tasks]
        # Another hash seed, so that sets of text come out in another order.
        second = threads.submit(_elsewhere, partial(second_run, course, ids), hash_seed=2).result()
        verifications = {
            name: verification for share in shares for name, verification in share.result().items()
        }
    for name, verification in verifications.items():
        verification.problems[:0] = unrepeatable(verification.traces, second[name])
    return {it: verifications[it] for it in ids}


def _size(exercise: Exercise) -> int:
    return sum(it.stat().st_size for it in exercise.folder.glob("*.py"))


def _elsewhere(task: Callable[[], T], hash_seed: int) -> T:
    with start_subprocess(__name__, hash_seed, hears_ctrl_c=True) as helper:
        reply, _ = helper.communicate(pickle.dumps(task))
    if helper.returncode or not reply:
        raise GraderError(f"A process that ran the tests ended with status {helper.returncode}.")
    result: T = pickle.loads(reply)
    if isinstance(result, Exception):
        raise result
    return result


def _serve() -> None:
    requests, replies = take_pipes()
    task = pickle.load(requests)
    with replies:
        result: Any
        try:
            result = task()
        except (UsageError, GraderError, OSError) as fault:
            result = fault
        except KeyboardInterrupt:
            return
        pickle.dump(result, replies)


if __name__ == "__main__":
    _serve()
