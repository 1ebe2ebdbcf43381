import numpy as np

from ..public_arrays import activations, different_numbers, whole_numbers


def arrays(rng, size):
    return {"x": activations(rng, size)}


def pictures(rng, size):
    rows, columns = [(1, 2), (2, 2), (2, 2), (2, 3), (3, 2), (3, 3), (1, 1), (3, 1)][size]
    height, width = [(1, 4), (3, 4), (3, 5), (3, 6), (7, 4), (4, 6), (3, 4), (6, 3)][size]
    kernel = different_numbers(rng, (rows, columns))
    image = whole_numbers(rng, (height, width), largest=3)
    # The first window is the kernel itself and the last is its opposite: one sum of each sign.
    image[:rows, :columns], image[-rows:, -columns:] = kernel, -kernel
    if size >= 2:
        kernel = kernel + np.eye(1, kernel.size).reshape(kernel.shape) / 16
    if size % 2 and size >= 3:
        image = image / 4 if size < 7 else image * 512.0
    return {"image": image, "kernel": kernel}


def test_relu(student):
    """Replaces negative values by 0, in a new array"""
    student.relu.agrees(on=arrays, cases=12, keeps_arguments=True)


def test_grad(student):
    """Gives ReLU's slope at each value"""
    student.relu_grad.agrees(on=arrays, cases=12, keeps_arguments=True)


def test_feature_map(student):
    """Slides the kernel over the image, then rectifies"""
    student.rectified_feature_map.agrees(on=pictures, cases=12, keeps_arguments=True)
