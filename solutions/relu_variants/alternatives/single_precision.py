"""Products with masks, in float32."""

import numpy as np


def leaky_relu(x, slope=0.01):
    x = x.astype(np.float32)
    return x * (x > 0) + np.float32(slope) * x * (x < 0)


def prelu(x, slopes):
    return leaky_relu(x, slopes)


def crelu(x):
    return np.append(leaky_relu(x, 0), leaky_relu(-x, 0), axis=x.ndim - 1)
