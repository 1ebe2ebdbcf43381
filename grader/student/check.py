"""Run the public tests on the student's work, and show the result."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace
from rich.console import Console

from grader.course.course import Course
from grader.course.exercise import Exercise
from grader.judge.judge import Judge
from grader.report import wording
from grader.report.files import write_student_files
from grader.report.terminal.page import Page
from grader.report.terminal.result import print_progress, print_result
from grader.results import Graded, Note, Result
from grader.student.compatibility import compatibility_notes, version_errors
from grader.student.state import make_state_folder
from grader.student.work import Work, exercises_in
from grader.submission.files import Submission


class Checker:
    """Checks work repeatedly with one judge. It caches no result: any file may affect any."""

    def __init__(self, work: Work, judge: Judge) -> None:
        self._work = work
        self._judge = judge

    def check(self, submission: Submission) -> Result:
        work, counted = self._work, self._counted(submission)
        graded = self._judge.grade(submission, only={exercise.id for exercise in counted})
        result = with_error_notes(graded, work.course)
        scored = {exercise.id for exercise in result.exercises if exercise.attempted}
        begun = [exercise for exercise in counted if exercise.id in scored]
        result.notes += compatibility_notes(work.course, begun, submission.files, work.folder)
        return result

    def _counted(self, submission: Submission) -> list[Exercise]:
        work = self._work
        return (
            work.detects_exercises and exercises_in(submission.files, work.course)
        ) or work.exercises


@contextmanager
def open_checker(work: Work) -> Iterator[Checker]:
    with Judge(work.course, work.exercises, hidden=False, sandbox=None) as judge:
        yield Checker(work, judge)


def with_error_notes(graded: Graded, course: Course) -> Result:
    """The result, with a note on the cause of each exercise's grader error."""
    errors = {
        failure.exercise: failure
        for failure in graded.staff.failures
        if failure.outcome == "grader_error"
    }
    notes = version_errors(graded.staff.failures)
    for exercise, error in errors.items():
        if course.is_full:  # the detail may quote the reference
            text = f"`grader verify -e {exercise}` tells the course's author why."
        else:
            cause = error.detail.strip().rpartition("\n")[2].removeprefix("E ").strip()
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
    return (
        0
        if all(wording.exercise_status(exercise) == "passed" for exercise in result.exercises)
        else 1
    )


class View(Struct):
    """How `grader check` shows a result."""

    console: Console
    # A line per exercise and the next thing to fix, in place of every finding.
    as_progress: bool
    out: Path | None
    wants_browser: bool

    def show(self, result: Result, work: Work) -> None:
        if result.problem:
            self.say(result.problem, "yellow")
        elif work.detects_exercises and len(result.exercises) > 1 and _is_untouched(result):
            self.say(f"{work.path} has no work on any exercise of {result.course}.")
            self.say("Keep the names of the functions as the handout has them.")
        else:
            (print_progress if self.as_progress else print_result)(result, self.console)
        if self.out or self.wants_browser:
            self._write_report(result, self.out or make_state_folder(work.course))

    def say(self, text: str, style: str = "") -> None:
        """Print the text unwrapped, so that a path in it can be copied."""
        page = Page(self.console)
        page.verbatim([page.prose(text, style)])

    def _write_report(self, result: Result, folder: Path) -> None:
        write_student_files(result, folder)
        report = (folder / "report.html").resolve()
        self.say(f"Report: {report}")
        if self.wants_browser:
            import webbrowser

            self.out, self.wants_browser = folder, False  # a watch opens only one tab
            if not webbrowser.open(report.as_uri()):
                self.say("No browser could be started. Open that file yourself.")


def _is_untouched(result: Result) -> bool:
    return not result.notes and not any(exercise.attempted for exercise in result.exercises)
