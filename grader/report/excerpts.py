"""The part of a student's code that a finding is about."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from grader.results import Finding

_MOST_LINES = 60
_LINE_CHARACTERS = 200
_STATEMENT = re.compile(r"[\w@%!]")


class Excerpt(NamedTuple):
    file: str
    cell: int | None
    # By their number in the file or the cell.
    lines: dict[int, str]
    marked: set[int]


def excerpts(finding: Finding, sources: Mapping[str, str | dict[int, str]]) -> list[Excerpt]:
    """Each definition that the finding points into, or else its function's with no line marked."""
    found: list[Excerpt] = []
    for place in finding.places or filter(None, [finding.definition]):
        cell, marked = (place.file, place.cell), {place.line} if finding.places else set()
        source = sources.get(place.file, "")
        cells: Mapping[Any, str] = {None: source} if isinstance(source, str) else source
        lines = cells[place.cell].split("\n") if place.cell in cells else []
        if shown := [part for part in found if part[:2] == cell and place.line in part.lines]:
            shown[0].marked.update(marked)
        elif 0 < place.line <= len(lines):
            found.append(Excerpt(*cell, _around(lines, place.line), marked))
    return found


def _around(lines: list[str], line: int) -> dict[int, str]:
    """The top-level statement that holds this line. It goes by indentation: it may not parse."""
    starts = [number for number, text in enumerate(lines, 1) if _STATEMENT.match(text)]
    first = max((start for start in starts if start <= line), default=1)
    last = min((start - 1 for start in starts if start > line), default=len(lines))
    while last > line and lines[last - 1][:1] in ("", "#"):
        last -= 1
    first = max(first, min(line - _MOST_LINES // 2, last - _MOST_LINES + 1))
    numbers = range(first, last + 1)[:_MOST_LINES]
    return {number: lines[number - 1][:_LINE_CHARACTERS] for number in numbers}
