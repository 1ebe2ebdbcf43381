"""Compare text that the student's code has printed or written, line by line."""

from grader.results import Example, Finding, Shown
from grader.runner.checks.checking import digest
from grader.runner.rejection import Rejection
from grader.text import clip
from grader.values.figures.texts import diff_of, first_difference, printed_lines
from grader.values.show import brief


def text_rejection(
    subject: str, verb: str, call: str, actual: str, expected: str, *, reveal: bool
) -> Rejection | None:
    """None if the texts agree. `verb` is what the subject does with them, such as "prints"."""
    ours, theirs = printed_lines(actual), printed_lines(expected)
    if ours == theirs:
        return None
    first = first_difference(ours, theirs)
    figure = diff_of(ours, theirs, reveal=reveal)
    finding = Finding(
        function=subject,
        headline=f"`{subject}` {verb} {_fault(ours, theirs, first)}.",
        pattern="wrong_output",
        example=Example(
            call, _line(ours, first, "Your"), _line(theirs, first, "Expected") if reveal else None
        ),
        figure=figure if figure.lines else None,
        fingerprint=digest(repr([subject, call, ours]).encode()),
    )
    got, want = (brief(text[first]) if first < len(text) else "missing" for text in (ours, theirs))
    detail = f"{call}\nLine {first + 1} of what it {verb} is {got}, but should be {want}."
    return Rejection(
        "Failed on a wrong output.", detail, diff_of(ours, theirs, reveal=True), finding
    )


def _line(lines: list[str], index: int, whose: str) -> Shown:
    label = f"{whose} line {index + 1}"
    if index < len(lines):
        return Shown(clip(repr(lines[index]), 200), label=label)
    return Shown("there is none", label=label, is_description=True)


def _fault(ours: list[str], theirs: list[str], first: int) -> str:
    if not ours:
        return "nothing"
    if first in (len(ours), len(theirs)):
        return f"too {'few' if len(ours) < len(theirs) else 'many'} lines"
    got, want = ("".join(text) for text in (ours, theirs))
    if "".join(got.split()) == "".join(want.split()):
        return "the right text with other spaces or line breaks"
    if got.casefold() == want.casefold():
        return "the right text with other capitals"
    return f"a wrong line {first + 1}"
