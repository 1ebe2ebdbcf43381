"""Neurons that face left, found by solving linear equations, in float32."""

import numpy as np


def fit_piecewise(xs, ys):
    kinks = xs[1:]
    outputs = np.maximum(kinks - xs[:-1, None], 0)
    v = np.linalg.solve(outputs, ys[:-1] - ys[-1])
    return tuple(np.float32(part) for part in (-np.ones(len(kinks)), kinks, v, ys[-1]))
