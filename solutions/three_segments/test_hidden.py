import pytest

from .test_public import draw_neurons, draw_points, heights, neurons


@pytest.mark.points(4)
@pytest.mark.hint("Try one neuron, many neurons, a weight of 0, and points that are not in order.")
def test_sum(student):
    """Adds up any number of neurons"""
    student.sum_of_relus.agrees(on=neurons, cases=16, figure=draw_points)


@pytest.mark.points(1)
def test_sum_keeps_inputs(student):
    """Adds up without changing its arguments"""
    student.sum_of_relus.agrees(on=neurons, cases=8, keeps_arguments=True, figure=draw_points)


@pytest.mark.points(5)
@pytest.mark.hint("Make a table of each neuron's output at x = 0, 1, 2 and 3, and add them up.")
def test_curve(student):
    """The sum follows all three segments"""
    student.three_segment_neurons.agrees(meaning=heights, atol=1e-5, figure=draw_neurons)
