"""How far a number may be from the expected one. docs/values.md explains it to authors.

Each number may be off by a share of its own size, plus a floor for where terms cancel. The floor
is worked out per quantity: the numbers at one place of the result, such as a dict key or a column,
across the test's cases. So a large quantity never hides an error in a small one.
"""

from collections.abc import ItemsView, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from grader.values import copied_types, noise, serialize, standins
from grader.values.dataframes import Table


class Precision(Struct, frozen=True, order=True):
    epsilon: float
    # The share of a number's own size by which it may be off.
    relative: float
    # The floor, as a share of the quantity's typical size.
    floor: float


# 3e-6 admits float32 arithmetic that has left no trace, and most constants typed with six digits.
DOUBLE = Precision(noise.DOUBLE_EPSILON, 3e-6, 1e-9)
SINGLE = Precision(2.0**-23, 1e-5, 1e-5)
_PRECISIONS = {
    "float32": SINGLE,
    "complex64": SINGLE,
    "float16": Precision(2.0**-10, 4e-3, 2e-3),
    "bfloat16": Precision(2.0**-7, 3e-2, 1.6e-2),
}
# If a list or an axis is this short and never changes its length, each position is a quantity.
_SHORT = 8
_SAMPLE = 2000
# The least room that `_Quantity.most_slack` leaves.
_AROUND_WHOLE = 0.01
# The step to all items of a list at once.
_EVERY_ITEM = object()


class Tolerance(Struct, frozen=True):
    """An author's `rtol` and `atol`. One that is None is worked out from the test's cases."""

    rtol: float | None = None
    atol: float | None = None
    scale: "_Scale | None" = None

    def scaled_to(self, expected_values: Sequence[Any], arguments: Sequence[Any]) -> "Tolerance":
        """For a test with these cases. Nothing is worked out until two numbers differ."""
        return replace(self, scale=_Scale(expected_values, arguments))

    def is_surely_close(self, gap: Any, size: Any) -> Any:
        """A quick test for floats or arrays of them. If it fails, `slack` decides."""
        if self.rtol is None:
            return (gap < DOUBLE.relative * size) & (gap < _AROUND_WHOLE)
        return gap < self.rtol * size

    def slack(
        self, actual: np.ndarray, expected: np.ndarray, precision: Precision, path: tuple[Any, ...]
    ) -> np.ndarray:
        """How far each element may be off, for two arrays of one shape at `path` in the result."""
        sizes = np.where(np.isfinite(expected), np.abs(expected), 0).astype(float)
        scale = self.scale or _Scale([expected], [])
        if precision is DOUBLE and (self.rtol is None or self.atol is None):
            was_single = noise.was_rounded_to_float32(actual, expected)
            precision = SINGLE if was_single else scale.precision
        if self.rtol is None:
            slack = np.array(precision.relative * sizes)
        else:
            slack = np.full(sizes.shape, self.rtol * sizes.max(initial=0))
        has_floor = self.atol is None or (self.rtol is None and precision is not DOUBLE)
        is_capped = self.rtol is None and precision is DOUBLE and not noise.fit_float32(actual)
        for index, quantity in scale.at(path).slices(sizes.shape):
            floor = quantity.floor(sizes[index], precision) if has_floor else 0.0
            slack[index] += np.maximum(floor, self.atol or 0)
            if is_capped:
                slack[index] = np.minimum(slack[index], max(quantity.most_slack, self.atol or 0))
        return slack


def precision_of(actual: Any, expected: Any) -> Precision:
    """By their dtypes. A result in half precision earns no more room unless that is expected."""
    ours, theirs = (_precision(getattr(value, "dtype", None)) for value in (actual, expected))
    return max(min(ours, SINGLE), theirs)


def _precision(dtype: Any) -> Precision:
    """For a dtype of numpy or torch."""
    name = dtype.type.__name__ if isinstance(dtype, np.dtype) else str(dtype).removeprefix("torch.")
    return _PRECISIONS.get(name, DOUBLE)


class _Scale:
    """The sizes of the expected values and the arguments in the cases of one test."""

    def __init__(self, expected_values: Sequence[Any], arguments: Sequence[Any]) -> None:
        self.whole_result = _Quantity(expected_values, self)
        self._arguments = arguments

    def at(self, path: tuple[Any, ...]) -> "_Quantity":
        quantity = self.whole_result
        for step in path:
            quantity = quantity.part(step)
        return quantity

    @cached_property
    def precision(self) -> Precision:
        """The precision in which the reference computes, even if it converts its results."""
        return SINGLE if noise.are_from_float32(self.whole_result.numbers) else DOUBLE

    @cached_property
    def computation(self) -> noise.Computation:
        return noise.Computation(
            self.largest_argument,
            self.whole_result.largest,
            self.precision.epsilon,
            takes_a_function=bool(serialize.handles_in(self._arguments[:1])),
        )

    @cached_property
    def largest_argument(self) -> float:
        return max(self._largest_argument_by_case, default=0.0)

    @cached_property
    def _largest_argument_by_case(self) -> list[float]:
        return [_largest(_numbers_in(case)) for case in self._arguments]

    @cached_property
    def sizes_in_tiny_cases(self) -> np.ndarray:
        """Expected sizes that are tiny because their case's arguments are, and so are no noise."""
        cases = zip(self.whole_result.by_case, self._largest_argument_by_case, strict=False)
        return _joined([
            np.abs(numbers[np.abs(numbers) > argument / 1000])
            for numbers, argument in cases
            if 0 < argument < 1e-4 * self.largest_argument
        ])  # fmt: skip


