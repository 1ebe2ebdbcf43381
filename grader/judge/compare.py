"""Compare plain data: first kind, then shape, then values, and never by broadcasting."""

import cmath
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from grader.sandbox import standins
from grader.sandbox.wire import Remote

Path = tuple[Any, ...]

NUMBERS = (int, float, complex, Fraction, Decimal)
SEQUENCES = (list, tuple, np.ndarray)
_SETS = (set, frozenset)
# However large an integer is, a float that stands for it must be this close.
_AROUND_INTEGER = 1e-3


@dataclass(frozen=True)
class Tolerance:
    """None is automatic."""

    rtol: float | None = None
    atol: float | None = None

    def scaled_to(self, expected_values: list[Any], arguments: list[Any]) -> "Tolerance":
        """For a test with these cases."""
        return self

    def slack(self, size: float) -> float:
        return (1e-8 if self.atol is None else self.atol) + size * (
            1e-5 if self.rtol is None else self.rtol
        )


@dataclass(frozen=True)
class Difference:
    """The first place where two values differ, and what each holds there."""

    what: Literal["kind", "shape", "keys", "value"]
    path: Path
    actual: Any
    expected: Any


def difference(actual: Any, expected: Any, within: Tolerance, path: Path = ()) -> Difference | None:
    actual, expected = _scalar(actual), _scalar(expected)
    if _kind(actual) is not _kind(expected):
        return Difference("kind", path, actual, expected)
    if isinstance(expected, Remote):
        return Difference("value", path, actual, expected)
    if standins.is_record(type(expected)):
        ours, theirs = standins.record_parts(actual), standins.record_parts(expected)
        if ours[0] != theirs[0]:
            return Difference("kind", path, actual, expected)
        return difference(ours[1], theirs[1], within, path)
    if isinstance(expected, SEQUENCES):
        return _of_sequences(actual, expected, within, path)
    if isinstance(expected, dict):
        if actual.keys() != expected.keys():
            return Difference("keys", path, actual, expected)
        found = (difference(actual[key], it, within, (*path, key)) for key, it in expected.items())
        return next(filter(None, found), None)
    if actual == expected or (isinstance(expected, NUMBERS) and _close(actual, expected, within)):
        return None
    return Difference("value", path, actual, expected)


def as_array(value: Any) -> np.ndarray | None:
    """The value as an array, if it is a number or a regular nest of numbers."""
    if isinstance(value, np.ndarray):
        return value
    # Checked first: numpy would pad every text to the length of the longest.
    if not _holds_only_numbers(value):
        return None
    try:
        array = np.array(value)
    except ValueError:
        return None
    return None if array.dtype == object else array


def wrong_cells(actual: np.ndarray, expected: np.ndarray, within: Tolerance) -> np.ndarray:
    """Where two arrays of one shape differ."""
    unequal: np.ndarray = np.asarray(actual != expected)
    is_whole = expected.dtype.kind in "biu"
    if not unequal.any() or (is_whole and actual.dtype.kind in "biu"):
        return unequal
    expected = expected + 0.0
    slack = within.slack(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    with np.errstate(all="ignore"):
        close = np.abs(actual - expected) <= (min(slack, _AROUND_INTEGER) if is_whole else slack)
    return np.asarray(unequal & ~close & ~(np.isnan(actual) & np.isnan(expected)))


def has_float_for_integer(actual: Any, expected: Any) -> bool:
    """For two values that agree."""
    if isinstance(expected, dict):
        return any(has_float_for_integer(actual[key], it) for key, it in expected.items())
    if isinstance(expected := _scalar(expected), SEQUENCES):
        return any(map(has_float_for_integer, actual, expected))
    return isinstance(expected, int) and not isinstance(_scalar(actual), int)


def wrong_type(actual: Any, expected: Any, path: Path = ()) -> Difference | None:
    """For two values that agree: the first container that is not of the expected type."""
    if not isinstance(expected, (*SEQUENCES, *_SETS, dict)):
        return None
    if type(actual) is not type(expected):
        return Difference("kind", path, actual, expected)
    if not isinstance(expected, list | tuple | dict):
        return None
    keys = expected if isinstance(expected, dict) else range(len(expected))
    found = (wrong_type(actual[key], expected[key], (*path, key)) for key in keys)
    return next(filter(None, found), None)


def _scalar(value: Any) -> Any:
    if isinstance(value, standins.Items):
        return value.items
    return value.item() if isinstance(value, np.ndarray | np.generic) and not value.ndim else value


def _kind(value: Any) -> Any:
    kinds: tuple[tuple[type, ...], ...] = (NUMBERS, SEQUENCES, _SETS)
    return next((kind for kind in kinds if isinstance(value, kind)), type(value))


def _holds_only_numbers(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_holds_only_numbers, value))
    return isinstance(value, int | float | complex | np.ndarray)


def _of_sequences(actual: Any, expected: Any, within: Tolerance, path: Path) -> Difference | None:
    # A tuple, or a list of arrays, is a record: each part has a scale of its own.
    is_record = isinstance(expected, tuple) or (
        isinstance(expected, list) and any(isinstance(it, np.ndarray | tuple) for it in expected)
    )
    want = None if is_record else as_array(expected)
    got = None if want is None else as_array(actual)
    if want is None or got is None or not (got.size or isinstance(actual, np.ndarray)):
        if len(actual) != len(expected):
            return Difference("shape", path, actual, expected)
        pairs = enumerate(zip(actual, expected, strict=True))
        return next(
            filter(None, (difference(a, e, within, (*path, i)) for i, (a, e) in pairs)), None
        )
    if got.shape != want.shape:
        return Difference("shape", path, got, want)
    wrong = wrong_cells(got, want, within)
    if not wrong.any():
        return None
    index = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
    return Difference("value", (*path, *index), got[index].item(), want[index].item())


def _close(actual: Any, expected: Any, within: Tolerance) -> bool:
    if isinstance(actual, int) and isinstance(expected, int):
        return False
    try:
        got, want = complex(actual), complex(expected)
        if not cmath.isfinite(want):
            return cmath.isnan(want) and cmath.isnan(got)
        slack = within.slack(abs(want))
        return abs(got - want) <= (
            min(slack, _AROUND_INTEGER) if isinstance(expected, int) else slack
        )
    except OverflowError:
        return False
