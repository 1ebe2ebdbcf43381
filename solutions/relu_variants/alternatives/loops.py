"""Plain loops, and copy and mask."""

import numpy as np


def leaky_relu(x, slope=0.01):
    result = x.copy()
    result[result < 0] *= slope
    return result


def prelu(x, slopes):
    result = np.zeros_like(x)
    for index in np.ndindex(x.shape):
        result[index] = x[index] if x[index] > 0 else slopes[index[-1]] * x[index]
    return result


def crelu(x):
    if x.ndim > 1:
        return [crelu(part) for part in x]
    return [max(value, 0) for value in x] + [max(-value, 0) for value in x]
