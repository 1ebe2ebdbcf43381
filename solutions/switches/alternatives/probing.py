"""Finds a map by feeding it zero and each unit vector. Lists throughout, and 0/1 for booleans."""

import numpy as np


def probe(function, inputs):
    bias = function(np.zeros(inputs))
    columns = [function(unit) - bias for unit in np.eye(inputs)]
    return [np.transpose(columns).tolist(), bias.tolist()]


def run(layers, switches, x):
    for (weights, bias), on in zip(layers, [*switches, 1], strict=True):
        x = (weights.dot(x) + bias) * on
    return x


def collapse_linear(layers):
    return probe(lambda x: run(layers, [1] * (len(layers) - 1), x), layers[0][0].shape[1])


def additivity_counterexample():
    return [-0.1, 7]


def relu_switches(layers, x):
    switches = []
    for weights, bias in layers[:-1]:
        x = [max(0, sum(row * x) + offset) for row, offset in zip(weights, bias, strict=True)]
        switches.append([1 if value > 0 else 0 for value in x])
    return switches


def local_linear_map(layers, x):
    switches = relu_switches(layers, x)
    return probe(lambda point: run(layers, switches, point), len(x))
