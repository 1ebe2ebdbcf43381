"""A layer that listens to both signs"""

import numpy as np


def two_sided_layer(x: np.ndarray, w_pos: np.ndarray, w_neg: np.ndarray) -> np.ndarray:
    """Return the layer's output for the vector `x`, of shape `(outputs,)`.

    Input `i` adds `x[i]` times column `i` of `w_pos` if `x[i]` is above 0, and otherwise `x[i]`
    times column `i` of `w_neg`. Both matrices are `(outputs, inputs)` and need not be square.
    All three arrays hold floats. Leave them unchanged.

    >>> w_pos, w_neg = np.array([[1.0, 5.0], [4.0, 6.0]]), np.array([[7.0, 2.0], [8.0, -1.0]])
    >>> two_sided_layer(np.array([2.0, -3.0]), w_pos, w_neg).tolist()
    [-4.0, 11.0]
    """
    out = np.zeros(len(w_pos))
    i = 0
    while i < len(x):
        w = w_pos if x[i] > 0 else w_neg
        out = out + x[i] * w[:, i]
    return out


def as_crelu_weights(w_pos: np.ndarray, w_neg: np.ndarray) -> np.ndarray:
    """Return the `W` for which `W @ crelu(x)` equals the two-sided layer's output, for every `x`.

    Both matrices are `(outputs, inputs)`, of floats, and need not be square. Leave them
    unchanged. `W` is `(outputs, 2 * inputs)`.
    """
    # crelu makes the negative inputs positive, so flip the sign back
    return np.concatenate([w_pos, -w_neg], axis=1)
