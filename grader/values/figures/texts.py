"""Two texts as a diff, from just above their first differing line."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Literal

from grader.figures import Diff, Line
from grader.text import printable

_LINES_ABOVE = 3
# Only this many lines of each text are matched up, since that takes quadratic time.
_LINES_MATCHED = 200
_MOST_LINES = 20
_MOST_CHARACTERS = 100


def printed_lines(text: str) -> list[str]:
    """The lines without what nobody can see: blanks at their ends, and empty ones at the end."""
    return [line.rstrip() for line in text.rstrip().split("\n")] if text.strip() else []


def first_difference(ours: Sequence[str], theirs: Sequence[str]) -> int:
    pairs = enumerate(zip_longest(ours, theirs))
    return next((at for at, (got, want) in pairs if got != want), len(ours))


def diff_of(ours: list[str], theirs: list[str], *, reveal: bool) -> Diff:
    """Without `reveal` it has only our lines, of which the first wrong one is marked."""
    first = first_difference(ours, theirs)
    start = max(first - _LINES_ABOVE, 0)
    if reveal:
        lines = [_line(at, ours[at]) for at in range(start, first)] + _merged(ours, theirs, first)
    else:
        shown = range(start, min(len(ours), start + _MOST_LINES + 1))
        lines = [_line(at, ours[at], "yours" if at == first else "") for at in shown]
    return Diff([*[None] * bool(start), *lines[:_MOST_LINES], *[None] * (len(lines) > _MOST_LINES)])


def _merged(ours: list[str], theirs: list[str], first: int) -> list[Line]:
    got, want = (text[first : first + _LINES_MATCHED] for text in (ours, theirs))
    lines: list[Line] = []
    for change, a, a_stop, b, b_stop in SequenceMatcher(None, got, want, False).get_opcodes():
        for at, other in zip_longest(range(a, a_stop), range(b, b_stop)):
            left, right = None if at is None else got[at], None if other is None else want[other]
            if left is not None:
                lines.append(_line(first + at, left, "" if change == "equal" else "yours", right))
            if right is not None and change != "equal":
                lines.append(_line(first + other, right, "expected", left))
    return lines


def _line(
    index: int,
    text: str,
    only_in: Literal["", "yours", "expected"] = "",
    partner: str | None = None,
) -> Line:
    text = printable(text.replace("\t", "\\t"))
    if not only_in or partner is None:
        return Line(index + 1, _cut(text), only_in)
    partner = printable(partner.replace("\t", "\\t"))
    start = first_difference(text, partner)
    stop = len(text) - first_difference(text[start:][::-1], partner[start:][::-1])
    if start > _MOST_CHARACTERS - 20:
        dropped = start - _MOST_CHARACTERS // 2
        text, start, stop = f"...{text[dropped + 3 :]}", start - dropped, stop - dropped
    mark = (start, min(stop, _MOST_CHARACTERS)) if start < stop else None
    return Line(index + 1, _cut(text), only_in, mark)


def _cut(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}..."
