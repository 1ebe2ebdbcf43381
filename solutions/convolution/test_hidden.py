import pytest

from .test_public import plain_layers, strided_layers


@pytest.mark.points(10)
@pytest.mark.hint("Try a tall image of integers with several filters of fractions, not square.")
def test_plain(student):
    """Convolves any image with any filters"""
    student.conv2d.agrees(on=plain_layers, cases=16)


@pytest.mark.points(9)
@pytest.mark.hint("Try a stride that leaves cells over, and a filter that fits only with padding.")
def test_stride_and_padding(student):
    """Convolves with any stride and padding"""
    student.conv2d.agrees(on=strided_layers, cases=16)


@pytest.mark.points(1)
def test_keeps_arguments(student):
    """Convolves without changing its arguments"""
    student.conv2d.agrees(on=plain_layers, cases=8, keeps_arguments=True)
