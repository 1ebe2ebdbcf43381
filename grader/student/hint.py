"""Hints from an exercise's `hints.toml`, one more each time."""

from rich.console import Console

from grader.course.config import did_you_mean
from grader.course.exercise import Exercise
from grader.errors import GraderError, UsageError
from grader.report import wording
from grader.report.terminal.page import INDENT, Page
from grader.student.check import open_checker
from grader.student.state import recall, remember
from grader.student.work import Work


def give_hint(work: Work, name: str | None, console: Console) -> None:
    """`name` is a function or an exercise. Without one, the next thing to fix is meant."""
    page = Page(console)
    if (subject := _subject(work, name)) is None:
        page.say(page.prose("The public tests pass. For a hint anyway, name a function."))
        return
    exercise, function = subject
    hints = exercise.hints.get(function, [])
    check = f"`grader check -e {exercise.id}`"
    if not hints:
        page.say(page.prose(f"There are no hints for `{function}`. Try {check}."))
        return
    seen = recall(work.course, "hints", dict[str, int]) or {}
    key = f"{exercise.id}.{function}"
    seen[key] = count = min(max(seen.get(key, 0), 0) + 1, len(hints))
    page.say(page.prose(f"`{function}` ({exercise.title})", "bold"))
    for number, hint in enumerate(hints[:count], 1):
        style = "" if number == count else "dim"
        page.labelled(f"Hint {number} of {len(hints)}:", page.prose(hint, style), INDENT)
    if count < len(hints):
        page.say(page.text("Try that first. Ask again for the next hint.", "dim"))
    else:
        page.say(page.prose(f"That was the last hint. {check} shows a failing example.", "dim"))
    remember(work.course, "hints", seen)


def _subject(work: Work, name: str | None) -> tuple[Exercise, str] | None:
    if name is None:
        return _next_to_fix(work)
    if owners := [exercise for exercise in work.exercises if name in exercise.outline.members]:
        return owners[0], name
    if named := [exercise for exercise in work.exercises if exercise.id == name]:
        return _next_to_fix(Work(work.course, named, work.path))
    names = [
        name for exercise in work.exercises for name in (exercise.id, *exercise.outline.members)
    ]
    advice = did_you_mean(name, list(dict.fromkeys(names)))
    raise UsageError(f"There is no function or exercise `{name}`. {advice}")


def _next_to_fix(work: Work) -> tuple[Exercise, str] | None:
    """The exercise and function that `grader check` shows as the next to fix."""
    with open_checker(work) as checker:
        result = checker.check(work.read())
    if exercise := wording.next_to_fix(result):
        unfinished = (test.function for test in exercise.tests if test.outcome != "passed")
        functions = (*(finding.function for finding in exercise.findings), *unfinished)
        return work.course.exercises[exercise.id], next(filter(None, functions), exercise.id)
    if result.score is None:
        raise GraderError(" ".join(note.text for note in result.notes))
    return None
