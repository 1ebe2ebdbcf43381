"""A result as Markdown, for a job summary or a comment."""

import re
from collections.abc import Iterator, Sequence

from grader.report import hand_graded, wording
from grader.report.ci_status import headline
from grader.report.plain_text import evidence_text
from grader.report.wording import code_spans
from grader.results import ExerciseResult, Finding, Note, Result
from grader.text import printable

_CUT = "*Some feedback did not fit here. `grader check` shows all that the public tests find.*"
# Inline syntax anywhere, and whatever could open a heading, list or rule at the start.
_SYNTAX = re.compile(r"[\\`*\[\]<>&~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=:-]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])")
# GitHub finds mentions, references, links and emoji after it has undone the escapes, so only a
# character in their midst stops them. This one is invisible.
_TRIGGER = re.compile(r"([@#:$]|www|GH-)(?=\S)", re.IGNORECASE)
_WORD_JOINER = "\u2060"


def render_markdown(result: Result, *, remarks: Sequence[str], most_bytes: int) -> str:
    """`remarks` are Markdown, and stand under the score. What does not fit is left out whole."""
    room = most_bytes - len(_CUT) - 1
    kept, is_cut = [], False
    for block in filter(None, _blocks(result, remarks)):
        size = len(block.encode()) + 2
        if size <= room:
            kept.append(block)
            room -= size
        else:
            is_cut = True
    return "\n\n".join([*kept, _CUT] if is_cut else kept) + "\n"


def _blocks(result: Result, remarks: Sequence[str]) -> Iterator[str]:
    yield f"## {headline(result)}"
    yield from remarks
    if result.score is None:
        yield wording.GRADER_ERROR
    if result.problem:
        yield f"**{wording.UNREADABLE}** {prose(result.problem)}"
    if result.final:
        steps = [(plain(label), amount) for label, amount in wording.final_steps(result)]
        yield _table(("Step", "Points"), steps)
        if result.final.comment:
            yield f"**Comment:** {plain(result.final.comment)}"
        for part in hand_graded.explained(result.final):
            yield f"**{plain(hand_graded.title(part))}:** {hand_graded.points(part)}"
            yield "\n".join(f"- {plain(line)}" for line in hand_graded.lines(part))
    yield _table(
        ("", "Exercise", "Tests", "Points"), [_row(exercise) for exercise in result.exercises]
    )
    if remaining := sum(exercise.hidden_remaining for exercise in result.exercises):
        yield wording.hidden_remaining(remaining)
    yield from map(_note, result.notes)
    for exercise, notes in wording.with_new_notes(result):
        yield from _exercise(exercise, notes)


def _row(exercise: ExerciseResult) -> tuple[str, ...]:
    symbol = wording.SYMBOLS[wording.exercise_status(exercise)]
    score = wording.score(exercise.score, exercise.max_score)
    return symbol, plain(exercise.title), wording.progress(exercise), score


def _exercise(exercise: ExerciseResult, notes: list[Note]) -> Iterator[str]:
    has_faults = wording.exercise_status(exercise) in ("failed", "grader_error")
    if has_faults or notes:
        yield f"### {plain(exercise.title)}"
    for finding in exercise.findings:
        yield "\n\n".join(filter(None, _finding(finding)))
    yield from map(_note, notes)
    if has_faults:
        table = _table(("", "Function", "Test", "Outcome", "Points"), list(_tests(exercise)))
        yield f"<details><summary>{wording.progress(exercise)}</summary>\n\n{table}\n\n</details>"


def _finding(finding: Finding) -> Iterator[str]:
    function = f"{code(subject)}: " if (subject := wording.subject(finding)) else ""
    yield f"#### {function}{prose(finding.headline)}"
    yield prose(finding.detail)
    if shown := evidence_text(finding):
        yield fenced(shown)
    if finding.also_breaks:
        yield prose(wording.also_breaks(finding))
    if finding.hint:
        yield f"**Hint:** {prose(finding.hint)}"


def _tests(exercise: ExerciseResult) -> Iterator[tuple[str, ...]]:
    for function, rows in wording.test_rows(exercise):
        for test, symbol, outcome, points, hint in rows:
            title = test.title + " (hidden)" * test.hidden
            lines = filter(None, [title, test.reason, hint and f"Hint: {hint}"])
            described = "<br>".join(plain("".join(wording.code_spans(line))) for line in lines)
            yield symbol, plain(function), described, outcome, points


def _note(note: Note) -> str:
    where = f" ({code(str(note.place))})" if note.place else ""
    return f"**Note:** {prose(note.text)}{where}"


def _table(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The last column holds points."""
    rule = ["---"] * (len(titles) - 1) + ["--:"]
    return "\n".join(f"| {' | '.join(row)} |" for row in (titles, rule, *rows))


def plain(text: str) -> str:
    """Escape the text and put it on one line, so that it also fits a table's cell."""
    text = _TRIGGER.sub(rf"\1{_WORD_JOINER}", re.sub(r"\s+", " ", printable(text)))
    lead = " " * text.startswith(" ")
    escaped = _LIST_NUMBER.sub(r"\1\\\2", _SYNTAX.sub(r"\\\g<0>", text.lstrip()))
    return lead + escaped.replace("|", "&#124;")


def code(text: str) -> str:
    """The text as inline code. Not for a table's cell, which a `|` would end."""
    text = " ".join(printable(text).split())
    ticks = _longer_than_any_backticks(text)
    padding = " " * ("`" in text)
    return f"{ticks}{padding}{text}{padding}{ticks}" if text else " "


def prose(text: str) -> str:
    """Escape the text, and set what it has between backticks as code."""
    parts = code_spans(text.replace("``", ""))
    return "".join(
        code(part) if index % 2 else plain(part) for index, part in enumerate(parts)
    ).strip()


def fenced(text: str) -> str:
    text = printable(text).rstrip()
    fence = _longer_than_any_backticks(text).ljust(3, "`")
    return f"{fence}text\n{text}\n{fence}"


def _longer_than_any_backticks(text: str) -> str:
    return "`" + max(re.findall(r"`+", text), key=len, default="")
