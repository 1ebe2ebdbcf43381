"""`math.floor`, `int(a / s)` and numpy integers."""

import math

import numpy as np


def conv_output_size(n, kernel, stride=1, padding=0):
    size = math.floor((n - kernel + 2 * padding) / stride + 1)
    if size < 1:
        raise ValueError
    return np.int64(size)


def conv_output_shape(input_shape, n_filters, kernel, stride=1, padding=0):
    height, width = (int((n - kernel + 2 * padding) / stride) + 1 for n in input_shape[:2])
    return np.array([height, width, n_filters])


def receptive_field_size(kernel, channels):
    return np.prod([kernel, kernel, channels])


def conv_parameter_count(kernel, channels, n_filters):
    return n_filters * receptive_field_size(kernel, channels) + n_filters
