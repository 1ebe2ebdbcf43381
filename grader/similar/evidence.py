"""Two programs side by side, with the lines that they share."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from grader.similar.features import Features
from grader.submission.cells import Cell

# Below this weight, so much of the class has a statement that it is not worth marking.
_COMMON = 0.02


@dataclass(frozen=True)
class Listing:
    """A file, or a notebook's cell."""

    file: str
    cell: int | None
    lines: list[str]
    # For each shared line, the number of its passage, which is the same on both sides.
    shared: dict[int, int]


@dataclass(frozen=True)
class Evidence:
    a: list[Listing]
    b: list[Listing]


def side_by_side(
    cells: tuple[Sequence[Cell], Sequence[Cell]],
    features: tuple[Features, Features],
    weights: Mapping[int, float],
) -> Evidence:
    """The largest equal parts are matched first, and each line only once."""
    ours, theirs = (side.parts for side in features)
    unmatched = defaultdict(list)
    for feature, lines in reversed(theirs):
        unmatched[feature].append(lines)
    matches: list[tuple[set[int], set[int]]] = []
    taken: tuple[set[int], set[int]] = set(), set()
    for feature, lines in sorted(ours, key=lambda part: -len(part[1])):
        if weights.get(feature, 0) < _COMMON or lines <= taken[0]:
            continue
        others = unmatched[feature]
        while others and others[-1] <= taken[1]:
            others.pop()
        if others:
            matches.append((lines - taken[0], others.pop() - taken[1]))
            for side, matched in zip(taken, matches[-1], strict=True):
                side.update(matched)
    a, b = _passages(matches)
    return Evidence(_listings(cells[0], a), _listings(cells[1], b))


def _passages(matches: list[tuple[set[int], set[int]]]) -> tuple[dict[int, int], dict[int, int]]:
    """Each side's passage by line. Matches that adjoin on both sides are one passage."""
    a: dict[int, int] = {}
    b: dict[int, int] = {}
    number = 0
    for ours, theirs in sorted(matches, key=lambda match: min(match[0])):
        if not a.get(min(ours) - 1) == b.get(min(theirs) - 1) == number:
            number += 1
        a |= dict.fromkeys(ours, number)
        b |= dict.fromkeys(theirs, number)
    return a, b


def _listings(cells: Sequence[Cell], passages: dict[int, int]) -> list[Listing]:
    listings, offset = [], 0
    for cell in cells:
        numbers = range(1, len(cell.lines) + 1)
        shared = {line: passages[offset + line] for line in numbers if offset + line in passages}
        listings.append(Listing(cell.file, cell.number, cell.lines, shared))
        offset += len(cell.lines)
    return listings
