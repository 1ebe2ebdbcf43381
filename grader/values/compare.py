"""Compare values: first kind, then shape, then content, and never by broadcasting."""

import datetime
from collections import Counter, OrderedDict
from collections.abc import ItemsView, Iterable, Set
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePath
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from grader.values import standins
from grader.values.copied_types import is_masked, plain
from grader.values.dataframes import Table
from grader.values.serialize import Remote
from grader.values.tolerance import DOUBLE, Precision, precision_of
from grader.values.tolerance import Tolerance as Tolerance

Path = tuple[Any, ...]

NUMBERS = (int, float, complex, Fraction, Decimal)
SEQUENCES = (list, tuple, np.ndarray)
EXACTLY = Tolerance(0, 0)
# Values of one kind can agree. Any other type is a kind of its own.
_KINDS: tuple[Any, ...] = (
    NUMBERS,
    SEQUENCES,
    str,
    dict,
    (set, frozenset),
    PurePath,
    datetime.datetime,
    datetime.timedelta,
)
# However large an integer is, a float that stands for it must be this close.
_AROUND_INTEGER = 1e-3
# A table's labels must match all but exactly: 0.1 + 0.2 labels the same row as 0.3.
_FOR_LABELS = Tolerance(1e-14, 0)
# Large arrays are compared in pieces that fit the processor's cache.
_CACHED_CELLS = 16_000


class Field(str):
    """A step of a path: to the attribute of this name."""


class Cell(Struct, frozen=True):
    """A step of a path: to this place in a table. In a series, `column` is None."""

    row: int
    column: int | None
    row_label: Any
    column_label: Any


class Difference(Struct, frozen=True):
    """The first place where two values differ, and what each holds there."""

    what: Literal["kind", "shape", "keys", "order", "columns", "rows", "value", "type"]
    path: Path
    actual: Any
    expected: Any


def difference(actual: Any, expected: Any, within: Tolerance, path: Path = ()) -> Difference | None:
    """Where the two values first differ, or None if they agree."""
    if within.scale is None:
        within = within.scaled_to([expected], [])
    if isinstance(actual, Set) and isinstance(expected, Set):
        if isinstance(actual, ItemsView) and isinstance(expected, ItemsView):
            return difference(dict(actual), dict(expected), within, path)
        return None if _equal(actual, expected) else Difference("value", path, actual, expected)
    got, want = plain(actual), plain(expected)
    if _kind(got) != _kind(want) or _are_of_two_enums(got, want):
        return Difference("kind", path, actual, expected)
    if isinstance(want, SEQUENCES) and not is_masked(want):
        return _of_sequences(got, want, within, path, precision_of(actual, expected))
    if isinstance(want, dict):
        return _of_dicts(got, want, within, path)
    if isinstance(want, Table):
        return _of_tables(got, want, within, path)
    if standins.is_record(type(want)):
        return _of_dicts(_fields(got), _fields(want), within, path)
    if _utc_offset(got) != _utc_offset(want):
        return Difference("value", path, got, want)
    if not isinstance(want, Remote) and _equal(got, want):
        return None
    if isinstance(want, NUMBERS) and _close(
        got, want, within, precision_of(actual, expected), path
    ):
        return None
    return Difference("value", path, got, want)


def as_array(value: Any) -> np.ndarray | None:
    """The value as an array, if it is a number or a regular nest of numbers."""
    if not isinstance(value, np.generic):
        value = plain(value)
    # Checked first: numpy would pad every text to the length of the longest.
    if not _holds_only_numbers(value):
        return None
    try:
        array = np.asarray(value)
    except ValueError:
        return None
    return None if array.dtype == object else array


def wrong_cells(
    actual: np.ndarray,
    expected: np.ndarray,
    within: Tolerance,
    precision: Precision = DOUBLE,
    path: Path = (),
) -> np.ndarray:
    """Where two arrays of numbers, of one shape, differ."""
    unequal: np.ndarray = np.asarray(actual != expected)
    is_whole = expected.dtype.kind in "biu"
    if not unequal.any() or (is_whole and actual.dtype.kind in "biu"):
        return unequal
    precision = max(precision, precision_of(actual, expected))
    with np.errstate(all="ignore"):
        expected = expected.astype(np.result_type(expected, float), copy=False)
        if not is_whole and _are_surely_close(actual.ravel(), expected.ravel(), within):
            return np.zeros_like(unequal)  # a shortcut that saves working out the floor
        gap = np.abs(actual - expected)
        slack = within.slack(actual, expected, precision, path)
    close = gap <= (np.minimum(slack, _AROUND_INTEGER) if is_whole else slack)
    return np.asarray(unequal & ~close & ~(np.isnan(actual) & np.isnan(expected)))


