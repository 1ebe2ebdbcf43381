"""Means over the points, in float32."""

import numpy as np


def relu_net_gradients(x, y, w, b, v, c):
    x, y, w, b, v, c = (np.float32(part) for part in (x, y, w, b, v, c))
    inputs = w[:, None] * x + b[:, None]
    results = np.where(inputs > 0, inputs, 0)
    slope = 2 * (v @ results + c - y)
    through = slope * v[:, None] * (inputs > 0)
    return (through * x).mean(1), through.mean(1), (slope * results).mean(1), slope.mean()
