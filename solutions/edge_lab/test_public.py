from importlib.util import find_spec

import numpy as np
import pytest

from ..public_arrays import whole_numbers

SHAPES = ["shape_after_filter", "shape_after_relu", "shape_after_pooling", "shape_of_larger"]


def maps(rng, size):
    """From size 1 on, rows or columns are left over."""
    block, rows, columns = [(2, 2, 4), (2, 5, 4), (3, 4, 8), (2, 4, 7)][size % 4]
    shape = rows + size // 4 * block, columns + size // 4
    return {"values": whole_numbers(rng, shape).astype(float), "size": block}


def layers(rng, size):
    """Pixels of both signs, so that it matters where the ReLU stands."""
    case = maps(rng, size)
    kernel = rng.choice([-2.0, -1.0, 1.0, 2.0], (1 + size % 2, 2))
    shape = np.add(case["values"].shape, kernel.shape) - 1
    image = whole_numbers(rng, tuple(shape)).astype(float)
    return {"image": image, "kernel": kernel, "size": case["size"]}


def plot_of_two_lines(student):
    plots = [plot for plot in student.plots() if len(plot.lines) >= 2]
    assert find_spec("matplotlib"), "The plot needs matplotlib. Run `pip install matplotlib`."
    assert plots, "Draw both rows as lines, in one plot."
    return plots[-1]


@pytest.mark.after("sizes")
@pytest.mark.parametrize("name", SHAPES)
def test_shapes(student, name):
    """Gives each shape as a pair of numbers"""
    student.variable(name).agrees_in_shape()


@pytest.mark.after("pooling")
def test_block_means(student):
    """Takes the mean of each block"""
    student.block_means.agrees(on=maps, cases=12)


@pytest.mark.after("layer")
def test_edge_strength(student):
    """Filters, rectifies and pools"""
    student.edge_strength.agrees(on=layers, cases=12)


@pytest.mark.after("maps")
def test_with_relu(student):
    """With the ReLU, no block is negative"""
    values = np.asarray(student.with_relu)
    assert values.ndim == 2, "`with_relu` should be a 2-D array."
    assert values.min() == 0 < values.max(), "The sky should be 0, and the edges above 0."


@pytest.mark.after("maps")
def test_without_relu(student):
    """Without the ReLU, some blocks are negative"""
    values = np.asarray(student.without_relu)
    assert values.ndim == 2, "`without_relu` should be a 2-D array."
    assert values.min() < 0, "The right side of the house should give negative values."


@pytest.mark.after("plot")
def test_plot(student):
    """Draws two lines, with labels and a legend"""
    plot = plot_of_two_lines(student)
    assert plot.xlabel and plot.ylabel, "Label both axes."
    assert len(set(plot.legend)) >= 2, "Add a legend that names both lines."