def _are_surely_close(actual: np.ndarray, expected: np.ndarray, within: Tolerance) -> bool:
    for start in range(0, len(expected), _CACHED_CELLS):
        got, want = actual[start : start + _CACHED_CELLS], expected[start : start + _CACHED_CELLS]
        if not (within.is_surely_close(np.abs(got - want), np.abs(want)) | (got == want)).all():
            return False
    return True


def has_float_for_integer(actual: Any, expected: Any) -> bool:
    """For two values that agree: whether a float stands where an integer is expected."""
    got, want = plain(actual), plain(expected)
    if isinstance(want, int):
        return not isinstance(got, int)
    if _is_numeric(got) and _is_numeric(want):
        return bool(want.size) and want.dtype.kind in "biu" and got.dtype.kind not in "biu"
    if isinstance(want, Table):
        return any(map(has_float_for_integer, got.cells, want.cells))
    return any(has_float_for_integer(*pair) for _, *pair in _paired_parts(actual, expected))


def wrong_type(actual: Any, expected: Any, path: Path = ()) -> Difference | None:
    """For two values that agree: the first container that is not of the expected type."""
    if not isinstance(plain(expected), (*SEQUENCES, dict, Set, standins.Record)):
        return None
    # As with `isinstance`, a Counter is a dict and a named tuple is a tuple.
    is_named = isinstance(expected, standins.NamedTuple)
    if not isinstance(actual, type(expected)) or (
        is_named and standins.class_name_of(actual) != standins.class_name_of(expected)
    ):
        return Difference("type", path, actual, expected)
    if _is_numeric(plain(expected)):
        return None
    pairs = _paired_parts(actual, expected)
    return _first(wrong_type(got, want, (*path, step)) for step, got, want in pairs)


def _paired_parts(actual: Any, expected: Any) -> Iterable[tuple[Any, Any, Any]]:
    """Of two values that agree: the step to each part, and what each holds there."""
    if isinstance(actual, Set) and isinstance(expected, Set):
        return ()
    got, want = plain(actual), plain(expected)
    if standins.is_record(type(want)):
        got, want = _fields(got), _fields(want)
    if isinstance(want, dict):
        return ((key, got[key], part) for key, part in want.items() if key in got)
    if isinstance(want, SEQUENCES) and not is_masked(want):
        return zip(range(len(want)), got, want, strict=False)
    return ()


def _first(found: Iterable[Difference | None]) -> Difference | None:
    return next(filter(None, found), None)


def _equal(actual: Any, expected: Any) -> bool:
    try:
        return actual is expected or bool(actual == expected)
    except (ValueError, TypeError, ArithmeticError, RuntimeError):  # as for slices of arrays
        return False


def _utc_offset(value: Any) -> datetime.timedelta | None:
    """For Python's `==`, one instant in two time zones is equal. As an answer, it is not."""
    has_zone = isinstance(value, datetime.datetime | datetime.time) and value.tzinfo
    return value.utcoffset() if has_zone else None


def _kind(value: Any) -> Any:
    if isinstance(value, Table):
        return type(value.source)
    if isinstance(value, np.ndarray) and not value.ndim:
        return "masked"
    if found := next((kind for kind in _KINDS if isinstance(value, kind)), None):
        return found
    if standins.is_record(type(value)) or isinstance(value, standins.Member):
        return standins.class_name_of(value)
    return type(value)


def _are_of_two_enums(actual: Any, expected: Any) -> bool:
    both = isinstance(actual, standins.Member) and isinstance(expected, standins.Member)
    return both and actual.class_name != expected.class_name


def _fields(record: Any) -> dict[Any, Any]:
    return {Field(name): value for name, value in standins.record_parts(record)[1].items()}


def _is_numeric(value: Any) -> bool:
    is_array = type(value) is np.ndarray or isinstance(value, np.generic)
    return is_array and value.dtype.kind in "biufc"


def _holds_only_numbers(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_holds_only_numbers, value))
    return type(value) in (int, float, bool, complex) or _is_numeric(value)


