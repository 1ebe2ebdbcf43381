import numpy as np


def _length(vector):
    return float(np.sqrt(np.dot(vector, vector)))


def center(table):
    columns = [column - np.mean(column) for column in table.T]
    return np.stack(columns, axis=1)


def smooth(series, weights):
    width = len(weights)
    starts = range(len(series) - width + 1)
    return [np.average(series[start : start + width], weights=weights) for start in starts]


def distances(first, second):
    return [[_length(one - other) for other in second] for one in first]
