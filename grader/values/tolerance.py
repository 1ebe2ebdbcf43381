"""How far a number may be from the expected one. docs/values.md explains it to authors.

Each element may be off by a fraction of its own size. Where terms cancel, rounding leaves an error
that goes with the size of the terms instead, so there is also a floor. The terms are unknown;
the test's expected values and its arguments stand for them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from grader.values import copied_types, standins
from grader.values.dataframes import Table


@dataclass(frozen=True, order=True)
class Precision:
    epsilon: float
    # Of the element itself.
    relative: float
    # Of the size that is typical of the expected values.
    floor: float


# 3e-6 admits float32 arithmetic that has left no trace, and most constants typed with six digits.
DOUBLE = Precision(2.0**-52, 3e-6, 1e-9)
SINGLE = Precision(2.0**-23, 1e-5, 1e-5)
_PRECISIONS = {
    "float32": SINGLE,
    "complex64": SINGLE,
    "float16": Precision(2.0**-10, 4e-3, 2e-3),
    "bfloat16": Precision(2.0**-7, 3e-2, 1.6e-2),
}
# A list or array this short may be a record of unlike quantities.
_SHORT = 8
_SAMPLE = 2000


@dataclass(frozen=True)
class Tolerance:
    """What is None is automatic."""

    rtol: float | None = None
    atol: float | None = None
    scale: "Scale | None" = None

    def scaled_to(self, expected_values: Sequence[Any], arguments: Sequence[Any]) -> "Tolerance":
        """For a test with these cases. Nothing is worked out until two numbers differ."""
        return replace(self, scale=Scale(expected_values, arguments))

    @property
    def least_share(self) -> float:
        """Of its own size, by which any float may be off."""
        return DOUBLE.relative if self.rtol is None else self.rtol

    def slack(self, actual: np.ndarray, expected: np.ndarray, precision: Precision) -> np.ndarray:
        """For each element of two arrays of one shape."""
        sizes = np.where(np.isfinite(expected), np.abs(expected), 0).astype(float)
        scale = self.scale or Scale([expected], [])
        if precision is DOUBLE and (self.rtol is None or self.atol is None):
            precision = SINGLE if _was_single(actual, expected) else scale.precision
        if self.rtol is None:
            slack = precision.relative * sizes
        else:
            slack = np.full(sizes.shape, self.rtol * sizes.max(initial=0))
        if self.atol is None or (self.rtol is None and precision is not DOUBLE):
            return np.asarray(slack + np.maximum(scale.floor(sizes, precision), self.atol or 0))
        return np.asarray(slack + self.atol)


def precision_of(actual: Any, expected: Any) -> Precision:
    """By their dtypes. A result in half precision earns no more room unless that is expected."""
    ours, theirs = (_precision(getattr(value, "dtype", None)) for value in (actual, expected))
    return max(min(ours, SINGLE), theirs)


def _precision(dtype: Any) -> Precision:
    """Of numpy's dtype, or else of torch's."""
    name = dtype.type.__name__ if isinstance(dtype, np.dtype) else str(dtype).removeprefix("torch.")
    return _PRECISIONS.get(name, DOUBLE)


class Scale:
    """The sizes of the numbers in the cases of one test."""

    def __init__(self, expected_values: Sequence[Any], arguments: Sequence[Any]) -> None:
        self._expected_values = expected_values
        self._arguments = arguments

    def floor(self, sizes: np.ndarray, precision: Precision) -> np.ndarray | float:
        """For the elements of one expected array."""
        if self._is_all_noise:
            typical = largest = self._largest_argument or 1.0
        else:
            typical, largest = self._typical, self._largest
            if sizes.size > _SHORT:
                typical = max(typical, self._typical_of(_sample(sizes)))
        floor = max(
            precision.floor * min(typical, self._ceiling),
            # Large arguments need not be terms of the result, so they only count so far.
            min(4 * precision.epsilon * self._largest_argument, 1e-3 * largest),
        )
        if not self._small_but_meant.size:
            return floor
        is_meant = np.isin(sizes, self._small_but_meant)
        return np.where(is_meant, np.minimum(floor, sizes / 100), floor)

    @cached_property
    def precision(self) -> Precision:
        """That of the reference, even if it converts its results."""
        numbers = self._numbers[self._numbers != np.round(self._numbers)]
        is_single = _fit_single(numbers) and (_significant_bits(numbers) > 20).any()
        return SINGLE if is_single else DOUBLE

    @cached_property
    def _cases(self) -> list[dict[Any, np.ndarray]]:
        return [dict(_quantities(value)) for value in self._expected_values]

    @cached_property
    def _argument_sizes(self) -> list[np.ndarray]:
        return [
            np.abs(_joined([part for _, part in _quantities(case)])) for case in self._arguments
        ]

    @cached_property
    def _numbers(self) -> np.ndarray:
        return _joined([part for case in self._cases for part in case.values()])

    @cached_property
    def _largest(self) -> float:
        return float(np.abs(self._numbers).max(initial=0))

    @cached_property
    def _largest_argument(self) -> float:
        return float(_joined(self._argument_sizes).max(initial=0))

    @cached_property
    def _ceiling(self) -> float:
        """A result far above all arguments, such as a factorial, says nothing of the others."""
        return 1e3 * max(self._largest_argument, 1)

    @cached_property
    def _noise(self) -> float:
        """Up to here, an expected value may be what rounding left of a 0."""
        share = 1e-12 if self.precision is DOUBLE else 1e-6
        return share * min(self._largest, self._ceiling)

    @cached_property
    def _least_noise(self) -> float:
        """Rounding leaves either nothing of such arguments, or about this much at least."""
        size = min(self._largest_argument or 1, 1e3)
        return DOUBLE.epsilon * max(min(size, 1) / 32, size / 1000)

    @cached_property
    def _typical(self) -> float:
        parts = [self._typical_of(np.abs(part)) for case in self._cases for part in case.values()]
        return self._typical_of(np.array(parts))

    def _typical_of(self, sizes: np.ndarray) -> float:
        """The lower quartile, so that a few large values do not hide the small ones."""
        sizes = np.sort(sizes[sizes > self._noise])
        return float(sizes[len(sizes) // 4]) if len(sizes) else 0.0

    @cached_property
    def _is_all_noise(self) -> bool:
        """Whether every exact answer is 0, as with sin(pi), rather than tiny, as with photons."""
        if not self._largest:
            return True
        terms = max((float(sizes.sum()) for sizes in self._argument_sizes), default=0) or 1.0
        if not self._least_noise <= self._largest <= 16 * self.precision.epsilon * terms:
            return False
        distinct = np.unique(self._numbers)
        is_erratic = distinct[0] <= 0 <= distinct[-1] or _significant_bits(distinct).min() < 8
        if len(distinct) < 3:
            return self._largest < 500 * self.precision.epsilon
        return bool(is_erratic) and self._largest < max(1e-8, 500 * self.precision.epsilon)

    @cached_property
    def _small_but_meant(self) -> np.ndarray:
        """The expected sizes that are small for a reason, and that the floor must not hide."""
        if self._is_all_noise:
            return np.empty(0)
        meant, by_place = [], defaultdict(list)
        for case in self._cases:
            for place, numbers in case.items():
                by_place[place].append(numbers)
        # A quantity that is small in every case, such as a rate beside a population.
        for parts in by_place.values():
            numbers = _joined(parts)
            sizes = np.abs(numbers)
            if len(parts) > 1 and ((numbers > 0).all() or (numbers < 0).all()) and len(sizes):
                could_be_noise = sizes.max() >= self._least_noise and sizes.min() <= self._noise
                if sizes.max() < self._largest / 100 and not could_be_noise:
                    meant.append(sizes)
        # A case whose arguments are as small as its result.
        for case, arguments in zip(self._cases, self._argument_sizes, strict=False):
            if 0 < (size := arguments.max(initial=0)) < 1e-4 * self._largest_argument:
                sizes = np.abs(_joined(list(case.values())))
                meant.append(sizes[sizes > size / 1000])
        return _joined(meant)


def _quantities(value: Any, place: tuple[Any, ...] = ()) -> Iterator[tuple[Any, np.ndarray]]:
    """The finite numbers in a value, in groups of like ones, each with its place."""
    value = copied_types.plain(value)
    if standins.is_record(type(value)):
        value = standins.record_parts(value)[1]
    elif isinstance(value, Table):
        value = dict(enumerate(value.cells))
    if isinstance(value, np.ndarray) and value.dtype.kind in "iufc" and value.size > _SHORT:
        yield place, _finite(_sample(value))
    elif isinstance(value, dict):
        for key, part in list(value.items())[:_SAMPLE]:
            yield from _quantities(part, (*place, key))
    elif isinstance(value, list | tuple | np.ndarray):
        parts = [
            found
            for n in range(0, len(value), 1 + len(value) // _SAMPLE)
            for found in _quantities(value[n], (*place, n))
        ]
        if len(value) > _SHORT and all(len(inner) == len(place) + 1 for inner, _ in parts):
            yield place, _joined([numbers for _, numbers in parts])
        else:
            yield from parts
    elif isinstance(value, float | complex) or (type(value) is int and value.bit_length() < 1000):
        yield place, _finite(np.array([value + 0.0]))


def _sample(numbers: np.ndarray) -> np.ndarray:
    if numbers.size <= _SAMPLE:
        return numbers.ravel()
    # At random, since a fixed stride could meet only the zeros of a pattern.
    places = np.random.default_rng(0).integers(numbers.size, size=_SAMPLE)
    return np.append(numbers.flat[places], numbers.flat[np.abs(numbers).argmax()])


def _finite(numbers: np.ndarray) -> np.ndarray:
    numbers = (np.abs(numbers) if numbers.dtype.kind == "c" else numbers).astype(float)
    return np.extract(np.isfinite(numbers), numbers)


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.empty(0), *parts])


def _was_single(actual: np.ndarray, expected: np.ndarray) -> bool:
    """Whether a float64 result has come through float32. Round numbers are no evidence."""
    if not _fit_single(actual):
        return False
    rounded = actual.real[np.isfinite(actual) & (actual != expected)].astype(float)
    return bool((rounded * 256 % 1 != 0).any() or (_significant_bits(rounded) > 20).sum() > 2)


def _fit_single(numbers: np.ndarray) -> bool:
    with np.errstate(over="ignore"):
        return not (np.abs(numbers.real.astype(np.float32) - numbers.real) > 0).any()


def _significant_bits(numbers: np.ndarray) -> np.ndarray:
    mantissas = (np.abs(np.frexp(numbers)[0]) * 2.0**53).astype(np.int64)
    return np.where(mantissas, 54 - np.frexp(mantissas & -mantissas)[1], 0)
