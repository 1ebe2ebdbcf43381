import numpy as np

from ..public_arrays import different_numbers, fractions


def arrays(rng, size, image_shape, kernel, n_filters):
    """Small integers first, then a single fraction, then fractions everywhere."""
    shape = n_filters, *kernel, image_shape[2]
    image, filters = different_numbers(rng, image_shape), different_numbers(rng, shape)
    bias = different_numbers(rng, n_filters)
    if size in (2, 3):
        # Among positive values, one fraction is cut off alike in whatever order a sum is made.
        image, filters, bias = rng.integers(1, 10, image_shape), filters % 5 + 1, abs(bias)
        if size == 2:
            filters = filters + np.eye(1, filters.size).reshape(shape) / 16
        else:
            image = image + np.eye(1, image.size).reshape(image_shape) / 16
    if size >= 4:
        # Only the bias has sixteenths, so no sum can come out whole.
        image, filters, bias = (
            image / 2 if size % 2 else image,
            fractions(rng, shape),
            bias + 1 / 16,
        )
    return {"image": image, "filters": filters, "bias": bias}


def plain_layers(rng, size):
    image_shape, kernel, n_filters = [
        ((2, 3, 1), (2, 2), 1),
        ((2, 4, 2), (1, 2), 1),
        ((3, 4, 2), (2, 2), 3),
        ((3, 5, 3), (2, 3), 2),
        ((6, 4, 3), (3, 2), 2),
        ((3, 3, 2), (3, 3), 4),
        ((4, 3, 4), (1, 1), 3),
        ((5, 5, 2), (3, 3), 2),
    ][size]
    return arrays(rng, size, image_shape, kernel, n_filters)


def strided_layers(rng, size):
    image_shape, kernel, options = [
        ((2, 4, 1), (2, 2), {"stride": 2}),
        ((2, 3, 1), (2, 2), {"padding": 1}),
        ((5, 7, 2), (2, 2), {"stride": 2}),
        ((3, 6, 2), (2, 3), {"stride": 2, "padding": 1}),
        ((10, 7, 2), (2, 2), {"stride": 3}),
        ((2, 3, 3), (3, 4), {"stride": 1, "padding": 2}),
        ((6, 3, 2), (3, 2), {"stride": 3, "padding": 2}),
        ((5, 5, 3), (3, 3), {"stride": 2, "padding": 1}),
    ][size]
    return arrays(rng, size, image_shape, kernel, 1 if size < 2 else 2 + size % 2) | options


def test_plain(student):
    """Applies each filter to all channels, and adds its bias"""
    student.conv2d.agrees(on=plain_layers, cases=8, keeps_arguments=True)


def test_stride_and_padding(student):
    """Moves by the stride over the padded image"""
    student.conv2d.agrees(on=strided_layers, cases=8)
