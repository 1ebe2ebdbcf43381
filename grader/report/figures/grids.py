"""Tables of numbers, cropped around their first marked cell."""

from collections.abc import Iterator
from math import isfinite
from typing import NamedTuple

from grader.figures import Cell, Grid, Grids
from grader.report.figures.cropping import shorten, window

MOST_GRIDS = 16
MOST_ROWS = 10
MOST_COLUMNS = 10
SHADES = 3
NOT_FINITE = "?"


class Entry(NamedTuple):
    text: str
    # From -SHADES to SHADES, by the value's size among all that are shown.
    shade: int
    marked: bool


class Table(NamedTuple):
    title: str
    rows: list[list[Entry]]
    # Which part is shown, if not all.
    part: str


class Layout(NamedTuple):
    tables: list[Table]
    remarks: list[str]


def lay_out(figure: Grids, most_columns: int = MOST_COLUMNS) -> Layout:
    grids = figure.grids[:MOST_GRIDS]
    # Tables of one shape show the same part, so that they can be compared.
    focus = {_shape(grid): min(grid.marked) for grid in reversed(grids) if grid.marked}
    parts = [_part(grid, focus.get(_shape(grid), (0, 0)), most_columns) for grid in grids]
    shown = {
        value for grid, part in zip(grids, parts, strict=True) for value in _values_in(grid, *part)
    }
    finite = {value for value in shown if value is not None and isfinite(value)}
    entries = _entries(finite, _digits(grids, finite))
    tables = [_table(grid, *part, entries) for grid, part in zip(grids, parts, strict=True)]
    remarks = []
    if len(shown) > len(finite):
        remarks.append(f"{NOT_FINITE} stands for NaN or infinity.")
    if len(grids) < len(figure.grids):
        remarks.append(f"Showing {len(grids)} of {len(figure.grids)} tables.")
    return Layout(tables, remarks)


def _shape(grid: Grid) -> tuple[int, int]:
    return len(grid.values), max(map(len, grid.values), default=0)


def _part(grid: Grid, focus: Cell, most_columns: int) -> tuple[range, range]:
    height, width = _shape(grid)
    return window(range(height), focus[0], MOST_ROWS), window(range(width), focus[1], most_columns)


def _values_in(grid: Grid, rows: range, columns: range) -> Iterator[float | None]:
    for row in rows:
        yield from grid.values[row][columns.start : columns.stop]


def _digits(grids: list[Grid], shown: set[float]) -> int:
    """Enough digits that no marked cell looks like a different value in the same place."""
    values_by_cell = [
        shown.intersection(
            grid.values[row][column]
            for grid in grids
            if 0 <= row < len(grid.values) and 0 <= column < len(grid.values[row])
        )
        for row, column in {cell for grid in grids for cell in grid.marked[:MOST_COLUMNS]}
    ]
    for digits in range(3, 17):
        if all(
            len({_text(value, digits) for value in values}) == len(values)
            for values in values_by_cell
        ):
            return digits
    return 17


def _text(value: float, digits: int) -> str:
    if 10**digits <= abs(value) < 1e7:
        return f"{value:.0f}"
    return f"{value + 0.0:.{digits}g}"


def _entries(values: set[float], digits: int) -> dict[float | None, Entry]:
    largest = max(map(abs, values), default=0) or 1
    return {
        value: Entry(_text(value, digits), round(value / largest * SHADES), False)
        for value in values
    }


def _table(grid: Grid, rows: range, columns: range, entries: dict[float | None, Entry]) -> Table:
    unknown = Entry(NOT_FINITE, 0, False)
    cells = [
        [entries.get(value, unknown) for value in grid.values[row][columns.start : columns.stop]]
        for row in rows
    ]
    for row, column in grid.marked:
        down, across = row - rows.start, column - columns.start
        if row in rows and 0 <= across < len(cells[down]):
            cells[down][across] = cells[down][across]._replace(marked=True)
    height, width = _shape(grid)
    cropped = [
        f"{name} {part.start}-{part.stop - 1} of {whole}"
        for name, part, whole in (("rows", rows, height), ("columns", columns, width))
        if len(part) < whole
    ]
    return Table(shorten(grid.title, 48), cells if width else [], ", ".join(cropped))
