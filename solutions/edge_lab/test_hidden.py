import numpy as np
import pytest

from .test_public import SHAPES, layers, maps, plot_of_two_lines


@pytest.mark.points(4)
@pytest.mark.after("sizes")
@pytest.mark.hint("Count the places where the kernel fits, and then the whole blocks.")
@pytest.mark.parametrize("name", SHAPES)
def test_shapes(student, name):
    """Predicts the shapes"""
    student.variable(name).agrees()


@pytest.mark.points(4)
@pytest.mark.after("pooling")
@pytest.mark.hint("Try an array of 5 by 7 with blocks of 2, and then with blocks of 3.")
def test_block_means(student):
    """Pools any array with blocks of any size"""
    student.block_means.agrees(on=maps)


@pytest.mark.points(4)
@pytest.mark.after("layer")
@pytest.mark.hint("The ReLU stands between the filter and the pooling.")
def test_edge_strength(student):
    """Filters, rectifies and pools any image"""
    student.edge_strength.agrees(on=layers)


@pytest.mark.after("maps")
def test_with_relu(student):
    """Finds the map with the ReLU"""
    student.variable("with_relu").agrees()


@pytest.mark.after("maps")
def test_without_relu(student):
    """Finds the map without the ReLU"""
    student.variable("without_relu").agrees()


@pytest.mark.points(2)
@pytest.mark.after("plot")
@pytest.mark.hint("Draw row 5 of each map, label both axes, and add a legend.")
def test_plot(student, credit):
    """Plots row 5 of both maps"""
    plot = plot_of_two_lines(student)
    # The student's own maps count, so that a wrong map is not charged twice.
    for row in (student.with_relu[5], student.without_relu[5]):
        assert any(
            np.array_equal(line.x, range(len(row))) and np.allclose(line.y, row)
            for line in plot.lines
        )
    if not (plot.xlabel and plot.ylabel and len(set(plot.legend)) >= 2):
        lacking = "The lines are right, but a label or the legend is missing."
        credit(0.5, lacking, for_student=lacking)
