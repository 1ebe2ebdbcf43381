"""Tell from their digits whether numbers are rounding noise, or have come through float32."""

import numpy as np
from msgspec import Struct

DOUBLE_EPSILON = 2.0**-52


class Computation(Struct, frozen=True):
    """What is known of the computation that gave some numbers."""

    largest_argument: float
    # The largest number anywhere in the expected values.
    largest_result: float
    epsilon: float
    takes_a_function: bool


def is_noise(numbers: np.ndarray, computation: Computation) -> bool:
    """Whether their exact value is 0, as with sin(pi), rather than tiny, as with photons.

    A false yes lets a wrong 0 pass, so each test asks for both a likely size and a likely look.
    """
    sizes = np.abs(numbers[numbers != 0])
    tests = (_is_rounding_error, _has_lost_its_digits, _is_root_at_zero)
    return not sizes.size or any(test(numbers, sizes, computation) for test in tests)


def reaches_zero(numbers: np.ndarray) -> bool:
    """Whether they include 0, or both signs."""
    return bool(numbers.size and numbers.min() <= 0 <= numbers.max())


def _is_rounding_error(numbers: np.ndarray, sizes: np.ndarray, computation: Computation) -> bool:
    """Whether they are about as large as the last digit of an argument or of another result."""
    largest = sizes.max()
    is_beside_larger = computation.largest_result > 1000 * largest
    if not (reaches_zero(numbers) or is_beside_larger or len(np.unique(numbers)) < 3):
        return False
    is_erratic = reaches_zero(numbers) and computation.epsilon == DOUBLE_EPSILON
    if largest > (1e-8 if is_erratic else 500 * computation.epsilon):
        return False

    def is_error_of(term: float, most: int) -> bool:
        # Rounding leaves either nothing, or an error that is not far below the last digit.
        return bool(
            max(min(term, 1) / 32, term / 1000) <= largest / computation.epsilon <= most * term
        )

    terms = (computation.largest_argument or 1.0, computation.largest_result)
    if any(is_error_of(term, 256 if is_erratic else 16) for term in terms):
        return True
    return is_error_of(min(max(terms), 100), 16)  # the terms were scaled down, as z-scores are


def _has_lost_its_digits(numbers: np.ndarray, sizes: np.ndarray, computation: Computation) -> bool:
    """Whether they have only a few significant bits, as is left when large terms cancel."""
    largest = float(sizes.max())
    is_round = largest < 2**24 and not (sizes * 256 % 1).any()
    if is_round or np.median(_significant_bits(sizes)) > 8:
        return False
    term = max(computation.largest_argument, computation.largest_result)
    if not reaches_zero(numbers):
        return largest < 256 * DOUBLE_EPSILON * min(term, 1e3)
    return largest < 1e-6 * term  # the real terms may be products of arguments, or float32


def _is_root_at_zero(numbers: np.ndarray, sizes: np.ndarray, computation: Computation) -> bool:
    """Whether they scatter closely around 0, as the results of a search for a root do."""
    largest, unit = sizes.max(), min(computation.largest_argument, 1) or 1
    if computation.epsilon != DOUBLE_EPSILON or not numbers.min() < 0 < numbers.max():
        return False
    if not DOUBLE_EPSILON / 32 * unit < largest < 1e-11 * unit:
        return False
    bits = np.median(_significant_bits(sizes))
    is_erratic_in_size = largest > (100 if bits <= 48 else 1e6) * np.quantile(sizes, 0.25)
    return bool(computation.takes_a_function or bits <= 20 or is_erratic_in_size)


def are_from_float32(numbers: np.ndarray) -> bool:
    """Whether the numbers use all of float32's digits and no more. Whole ones are no evidence."""
    numbers = numbers[numbers != np.round(numbers)]
    return fit_float32(numbers) and bool((_significant_bits(numbers) > 20).any())


def was_rounded_to_float32(actual: np.ndarray, expected: np.ndarray) -> bool:
    """Whether float32 explains how a float64 result differs. Round numbers are no evidence."""
    if not fit_float32(actual):
        return False
    rounded = actual.real[np.isfinite(actual) & (actual != expected)].astype(float)
    return bool((rounded * 256 % 1 != 0).any() or (_significant_bits(rounded) > 20).sum() > 2)


def fit_float32(numbers: np.ndarray) -> bool:
    with np.errstate(over="ignore"):
        return not (np.abs(numbers.real.astype(np.float32) - numbers.real) > 0).any()


def _significant_bits(numbers: np.ndarray) -> np.ndarray:
    mantissas = (np.abs(np.frexp(numbers)[0]) * 2.0**53).astype(np.int64)
    return np.where(mantissas, 54 - np.frexp(mantissas & -mantissas)[1], 0)
