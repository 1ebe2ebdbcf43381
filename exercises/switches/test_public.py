from itertools import pairwise

import numpy as np

from ..public_arrays import whole_numbers
from ..public_graphs import read_numbers


def dense_layers(rng, widths, unit):
    return [
        (whole_numbers(rng, (outputs, inputs), 3) * unit, whole_numbers(rng, outputs, 3) * unit)
        for inputs, outputs in pairwise(widths)
    ]


def stacks(rng, size):
    widths = [(1, 1, 1), (2, 2, 2), (3, 2, 1), (2, 3, 3, 2), (3, 2), (3, 3, 3, 3), (1, 4, 2, 3, 2)]
    return {"layers": dense_layers(rng, widths[size % 7], 1.0 if size < 2 else 0.5)}


def networks(rng, size):
    """The first layer's units get 3, -2 and exactly 0, as far as there are units."""
    widths = [(1, 2, 1), (2, 3, 2), (2, 3, 3, 1), (3, 3, 3, 3), (3, 2), (2, 4, 3, 4, 2), (4, 5, 3)]
    layers = dense_layers(rng, widths[size % 7], 1.0 if size < 3 else 0.5)
    x = whole_numbers(rng, widths[size % 7][0], 2).astype(float)
    weights, bias = layers[0]
    bias[:3] = [3, -2, 0][: len(bias)] - weights[:3] @ x
    if len(layers) > 2:
        # Unit 0 conducts only if the -2 was switched off, and unit 1 only if the 3 got through.
        weights, bias = layers[1]
        weights[:2], bias[:2] = 0, [1, -2]
        weights[0, 1] = weights[1, 0] = 1
    return {"layers": layers, "x": x}


def two_sides(result):
    """ReLU bends just where `abs` does, so the same pairs are counterexamples for both."""
    a, b = read_numbers(result, "(a, b)")
    assert a.ndim == b.ndim == 0 and np.isfinite(a + b), "Return two finite numbers."
    if abs(a + b) != abs(a) + abs(b):
        return "the two sides differ"
    return "both sides equal a + b" if a + b > 0 else "both sides equal 0"


def test_collapse(student):
    """Collapses a stack of layers into one"""
    student.collapse_linear.agrees(on=stacks, cases=12, keeps_arguments=True)


def test_counterexample(student):
    """Finds two numbers on which ReLU is not additive"""
    student.additivity_counterexample.agrees(meaning=two_sides)


def test_switches(student):
    """Finds the units that conduct"""
    student.relu_switches.agrees(on=networks, cases=12, keeps_arguments=True)


def test_local_map(student):
    """Finds the layer that the network equals near x"""
    student.local_linear_map.agrees(on=networks, cases=12, keeps_arguments=True)
