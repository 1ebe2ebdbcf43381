"""Copy and mask, booleans for a 0/1 mask, and im2col."""

import numpy as np


def relu(x):
    result = x.copy()
    result[result < 0] = 0
    return result


def relu_grad(x):
    return x > 0


def rectified_feature_map(image, kernel):
    rows, columns = kernel.shape
    shape = (image.shape[0] - rows + 1, image.shape[1] - columns + 1)
    patches = [image[i : i + rows, j : j + columns].ravel() for i, j in np.ndindex(shape)]
    sums = (np.array(patches) @ kernel.ravel()).reshape(shape)
    return np.where(sums > 0, sums, 0)
