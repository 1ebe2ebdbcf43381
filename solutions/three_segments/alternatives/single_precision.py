"""Broadcasting in float32, and one array for both weights and biases."""

import numpy as np


def sum_of_relus(x, weights, biases):
    lines = (weights[:, None] * x + biases[:, None]).astype(np.float32)
    return (lines * (lines > 0)).sum(axis=0)


def three_segment_neurons():
    return np.array([[1, -1], [2, -4], [-2, 2]], dtype=np.float32).T
