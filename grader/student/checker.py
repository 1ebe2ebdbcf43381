"""Run the public tests on the student's work, again and again if need be."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath

from msgspec.structs import replace

from grader.course.exercise import Exercise
from grader.course.model import Course
from grader.judge.judge import Judge
from grader.report import wording
from grader.results import ExerciseResult, Failure, Graded, Note, Result, StaffNotes
from grader.student.work import Work
from grader.submission.files import Submission


class Checker:
    """Keeps each exercise's result until a file changes that could affect it."""

    def __init__(self, work: Work, judge: Judge) -> None:
        self._work = work
        self._judge = judge
        self._last = Submission("")
        self._results: dict[str, ExerciseResult] = {}
        self._failures: list[Failure] = []

    def check(self, submission: Submission) -> Result:
        for exercise in _affected(self._work.exercises, self._last, submission, self._results):
            del self._results[exercise]
        self._last = submission
        counted = [it.id for it in self._counted(submission)]
        graded = self._judge.grade(submission, only=set(counted) - self._results.keys())
        kept = [it for it in self._failures if it.exercise in self._results]
        self._failures = kept + graded.staff.failures
        self._results |= {it.id: it for it in graded.result.exercises}
        result = graded.result.with_exercises([self._results[it] for it in counted])
        return explained(Graded(result, StaffNotes(self._failures)), self._work.course)

    def _counted(self, submission: Submission) -> list[Exercise]:
        from grader.student.holding import held

        work = self._work
        return (work.only_held and held(submission.files, work.course)) or work.exercises


@contextmanager
def open_checker(work: Work) -> Iterator[Checker]:
    with Judge(work.course, work.exercises, hidden=False, sandbox=None) as judge:
        yield Checker(work, judge)


def explained(graded: Graded, course: Course) -> Result:
    """The result, with a note on the cause of each exercise's grader error."""
    faults = {it.exercise: it for it in graded.staff.failures if it.outcome == "grader_error"}
    notes = []
    for exercise, fault in faults.items():
        if course.is_full:  # the detail may quote the reference
            text = f"`grader verify -e {exercise}` tells the course's author why."
        else:
            cause = fault.detail.strip().rpartition("\n")[2].removeprefix("E ").strip()
            text = (
                f"{cause.rstrip('.')}. If you changed or deleted a file of the handout, such as "
                f"{exercise}/test_public.py, restore it."
            )
        notes.append(Note(f"A test of `{exercise}` could not run. {text}"))
    return replace(graded.result, notes=[*graded.result.notes, *notes])


def exit_status(result: Result) -> int:
    if result.score is None:
        return 3
    if result.problem:
        return 2
    return 0 if all(wording.standing(it) == "passed" for it in result.exercises) else 1


def _affected(
    exercises: list[Exercise], old: Submission, new: Submission, results: dict[str, ExerciseResult]
) -> list[str]:
    """The results that the changes may have made stale."""
    if not results or old.files.keys() != new.files.keys() or len(new.files) <= 1:
        return list(results)
    from grader.student.holding import touched

    changed = [name for name, data in new.files.items() if data != old.files[name]]
    if any(_may_be_imported(name, new) for name in changed):
        return list(results)
    versions = [{name: it.files[name] for name in changed} for it in (old, new)]
    stale = {it.id for files in versions for it in touched(files, exercises)}
    return [it.id for it in results.values() if it.id in stale or it.file in changed]


def _may_be_imported(file: str, submission: Submission) -> bool:
    path = PurePosixPath(file)
    if path.suffix != ".py":
        return False
    module = re.escape((path.parent.name if path.stem == "__init__" else path.stem).encode())
    statement = re.compile(rb"(from +[\w.]*|import[\w., ]*|import *\([^)]*)\b%b\b" % module)
    others = (data for name, data in submission.files.items() if name != file)
    return any(statement.search(data.replace(b"\0", b"")) for data in others)  # as in UTF-16
