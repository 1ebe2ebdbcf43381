import pytest

from .test_public import arrays, arrays_and_slope, arrays_and_slopes


@pytest.mark.points(6)
@pytest.mark.hint("Try the default slope, a slope of 0, a negative one and one above 1.")
def test_leaky(student):
    """Leaks with any slope, on any shape"""
    student.leaky_relu.agrees(on=arrays_and_slope, cases=16)


@pytest.mark.points(1)
def test_leaky_keeps_input(student):
    """Leaks without changing its input"""
    student.leaky_relu.agrees(on=arrays_and_slope, cases=8, keeps_arguments=True)


@pytest.mark.points(6)
@pytest.mark.hint("Try arrays of one to four axes, with one slope above 1.")
def test_prelu(student):
    """Applies a slope per channel, on any shape"""
    student.prelu.agrees(on=arrays_and_slopes, cases=16)


@pytest.mark.points(1)
def test_prelu_keeps_inputs(student):
    """Applies the slopes without changing its arguments"""
    student.prelu.agrees(on=arrays_and_slopes, cases=8, keeps_arguments=True)


@pytest.mark.points(5)
@pytest.mark.hint("Try arrays of one to four axes. Only the last axis should grow.")
def test_crelu(student):
    """Concatenates both signs, on any shape"""
    student.crelu.agrees(on=arrays, cases=16)


@pytest.mark.points(1)
def test_crelu_keeps_input(student):
    """Concatenates without changing its input"""
    student.crelu.agrees(on=arrays, cases=8, keeps_arguments=True)
