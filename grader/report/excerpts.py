"""The part of a student's code that a finding is about."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from grader.results import Finding

_MOST_LINES = 60
_LINE_CHARACTERS = 200
_CELL_HEADING = re.compile(r"(?:^|\n\n)# cell (\d{1,9})\n")
_DEFINITION = re.compile(r"(?:async +)?(?:def|class) +(\w+)")
_STATEMENT = re.compile(r"[\w@%!]")


class Excerpt(NamedTuple):
    file: str
    cell: int | None
    # By their number in the file or the cell.
    lines: dict[int, str]
    marked: set[int]


def excerpts(finding: Finding, file: str | None, sources: Mapping[str, str]) -> list[Excerpt]:
    """Each definition that the finding points into, or else its function's, from `file`."""
    found: list[Excerpt] = []
    for place in finding.places:
        cell = (place.file, place.cell)
        cells = dict(_cells(sources.get(place.file, ""), place.cell is not None))
        lines = cells.get(place.cell, [])
        shown = [part for part in found if part[:2] == cell and place.line in part.lines]
        if shown:
            shown[0].marked.add(place.line)
        elif 0 < place.line <= len(lines):
            found.append(Excerpt(*cell, _around(lines, place.line), {place.line}))
    if found or file is None or file not in sources:
        return found
    definitions = [
        Excerpt(file, cell_number, _around(lines, number), set())
        for cell_number, lines in _cells(sources[file], file.lower().endswith(".ipynb"))
        for number, line in enumerate(lines, 1)
        if (match := _DEFINITION.match(line)) and match[1] == finding.function.partition(".")[0]
    ]
    return definitions[-1:]


def _cells(listing: str, is_notebook: bool) -> Iterator[tuple[int | None, list[str]]]:
    if not is_notebook:
        yield None, listing.split("\n")
        return
    _, *parts = _CELL_HEADING.split(listing)
    for number, text in zip(parts[::2], parts[1::2], strict=True):
        yield int(number), text.split("\n")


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
