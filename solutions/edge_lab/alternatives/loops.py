"""Plain loops, a mask for the ReLU, and lists for the shapes."""

import numpy as np

shape_after_filter = [28, 48]
shape_after_relu = [28, 48]
shape_after_pooling = [7, 12]
shape_of_larger = [7, 15]


def block_means(values, size):
    means = np.zeros((values.shape[0] // size, values.shape[1] // size))
    for i, j in np.ndindex(means.shape):
        block = values[i * size : (i + 1) * size, j * size : (j + 1) * size]
        means[i, j] = block.sum() / size**2
    return means


def edge_strength(image, kernel, size):
    responses = apply_filter(image, kernel)  # noqa: F821 (the notebook gives it)
    responses[responses < 0] = 0
    return block_means(responses, size)
