"""Random arrays for the tests. Every value is exact in float32, so rounding decides no test."""

import numpy as np


def between(rng, least, most):
    return int(rng.integers(least, most + 1))


def whole_numbers(rng, shape, largest=9):
    """Integers of either sign. None is 0, which would hide whatever it multiplies."""
    return rng.integers(1, largest + 1, shape) * rng.choice([-1, 1], shape)


def fractions(rng, shape, largest=4):
    """Values such as -2.75 and 0.25. None is whole."""
    return (2 * rng.integers(-2 * largest, 2 * largest, shape) + 1) / 4


def different_numbers(rng, shape):
    """Integers around 0, no two alike, so that any mix-up of positions shows."""
    count = int(np.prod(shape))
    pool = np.delete(np.arange(-count, count + 1), count)
    return rng.choice(pool, shape, replace=False)


def activations(rng, size):
    """An array of one to four axes that holds a negative value, a positive one and an exact 0."""
    shape = [(3,), (2, 3), (3, 2), (2, 3, 2), (7,), (4, 5), (3, 4, 2), (2, 3, 1, 4)][size]
    values = (whole_numbers if size < 2 else fractions)(rng, np.prod(shape))
    values[:3] = -abs(values[0]), abs(values[1]), 0
    if size == 2:
        # Left in place: code that takes its dtype from the first result must meet a fraction.
        values[1] %= 1
    else:
        rng.shuffle(values)
    scale = {3: 2**11, 4: 2**-14, 6: 2**24}.get(size, 1)
    return values.reshape(shape) * scale
