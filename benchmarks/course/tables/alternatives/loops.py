import math

import numpy as np


def center(table):
    result = np.zeros(table.shape)
    for column in range(table.shape[1]):
        mean = sum(table[:, column]) / len(table)
        for row in range(len(table)):
            result[row, column] = table[row, column] - mean
    return result


def smooth(series, weights):
    result = []
    for start in range(len(series) - len(weights) + 1):
        total = 0
        for offset, weight in enumerate(weights):
            total += weight * series[start + offset]
        result.append(total / sum(weights))
    return np.array(result)


def distances(first, second):
    result = np.empty((len(first), len(second)))
    for i in range(len(first)):
        for j in range(len(second)):
            result[i, j] = math.dist(first[i], second[j])
    return result
