import pytest

from .test_public import arrays, pictures


@pytest.mark.points(6)
@pytest.mark.hint("Try arrays of three or four axes, with tiny and with huge values.")
def test_relu(student):
    """Rectifies arrays of any shape and scale"""
    student.relu.agrees(on=arrays, cases=16)


@pytest.mark.points(1)
def test_relu_keeps_input(student):
    """Rectifies without changing its input"""
    student.relu.agrees(on=arrays, cases=8, keeps_arguments=True)


@pytest.mark.points(4)
@pytest.mark.hint("Try an exact 0, a tiny positive value and a huge one.")
def test_grad(student):
    """Gives the slope for any shape, also at 0"""
    student.relu_grad.agrees(on=arrays, cases=16)


@pytest.mark.points(1)
def test_grad_keeps_input(student):
    """Gives the slope without changing its input"""
    student.relu_grad.agrees(on=arrays, cases=8, keeps_arguments=True)


@pytest.mark.points(7)
@pytest.mark.hint("Try a tall image of integers, with a kernel of fractions that is not square.")
def test_feature_map(student):
    """Makes the rectified map for any image and kernel"""
    student.rectified_feature_map.agrees(on=pictures, cases=16)


@pytest.mark.points(1)
def test_feature_map_keeps_inputs(student):
    """Makes the map without changing image or kernel"""
    student.rectified_feature_map.agrees(on=pictures, cases=8, keeps_arguments=True)
