"""Run the public tests on the student's work, again and again if need be."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from grader.course.exercise import Exercise
from grader.course.model import Course
from grader.judge.judge import Judge
from grader.report import wording
from grader.results import Graded, Note, Result
from grader.student.work import Work
from grader.submission.files import Submission


class Checker:
    """Keeps its judge between checks, but no result: any file may bear on any exercise."""

    def __init__(self, work: Work, judge: Judge) -> None:
        self._work = work
        self._judge = judge

    def check(self, submission: Submission) -> Result:
        from grader.student.compatibility import compatibility_notes

        work, counted = self._work, self._counted(submission)
        graded = self._judge.grade(submission, only={exercise.id for exercise in counted})
        result = explained(graded, work.course)
        scored = {exercise.id for exercise in result.exercises if exercise.attempted}
        begun = [exercise for exercise in counted if exercise.id in scored]
        result.notes += compatibility_notes(work.course, begun, submission.files, work.folder)
        return result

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
    from grader.student.compatibility import version_errors

    faults = {it.exercise: it for it in graded.staff.failures if it.outcome == "grader_error"}
    notes = version_errors(graded.staff.failures)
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
