import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def center(table):
    rows = len(table)
    print("centring", table.shape)
    return (np.eye(rows) - 1 / rows) @ table


def smooth(series, weights):
    shares = weights / np.sum(weights)
    return sliding_window_view(series, len(weights)) @ shares


def distances(first, second):
    steps = np.expand_dims(first, 1) - second
    return np.linalg.norm(steps, axis=-1)
