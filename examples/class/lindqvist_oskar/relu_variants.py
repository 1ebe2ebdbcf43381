"""Relatives of ReLU"""

import numpy as np


def leaky_relu(x: np.ndarray, slope: float = 0.01) -> np.ndarray:
    """Return a new array like `x`, with each negative value multiplied by `slope`.

    `x` is an array of floats, with any shape. Leave it unchanged. `slope` may be any number:
    0, negative, or above 1.

    >>> leaky_relu(np.array([-20.0, 0.0, 3.0]), slope=2).tolist()
    [-40.0, 0.0, 3.0]
    """
    return np.where(x > 0, x, slope * x)


def prelu(x: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Return a new array like `x`, with each negative value multiplied by its channel's slope.

    `x` is an array of floats with one or more axes, the last of which holds the channels.
    `slopes` has one number per channel, of any sign or size. Leave both unchanged.

    >>> prelu(np.array([[-4.0, -4.0], [6.0, -1.0]]), np.array([0.5, 2.0])).tolist()
    [[-2.0, -8.0], [6.0, -2.0]]
    """
    # broadcasting lines slopes up with the last axis
    return np.maximum(x, 0) + slopes * np.minimum(x, 0)


def crelu(x: np.ndarray) -> np.ndarray:
    """Return the ReLU of `x`, followed along the last axis by the ReLU of its negation.

    `x` is an array of floats with one or more axes. Leave it unchanged. The result's last axis is
    twice as long.

    >>> crelu(np.array([3.0, -2.0, 1.0])).tolist()
    [3.0, 0.0, 1.0, 0.0, 2.0, 0.0]
    """
    return np.concatenate([np.maximum(x, 0), np.maximum(-x, 0)])
