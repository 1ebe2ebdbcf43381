import numpy as np


def positive_part(values):
    return np.clip(values, 0, None)


def slopes_between(xs, ys):
    return np.diff(ys) / np.diff(xs)
