"""Share a course's proofs among processes. Run as a module, this file is one of them."""

import os
import pickle
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from grader.authoring.proof.prover import Proof, prove, witness
from grader.authoring.proof.repeats import unrepeatable
from grader.course.exercise import Exercise
from grader.course.model import Course
from grader.errors import GraderError, UsageError
from grader.helpers import start_helper, take_pipes
from grader.judge.judge import require_secrets

T = TypeVar("T")

_MOST_PROVERS = 8


def prove_all(
    course: Course, exercises: Sequence[Exercise], released: Sequence[Exercise], *, mutants: bool
) -> dict[str, Proof]:
    require_secrets(course)
    ids, released_ids = [it.id for it in exercises], [it.id for it in released]
    count = min(len(ids), os.cpu_count() or 1, _MOST_PROVERS)
    largest_first = [it.id for it in sorted(exercises, key=_size, reverse=True)]
    tasks = (
        partial(prove, course, largest_first[n::count], released_ids, mutants) for n in range(count)
    )
    with ThreadPoolExecutor(count + 1) as threads:
        shares = [threads.submit(_elsewhere, task, hash_seed=1) for task in tasks]
        # Another hash seed, so that sets of text come out in another order.
        second = threads.submit(_elsewhere, partial(witness, course, ids), hash_seed=2).result()
        proofs = {name: proof for share in shares for name, proof in share.result().items()}
    for name, proof in proofs.items():
        proof.problems[:0] = unrepeatable(proof.traces, second[name])
    return {it: proofs[it] for it in ids}


def _size(exercise: Exercise) -> int:
    return sum(it.stat().st_size for it in exercise.folder.glob("*.py"))


def _elsewhere(task: Callable[[], T], hash_seed: int) -> T:
    with start_helper(__name__, hash_seed, hears_ctrl_c=True) as helper:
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
