"""A result as Gradescope's `results.json`. All its text is marked as plain text."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from grader.course.config import Assignment, Config, Visibility
from grader.report import wording
from grader.report.plain_text import explain, name_of
from grader.results import Adjustment, ExerciseResult, Final, Note, Result, TestResult
from grader.text import clip, printable

_MOST_CHARACTERS = 20_000  # in one item
_NO_WORK = "No work on this exercise was found."
_WHEN = {
    "after_published": "The hidden tests and your score appear when grades are published.",
    "after_due_date": "The hidden tests and your score appear after the last due date.",
    "hidden": "Hidden tests have run too. Only staff see them.",
}


class Item(Struct, kw_only=True, omit_defaults=True):
    """What Gradescope calls a test. One without points only carries feedback."""

    name: str
    output: str
    visibility: Visibility
    name_format: Literal["text"]
    output_format: Literal["text"]
    status: Literal["passed", "failed"] | None = None
    score: float | None = None
    max_score: float | None = None


class Results(Struct, kw_only=True):
    score: float
    output: str
    output_format: Literal["text"] = "text"
    stdout_visibility: Visibility = "hidden"
    tests: list[Item]


def tests_share(final: Final) -> float:
    """The most points that the tests can give."""
    return final.max_score if final.scaled_max is None else final.scaled_max


def results_of(
    full: Result, public: Result | None, late_reason: str, assignment: Assignment, config: Config
) -> Results:
    """`public` is the result of the public tests alone, unless all tests are shown at once."""
    final = full.final
    assert final and final.score is not None, "a grader error has no results"
    later = assignment.show_hidden_tests
    scale = tests_share(final) / full.max_score if full.max_score else 0
    explains = config.feedback == "full"
    first = public or full
    items: list[Item] = []
    for seen, whole in zip(first.exercises, full.exercises, strict=True):
        now = [*_feedback(seen, "visible", explains)]
        now += (
            _test(seen, test, 0, "visible", explains)
            for test in seen.tests
            if not test.hidden and not _points_of(test, whole)
        )
        if not seen.tests:
            now.insert(0, _without_public_tests(seen))
        elif not seen.attempted and not seen.findings:
            now = [_not_attempted(seen)]
        items += now
        if public:
            said = {item.output for item in now}
            items += (item for item in _feedback(whole, later, explains) if item.output not in said)
        items += (
            _test(whole, test, scale, later if test.hidden else "visible", explains)
            for test in whole.tests
            if test.hidden or test.max_score
        )
    items += (
        _late_penalty(step, later) for step in final.adjustments if step.reason == late_reason
    )
    output = "\n\n".join(_remarks(first, late_reason, assignment))
    return Results(score=final.score, output=_text(output), tests=items)


def _points_of(test: TestResult, exercise: ExerciseResult) -> float:
    return sum(other.max_score for other in exercise.tests if other.id == test.id)


def _remarks(result: Result, late_reason: str, assignment: Assignment) -> Iterator[str]:
    """What is shown at once, so nothing that tells the score."""
    if result.problem:
        yield f"{wording.UNREADABLE} {result.problem}"
    yield from map(_note, result.notes)
    if late_reason:
        yield f"{late_reason}."
    if assignment.manual:
        parts = (f"{name} (out of {most:g})" for name, most in assignment.manual.items())
        yield f"Graded by hand, and not part of the autograder's score: {', '.join(parts)}."
    if when := _WHEN.get(assignment.show_hidden_tests):
        yield when


def _late_penalty(step: Adjustment, visibility: Visibility) -> Item:
    """Its amount can tell the score, which it never takes below zero."""
    item = _item("Late penalty", f"{step.reason}.", visibility, passed=False)
    item.score, item.max_score = step.points, 0
    return item


def _not_attempted(exercise: ExerciseResult) -> Item:
    text = "\n\n".join(map(_note, exercise.notes)) or _NO_WORK
    return _item(f"{exercise.title}: not attempted", text, "visible", passed=False)


def _without_public_tests(exercise: ExerciseResult) -> Item:
    """Students can at least see whether they have handed in the right file."""
    text = f"Found in {exercise.file}. It has no public tests." if exercise.file else _NO_WORK
    return _item(exercise.title, text, "visible", passed=bool(exercise.file))


def _feedback(exercise: ExerciseResult, visibility: Visibility, explains: bool) -> Iterator[Item]:
    for finding in exercise.findings if explains else []:
        about = f"about {finding.function}" if finding.function else "about your work"
        yield _item(f"{exercise.title}: {about}", explain(finding), visibility, passed=False)
    if exercise.notes:
        yield _item(f"{exercise.title}: notes", "\n\n".join(map(_note, exercise.notes)), visibility)


def _test(
    exercise: ExerciseResult, test: TestResult, scale: float, visibility: Visibility, explains: bool
) -> Item:
    hint = wording.own_hint(test, exercise)
    lines = [(explains and test.reason) or f"{wording.OUTCOMES[test.outcome].capitalize()}."]
    if explains and hint:
        lines.append(f"Hint: {hint}")
    name = f"{exercise.title}, {name_of(test)}"
    item = _item(name, "\n".join(lines), visibility, passed=test.outcome == "passed")
    if most := test.max_score * scale:
        item.score, item.max_score = round((test.score or 0) * scale, 4), round(most, 4)
    return item


def _item(name: str, output: str, visibility: Visibility, passed: bool | None = None) -> Item:
    return Item(
        name=_text(name),
        output=_text(output),
        visibility=visibility,
        name_format="text",
        output_format="text",
        status=None if passed is None else "passed" if passed else "failed",
    )


def _note(note: Note) -> str:
    return f"{note.text} ({note.place})" if note.place else note.text


def _text(text: str) -> str:
    return printable(clip(text, _MOST_CHARACTERS))
