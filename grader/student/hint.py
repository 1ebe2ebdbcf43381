"""Hints from an exercise's `hints.toml`, one more each time."""

from collections.abc import Callable

from rich.console import Console

from grader.course.config import did_you_mean
from grader.course.course import Course
from grader.course.exercise import Exercise
from grader.errors import GraderError, UsageError
from grader.report import wording
from grader.report.terminal.page import INDENT, Page
from grader.results import Result
from grader.student.check import open_checker
from grader.student.state import recall, remember
from grader.student.work import Work


def give_hint(work: Work, name: str | None, console: Console) -> None:
    """`name` is a function or an exercise. Without one, the next thing to fix is meant."""
    _show(work.course, _subject(work, name), console, "`grader check -e {}`")


def give_notebook_hint(
    course: Course, exercise: Exercise, name: str | None, check: Callable[[], Result]
) -> None:
    """The same for one exercise's notebook. `check` tests the functions as they now stand."""
    members = exercise.outline.members
    if name not in (None, exercise.id, *members):
        advice = did_you_mean(str(name), list(members))
        raise UsageError(f"This notebook's exercise has no `{name}`. {advice}")
    subject = _next_to_fix(course, check()) if name in (None, exercise.id) else None
    if subject is None and name in members:
        subject = exercise, str(name)
    _show(course, subject, Console(force_jupyter=False), "the check cell")


def _show(
    course: Course, subject: tuple[Exercise, str] | None, console: Console, how_to_check: str
) -> None:
    page = Page(console)
    if subject is None:
        page.say(page.prose("The public tests pass. For a hint anyway, name a function."))
        return
    exercise, function = subject
    hints = exercise.hints.get(function, [])
    check = how_to_check.format(exercise.id)
    if not hints:
        page.say(page.prose(f"There are no hints for `{function}`. Try {check}."))
        return
    seen = recall(course, "hints", dict[str, int]) or {}
    key = f"{exercise.id}.{function}"
    seen[key] = count = min(max(seen.get(key, 0), 0) + 1, len(hints))
    page.say(page.prose(f"`{function}` ({exercise.title})", "bold"))
    for number, hint in enumerate(hints[:count], 1):
        style = "" if number == count else "dim"
        page.labelled(f"Hint {number} of {len(hints)}:", page.prose(hint, style), INDENT)
    if count < len(hints):
        page.say(page.text("Try that first. Ask again for the next hint.", "dim"))
    else:
        page.say(page.prose(f"That was the last hint. For a failing example, run {check}.", "dim"))
    remember(course, "hints", seen)


def _subject(work: Work, name: str | None) -> tuple[Exercise, str] | None:
    if name is None:
        return _next_to_fix(work.course, _check(work))
    if owners := [exercise for exercise in work.exercises if name in exercise.outline.members]:
        return owners[0], name
    if named := [exercise for exercise in work.exercises if exercise.id == name]:
        return _next_to_fix(work.course, _check(Work(work.course, named, work.path)))
    names = [
        name for exercise in work.exercises for name in (exercise.id, *exercise.outline.members)
    ]
    advice = did_you_mean(name, list(dict.fromkeys(names)))
    raise UsageError(f"There is no function or exercise `{name}`. {advice}")


def _check(work: Work) -> Result:
    with open_checker(work) as checker:
        return checker.check(work.read())


def _next_to_fix(course: Course, result: Result) -> tuple[Exercise, str] | None:
    """The exercise and function that `grader check` shows as the next to fix."""
    if exercise := wording.next_to_fix(result):
        unfinished = (test.function for test in exercise.tests if test.outcome != "passed")
        functions = (*(finding.function for finding in exercise.findings), *unfinished)
        return course.exercises[exercise.id], next(filter(None, functions), exercise.id)
    if result.score is None:
        raise GraderError(" ".join(note.text for note in result.notes))
    return None
