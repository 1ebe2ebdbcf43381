"""Tables of numbers

A table is a 2-D array with a row per observation and a column per feature. Three steps come up
in almost any analysis: moving each feature's mean to zero, smoothing a noisy series, and measuring
how far observations lie from each other.
"""

import numpy as np


def center(table: np.ndarray) -> np.ndarray:
    """Return a new table whose columns each have mean zero.

    >>> center(np.array([[1, 4], [3, 8]])).tolist()
    [[-1.0, -2.0], [1.0, 2.0]]
    """
    return table - table.mean(axis=0)


def smooth(series: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted mean of each full window. The first weight meets its first value.

    >>> smooth(np.array([0, 4, 8]), np.array([1, 3])).tolist()
    [3.0, 7.0]
    """
    return np.correlate(series, weights) / weights.sum()


def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the Euclidean distance from row `i` of `first` to row `j` of `second`, at `[i, j]`.

    >>> distances(np.array([[0, 0]]), np.array([[3, 4], [0, 1]])).tolist()
    [[5.0, 1.0]]
    """
    steps = first[:, None] - second[None]
    return np.sqrt((steps**2).sum(axis=2))
