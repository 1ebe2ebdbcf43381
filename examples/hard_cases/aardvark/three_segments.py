import numpy as np


def sum_of_relus(x, weights, biases):
    total = np.zeros(len(x))
    for w, b in zip(weights, biases):
        total += np.maximum(w * x + b, 0)
    return total


def three_segment_neurons():
    weights = [-2, 1, 2]
    biases = [2, -1, -4]
    return weights, biases