class _Quantity:
    """What the cases of a test expect at one place of the result."""

    def __init__(self, values: Sequence[Any], scale: _Scale) -> None:
        self._values = values
        self._scale = scale
        self._parts: dict[Any, _Quantity] = {}

    def part(self, step: Any) -> "_Quantity":
        """The quantity at an index, key or field. Items of a list of varying length share one."""
        if not self._is_own_quantity(step):
            step = _EVERY_ITEM
        if step not in self._parts:
            if step is _EVERY_ITEM:
                found = [_items(container) for container in self._containers]
                values = [item for items in found for item in _spaced(items, _SAMPLE // len(found))]
            else:
                values = [container[step] for container in self._containers if step in container]
            self._parts[step] = _Quantity(values, self._scale)
        return self._parts[step]

    def _is_own_quantity(self, step: Any) -> bool:
        found = sum(isinstance(parts, dict) and step in parts for parts in self._containers)
        return 2 * found > len(self._containers)

    @cached_property
    def _containers(self) -> list[Any]:
        """The parts of each value: in a dict if each has its own meaning, else in a sequence."""
        found = [parts for parts in map(_parts_of, self._values) if parts is not None]
        lengths = {len(parts) for parts in found if not isinstance(parts, dict) and len(parts)}
        if len(lengths) > 1 or max(lengths, default=0) > _SHORT:
            return list(map(_items, found))
        return [parts if isinstance(parts, dict) else dict(enumerate(parts)) for parts in found]

    def slices(self, shape: tuple[int, ...]) -> list[tuple[Any, "_Quantity"]]:
        """The quantities in an array of this shape, each with the index of its elements."""
        if not shape or self._axis is None or self._axis[0] >= len(shape):
            return [(..., self)]
        axis, quantities = self._axis
        if shape[axis] != len(quantities):
            return [(..., self)]
        return [((*[slice(None)] * axis, at, ...), part) for at, part in enumerate(quantities)]

    @cached_property
    def _axis(self) -> tuple[int, list["_Quantity"]] | None:
        """The last axis that is short and the same in every case, and its quantities."""
        arrays = [array for array in map(_as_array, self._values) if array.ndim and array.size]
        if len({array.ndim for array in arrays}) != 1:
            return None
        for axis in reversed(range(arrays[0].ndim)):
            length, *other_lengths = {array.shape[axis] for array in arrays}
            if 1 < length <= _SHORT and not other_lengths:
                return axis, [
                    _Quantity([array.take(position, axis) for array in arrays], self._scale)
                    for position in range(length)
                ]
        return None

    @cached_property
    def by_case(self) -> list[np.ndarray]:
        return [_numbers_in(value) for value in self._values]

    @cached_property
    def numbers(self) -> np.ndarray:
        return _joined(self.by_case)

    @cached_property
    def largest(self) -> float:
        return _largest(self.numbers)

    def floor(self, sizes: np.ndarray, precision: Precision) -> np.ndarray | float:
        """For the expected sizes of this quantity in one case."""
        scale, whole_result = self._scale, self._scale.whole_result
        if self._is_noise:
            if whole_result._is_noise:
                floor = precision.floor * (scale.largest_argument or 1.0)
            else:
                floor = whole_result._floor_at(whole_result._typical, precision, cancels=True)
            return max(floor, 100 * self.largest)
        typical = self._typical
        if sizes.size > _SHORT:
            typical = max(typical, self._typical_of(_sample(sizes)))
        floor = self._floor_at(typical, precision, cancels=self._reaches_zero)
        if self._spans_many_powers:
            floor = min(floor, precision.floor)
        if not scale.sizes_in_tiny_cases.size:
            return floor
        is_tiny = np.isin(sizes, scale.sizes_in_tiny_cases)
        return np.where(is_tiny, np.minimum(floor, sizes / 100), floor)

    def _floor_at(self, typical: float, precision: Precision, *, cancels: bool) -> float:
        floor = precision.floor * min(typical, self._ceiling)
        # The arguments' own rounding error counts if they could be terms, as they are in centring.
        argument = self._scale.largest_argument
        rounding = 4 * precision.epsilon * argument
        could_be_terms = argument < (1e12 if cancels else 1e4) * self.largest
        return max(floor, min(rounding, 1e-3 * self.largest)) if could_be_terms else floor

    @cached_property
    def most_slack(self) -> float:
        """A cap for numbers such as Unix times, whose size says nothing of their accuracy."""
        distinct = np.unique(np.abs(self.numbers))
        if len(distinct) < 3 or self.largest > 2**41:
            return np.inf
        # Every large float32 is a whole number.
        if not (distinct % 1).any() and not (self.largest > 2**20 and noise.fit_float32(distinct)):
            return _AROUND_WHOLE
        spread = float(distinct[-1] - distinct[0])
        has_offset = self.largest > 1e6 and 1 < spread < self.largest / 20
        return max(DOUBLE.relative * spread, _AROUND_WHOLE) if has_offset else np.inf

    @cached_property
    def _ceiling(self) -> float:
        """A result far above all arguments, such as a factorial, says nothing of the others."""
        return 1e3 * max(self._scale.largest_argument, 1)

    @cached_property
    def _typical(self) -> float:
        return self._typical_of(np.array([self._typical_of(case) for case in self.by_case]))

    def _typical_of(self, numbers: np.ndarray) -> float:
        """The lower quartile of the sizes, without those that may be a rounded 0."""
        share = 1e-12 if self._scale.precision is DOUBLE else 1e-6
        sizes = np.sort(np.abs(numbers))
        sizes = sizes[sizes > share * min(self.largest, self._ceiling)]
        return float(sizes[len(sizes) // 4]) if len(sizes) else 0.0

    @cached_property
    def _reaches_zero(self) -> bool:
        return noise.reaches_zero(self.numbers)

    @cached_property
    def _spans_many_powers(self) -> bool:
        """As in an exponential decay, whose small values are not rounding errors of the large."""
        if self._reaches_zero:
            return False
        return len(np.unique(np.log10(np.abs(self.numbers)).round())) > 10

    @cached_property
    def _is_noise(self) -> bool:
        return noise.is_noise(self.numbers, self._scale.computation)


def _parts_of(value: Any) -> Any:
    """A dict or a sequence, indexed by the steps of a path. None for a single value."""
    value = dict(value) if isinstance(value, ItemsView) else copied_types.plain(value)
    if standins.is_record(type(value)):
        return standins.record_parts(value)[1]
    if isinstance(value, Table):
        return dict(enumerate(value.cells))
    if isinstance(value, tuple) and (fields := getattr(value, "_fields", None)):
        return dict(zip(fields, value, strict=True))
    is_array = isinstance(value, np.ndarray) and value.ndim
    return value if is_array or isinstance(value, dict | list | tuple) else None


def _items(parts: Any) -> Any:
    return list(parts.values()) if isinstance(parts, dict) else parts


def _spaced(items: Any, most: int) -> Any:
    return items[:: 1 + len(items) // max(most, 1)]


def _numbers_in(value: Any) -> np.ndarray:
    """The finite numbers anywhere in a value, or a sample of them."""
    if (parts := _parts_of(value)) is None:
        value = copied_types.plain(value)
        if isinstance(value, float | complex) or (type(value) is int and value.bit_length() < 1000):
            return _finite(np.array([value + 0.0]))
        return np.empty(0)
    if isinstance(parts, np.ndarray) and parts.dtype.kind != "O":
        return _finite(_sample(parts)) if parts.dtype.kind in "iufc" else np.empty(0)
    return _joined([_numbers_in(item) for item in _spaced(_items(parts), _SAMPLE)])


def _as_array(value: Any) -> np.ndarray:
    """An empty one, unless the value is a regular nest of numbers."""
    value = copied_types.plain(value)
    if isinstance(value, np.ndarray):
        return value
    try:
        return np.asarray(value, complex) if isinstance(value, list) else np.empty(0)
    except (TypeError, ValueError, OverflowError, RuntimeError):
        return np.empty(0)


def _sample(numbers: np.ndarray) -> np.ndarray:
    if numbers.size <= _SAMPLE:
        return numbers.ravel()
    # At random, since a fixed stride could meet only the zeros of a pattern.
    places = np.random.default_rng(0).integers(numbers.size, size=_SAMPLE)
    return np.append(numbers.flat[places], numbers.flat[np.abs(numbers).argmax()])


def _finite(numbers: np.ndarray) -> np.ndarray:
    if numbers.dtype.kind == "c":
        numbers = np.where(numbers.imag, np.abs(numbers), numbers.real)
    numbers = numbers.astype(float)
    return np.extract(np.isfinite(numbers), numbers)


def _largest(numbers: np.ndarray) -> float:
    return float(np.abs(numbers).max(initial=0))


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.empty(0), *parts])
