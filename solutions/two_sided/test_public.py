import numpy as np

from ..public_arrays import different_numbers, fractions, whole_numbers


def matrices(rng, size):
    shape = [(1, 2), (2, 2), (2, 3), (3, 3), (4, 1), (3, 6), (5, 4), (4, 4)][size]
    w_pos, w_neg = different_numbers(rng, (2, *shape)) / (1 if size < 2 else 4)
    return {"w_pos": w_pos, "w_neg": w_neg}


def inputs_and_matrices(rng, size):
    """A negative input, then a positive one, then an exact 0, as far as there are inputs."""
    case = matrices(rng, size)
    inputs = case["w_pos"].shape[1]
    x = whole_numbers(rng, inputs, 3).astype(float) if size < 2 else fractions(rng, inputs)
    x[:3] = abs(x[:3]) * [-1, 1, 0][:inputs]
    if size == 3:
        x[:2] = np.fmod(x[:2], 1)
    return {"x": x * (2**12 if size == 6 else 1), **case}


def test_layer(student):
    """Sends each input through the matrix for its sign"""
    student.two_sided_layer.agrees(on=inputs_and_matrices, cases=12, keeps_arguments=True)


def test_crelu_weights(student):
    """Finds the one matrix that does the same after CReLU"""
    student.as_crelu_weights.agrees(on=matrices, cases=8, keeps_arguments=True)
