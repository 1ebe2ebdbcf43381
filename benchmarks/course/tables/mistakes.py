import numpy as np

from grader import mistake

from .tables import center, distances


@mistake("center", hint="Which axis runs down a column?")
def centres_rows(table):
    """You centred each row."""
    return table - table.mean(axis=1, keepdims=True)


@mistake("center", hint="How many means does a table of three columns need?")
def one_mean_for_all(table):
    """You subtract the mean of the whole table."""
    return table - table.mean()


@mistake("center", hint="Can an array of integers hold 0.5?")
def truncates(table):
    """Your result holds integers, so fractions are cut off."""
    return center(table).astype(int)


@mistake("smooth", hint="Which weight should meet the window's first value?")
def weights_flipped(series, weights):
    """You apply the weights back to front."""
    return np.convolve(series, weights, "valid") / weights.sum()


@mistake("smooth", hint="What should become of a series whose values are all 5?")
def divides_by_count(series, weights):
    """You divide by the number of weights, not by their sum."""
    return np.correlate(series, weights) / len(weights)


@mistake("smooth", hint="A window of 2 fits a series of 3 in how many places?")
def last_window_lost(series, weights):
    """Your result lacks the last window."""
    width = len(weights)
    sums = [series[start : start + width] @ weights for start in range(len(series) - width)]
    return np.array(sums) / weights.sum()


@mistake("distances", hint="How far is (3, 4) from the origin?")
def root_forgotten(first, second):
    """You return squared distances."""
    return ((first[:, None] - second[None]) ** 2).sum(axis=2)


@mistake("distances", hint="The straight line is shorter than the way along the axes.")
def adds_steps(first, second):
    """You add up the steps along each axis."""
    return np.abs(first[:, None] - second[None]).sum(axis=2)


@mistake("distances", hint="Which set should choose the row?")
def transposed(first, second):
    """Your rows and columns are swapped."""
    return distances(second, first)
