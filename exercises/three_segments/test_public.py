import numpy as np

from ..public_arrays import different_numbers
from ..public_graphs import Polyline, draw_sum, network_graphs, read_numbers

TARGET = Polyline(np.array([0.0, 1.0, 2.0, 3.0]), np.array([2.0, 0.0, 1.0, 4.0]))


def neurons(rng, size):
    """Every kink lies between the points, so each neuron is on at one end and off at the other."""
    count = [2, 2, 3, 3, 1, 4, 7, 6][size]
    x = np.arange(-2.0, 3.0, 2 if size == 0 else 1)
    weights = different_numbers(rng, count).astype(float)
    if count > 1:
        weights[:2] = abs(weights[0]), -abs(weights[0]) - 1
    biases = weights * rng.choice([-1, 1], count)
    if size >= 2:
        x, weights, biases = x * 1.25, weights / 2, biases / 8
    if size >= 5:
        x, weights[-1] = rng.permutation(np.append(x, 100.0)), 0
    return {"x": x, "weights": weights, "biases": biases}


def draw_points(result, expected, x, weights, biases):
    order = np.argsort(x)
    _, terms = network_graphs((weights, biases, np.ones(len(weights)), 0.0), x.min(), x.max())
    target, yours = (Polyline(x[order], np.array(y, float)[order]) for y in (expected, result))
    return draw_sum(target, yours, terms)


def graphs(result):
    weights, biases = read_numbers(result, "(weights, biases)")
    assert weights.shape == biases.shape == (3,), "Return three weights and three biases."
    return network_graphs((weights, biases, np.ones(3), 0.0), TARGET.x[0], TARGET.x[-1])


def heights(result):
    """Such a sum only bends upwards, so if it meets a segment's ends and middle, it is straight."""
    total, _ = graphs(result)
    return {f"sum at x = {x:g}": round(float(total.at(x)), 6) for x in (0, 1, 2, 3, 0.5, 1.5, 2.5)}


def draw_neurons(result, expected):
    return draw_sum(TARGET, *graphs(result))


def test_sum(student):
    """Adds up the neurons' outputs at each point"""
    student.sum_of_relus.agrees(on=neurons, cases=12, keeps_arguments=True, figure=draw_points)


def test_curve(student):
    """The three neurons add up to the curve"""
    student.three_segment_neurons.agrees(meaning=heights, atol=1e-5, figure=draw_neurons)
