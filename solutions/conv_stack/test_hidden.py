import pytest

from ..public_arrays import between
from .test_public import layer, stacks


def deep_stacks(rng, size):
    """Later sizes add a layer of any kind, at either end, to a stack that has every feature."""
    layers = stacks(rng, size)["layers"]
    if size >= 4:
        kernel, dilation = (1, 1) if size == 4 else (between(rng, 2, 5), between(rng, 1, 3))
        filters = None if size % 2 else between(rng, 10, 64)
        extra = layer(kernel, between(rng, 3, 4), between(rng, 0, 2), dilation, filters)
        layers.insert(0 if size < 6 else len(layers), extra)
    return {"layers": layers}


def images_and_stacks(rng, size):
    """The first layer leaves no cell over along the width, and all it can along the height."""
    layers = deep_stacks(rng, size)["layers"]
    kernel, stride, padding, dilation, _ = layers[0].values()
    moves = [2, 2, 4, 16, 150][min(size, 4)] + between(rng, 0, size)
    exact = dilation * (kernel - 1) + 1 + moves * stride - 2 * padding
    shape = exact + stride - 1, exact + stride * (2 if size < 6 else -9), between(rng, 1, 3)
    return {"input_shape": shape, "layers": layers}


@pytest.mark.points(4.5)
@pytest.mark.hint("Try an image that is not square, with pooling first and a dilated layer later.")
def test_shapes(student):
    """Follows any image through any stack"""
    student.stack_shapes.agrees(on=images_and_stacks, cases=16)


@pytest.mark.points(0.5)
def test_shapes_type(student):
    """Returns the shapes as integers"""
    student.stack_shapes.agrees(on=images_and_stacks, cases=8, integers=True)


@pytest.mark.points(0.5)
def test_shapes_keep_layers(student):
    """Finds the shapes without changing the layers"""
    student.stack_shapes.agrees(on=images_and_stacks, cases=8, keeps_arguments=True)


@pytest.mark.points(4)
@pytest.mark.hint("Try a dilated layer after two layers that both have a stride.")
def test_receptive_field(student):
    """Measures the receptive field of any stack"""
    student.stack_receptive_field.agrees(on=deep_stacks, cases=16)


@pytest.mark.points(0.5)
def test_receptive_field_keeps_layers(student):
    """Measures the field without changing the layers"""
    student.stack_receptive_field.agrees(on=deep_stacks, cases=8, keeps_arguments=True)
