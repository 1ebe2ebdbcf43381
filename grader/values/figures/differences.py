"""The figure for a difference that lies in a table or in a text of several lines."""

from itertools import takewhile
from typing import Any

from grader.figures import Figure, Table, Tables
from grader.values import dataframes, standins
from grader.values.compare import EXACTLY, Cell, Difference, Field, Path, Tolerance, difference
from grader.values.copied_types import plain
from grader.values.figures.texts import diff_of
from grader.values.show import brief, label_text

_MOST_ROWS, _MOST_COLUMNS = 7, 5
_CELL_CHARACTERS = 24


def difference_figure(
    actual: Any, expected: Any, found: Difference, *, reveal: bool
) -> Figure | None:
    """Without `reveal`, it has only the actual value, with the place of the difference marked."""
    path = tuple(takewhile(lambda step: not isinstance(step, Cell), found.path))
    got, want = _part_at(actual, path), _part_at(expected, path)
    if isinstance(got, str) and isinstance(want, str) and "\n" in got + want:
        return diff_of(got.split("\n"), want.split("\n"), reveal=reveal)
    if not isinstance(got, dataframes.Table):
        return None
    if not isinstance(want, dataframes.Table) or (found.what == "kind" and path == found.path):
        return Tables([_cropped("Your table", got, None, None)])
    row, column = _place(got, want, found, path)
    sides = [("Your table", got), *[("Expected table", want)] * reveal]
    return Tables([_cropped(title, table, row, column) for title, table in sides])


def _part_at(value: Any, path: Path) -> Any:
    for step in path:
        if isinstance(step, Field) and standins.is_record(type(value)):
            value = standins.record_parts(value)[1][step]
        elif isinstance(step, Field):
            return None
        elif isinstance(whole := plain(value), dict | list | tuple):
            value = whole[step]
        else:
            return None
    return plain(value)


def _place(
    got: dataframes.Table, want: dataframes.Table, found: Difference, path: Path
) -> tuple[int | None, int | None]:
    """The first differing row and column. Without a row, the column's label differs."""
    if found.path != path:
        cell = found.path[len(path)]
        return cell.row, cell.column or 0
    if found.what == "columns":
        return None, _first_unequal(found.actual, found.expected)
    if found.what == "rows":
        return _first_unequal(found.actual, found.expected), None
    shared = min(len(got.source), len(want.source))
    heads = got.source.iloc[:shared], want.source.iloc[:shared]
    inner = difference(*heads, Tolerance(None, None))
    if inner is None:
        return shared, None
    return _place(dataframes.Table(heads[0]), dataframes.Table(heads[1]), inner, ())[0], None


def _first_unequal(ours: list[Any], theirs: list[Any]) -> int:
    pairs = enumerate(zip(ours, theirs, strict=False))
    unequal = (at for at, pair in pairs if pair[0] is not pair[1] and difference(*pair, EXACTLY))
    return next(unequal, min(len(ours), len(theirs)))


def _cropped(title: str, table: dataframes.Table, row: int | None, column: int | None) -> Table:
    source = table.source
    height, width = len(source), source.shape[1] if source.ndim == 2 else 1
    rows, columns = _around(row, height, _MOST_ROWS), _around(column, width, _MOST_COLUMNS)
    window = slice(rows.start, rows.stop), slice(columns.start, columns.stop)
    part = dataframes.Table(source.iloc[window[: source.ndim]])
    head = ["", *map(label_text, [""] if part.columns is None else part.columns)]
    body = [
        [label_text(label), *(_cell_text(cells[at]) for cells in part.cells)]
        for at, label in enumerate(part.rows)
    ]
    down = 0 if row is None else 1 + row - rows.start
    across = 0 if column is None else 1 + column - columns.start
    is_marked = (down or across) and down <= len(rows) and across <= len(columns)
    sizes = [
        f"{len(shown)} of {whole:,} {noun}"
        for shown, whole, noun in ((rows, height, "rows"), (columns, width, "columns"))
        if len(shown) < whole
    ]
    return Table(title, [head, *body], [(down, across)] if is_marked else [], ", ".join(sizes))


def _around(focus: int | None, length: int, most: int) -> range:
    start = 0 if (focus or 0) < most - 1 else max(min((focus or 0) - most // 2, length - most), 0)
    return range(start, min(start + most, length))


def _cell_text(value: Any) -> str:
    text = brief(value)
    return text if len(text) <= _CELL_CHARACTERS else f"{text[: _CELL_CHARACTERS - 2]}.."
