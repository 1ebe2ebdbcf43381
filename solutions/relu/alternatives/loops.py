"""Plain loops, returning lists."""

import numpy as np


def relu(x):
    if np.ndim(x) == 0:
        return x if x > 0 else 0
    return [relu(part) for part in x]


def relu_grad(x):
    slopes = np.zeros(x.shape, dtype=int)
    for index in np.ndindex(x.shape):
        if x[index] > 0:
            slopes[index] = 1
    return slopes.tolist()


def rectified_feature_map(image, kernel):
    rows, columns = kernel.shape
    result = np.zeros((image.shape[0] - rows + 1, image.shape[1] - columns + 1))
    for i, j in np.ndindex(result.shape):
        for di, dj in np.ndindex(kernel.shape):
            result[i, j] += image[i + di, j + dj] * kernel[di, dj]
    return relu(result)
