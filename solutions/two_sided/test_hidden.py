import pytest

from .test_public import inputs_and_matrices, matrices


@pytest.mark.points(5)
@pytest.mark.hint("Try matrices that are not square, with inputs of both signs.")
def test_layer(student):
    """Computes the layer for any input and matrices"""
    student.two_sided_layer.agrees(on=inputs_and_matrices, cases=16)


@pytest.mark.points(0.5)
def test_layer_keeps_arguments(student):
    """Computes the layer without changing its arguments"""
    student.two_sided_layer.agrees(on=inputs_and_matrices, cases=8, keeps_arguments=True)


@pytest.mark.points(4)
@pytest.mark.hint("Check your matrix against the lesson's example, by hand.")
def test_crelu_weights(student):
    """Finds the matrix for any two-sided layer"""
    student.as_crelu_weights.agrees(on=matrices, cases=8)


@pytest.mark.points(0.5)
def test_crelu_weights_keep_arguments(student):
    """Finds the matrix without changing its arguments"""
    student.as_crelu_weights.agrees(on=matrices, cases=8, keeps_arguments=True)
