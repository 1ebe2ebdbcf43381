import numpy as np
from helpers import slopes_between


def fit_piecewise(xs, ys):
    bends = np.diff(slopes_between(xs, ys), prepend=0)
    return abs(bends), -abs(bends) * xs[:-1], np.sign(bends), ys[0]