def _of_dicts(actual: Any, expected: Any, within: Tolerance, path: Path) -> Difference | None:
    if isinstance(actual, Counter) and isinstance(expected, Counter):
        # As in Python, a count of 0 is as good as none.
        actual, expected = (
            {key: count for key, count in counts.items() if type(count) is not int or count}
            for counts in (actual, expected)
        )
    if actual.keys() != expected.keys():
        return Difference("keys", path, actual, expected)
    is_ordered = isinstance(actual, OrderedDict) and isinstance(expected, OrderedDict)
    if is_ordered and list(actual) != list(expected):
        return Difference("order", path, list(actual), list(expected))
    return _first(
        difference(actual[key], part, within, (*path, key)) for key, part in expected.items()
    )


def _of_sequences(
    actual: Any, expected: Any, within: Tolerance, path: Path, precision: Precision
) -> Difference | None:
    # A tuple, or a list of arrays, is a record: each part has a scale of its own.
    is_record = isinstance(expected, tuple) or (
        isinstance(expected, list)
        and any(isinstance(part, np.ndarray | tuple) for part in expected)
    )
    want = None if is_record else as_array(expected)
    got = None if want is None else as_array(actual)
    if want is None or got is None or not (got.size or isinstance(actual, np.ndarray)):
        return _item_by_item(actual, expected, within, path)
    if got.shape != want.shape:
        return Difference("shape", path, got, want)
    wrong = wrong_cells(got, want, within, precision, path)
    if wrong.any():
        index = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
        return Difference("value", (*path, *index), got[index].item(), want[index].item())
    # In an array, the integers of a mixed list have become floats.
    if want.dtype.kind in "fc" and not _is_numeric(expected):
        return _of_integers(actual, expected, path)
    return None


def _of_integers(actual: Any, expected: Any, path: Path) -> Difference | None:
    """Hold the integers in a nest of lists to their stricter rule."""
    for index, (got, want) in enumerate(zip(actual, expected, strict=True)):
        if isinstance(want, list | tuple):
            if found := _of_integers(got, want, (*path, index)):
                return found
        elif isinstance(want, int | np.integer) and got != want:
            is_float = isinstance(got, float | np.floating)
            if not is_float or abs(got - want) > _AROUND_INTEGER:
                return Difference("value", (*path, index), got, want)
    return None


def _item_by_item(actual: Any, expected: Any, within: Tolerance, path: Path) -> Difference | None:
    if isinstance(actual, np.ndarray) and isinstance(expected, np.ndarray):
        if actual.shape != expected.shape:
            return Difference("shape", path, actual, expected)
    elif len(actual) != len(expected):
        return Difference("shape", path, actual, expected)
    steps = getattr(expected, "_fields", None)
    steps = map(Field, steps) if steps else range(len(expected))
    return _first(
        difference(got, want, within, (*path, step))
        for step, got, want in zip(steps, actual, expected, strict=True)
        if type(got) is not type(want) or type(want) not in (str, int, float) or got != want
    )


def _of_tables(actual: Table, expected: Table, within: Tolerance, path: Path) -> Difference | None:
    """Labels count, and so does their order. As for `equals`, the names of the axes do not."""
    columns, rows = expected.columns, expected.rows
    if difference(actual.columns, columns, _FOR_LABELS):
        return Difference("columns", path, actual.columns, columns)
    if len(actual.source) != len(rows):
        return Difference("shape", path, actual.source, expected.source)
    if difference(actual.rows, rows, _FOR_LABELS):
        return Difference("rows", path, actual.rows, rows)
    for index, (got, want) in enumerate(zip(actual.cells, expected.cells, strict=True)):
        if found := difference(got, want, within, (*path, index)):
            row, *inner = found.path[len(path) + 1 :]
            column, label = (index, columns[index]) if columns else (None, None)
            cell = Cell(row, column, rows[row], label)
            return replace(found, path=(*path, cell, *inner))
    return None


def _close(actual: Any, expected: Any, within: Tolerance, precision: Precision, path: Path) -> bool:
    if isinstance(actual, int) and isinstance(expected, int):
        return False
    is_usual = type(actual) is float and type(expected) is float
    if is_usual and within.is_surely_close(abs(actual - expected), abs(expected)):
        return True  # a shortcut that saves making arrays
    try:
        got, want = (
            np.array(number if isinstance(number, complex) else float(number))
            for number in (actual, expected)
        )
    except OverflowError:
        return False
    if isinstance(expected, int) and not abs(got - want) <= _AROUND_INTEGER:
        return False
    return not wrong_cells(got, want, within, precision, path).any()
