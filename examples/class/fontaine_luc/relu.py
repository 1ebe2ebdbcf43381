"""ReLU: keep what is positive"""

import numpy as np


def relu(x: np.ndarray) -> np.ndarray:
    """Return a new array like `x`, with 0 in place of each negative value.

    `x` is an array of integers or floats, with any shape. Leave it unchanged.

    >>> relu(np.array([[2, 1, -1], [-1, 1, 3], [2, 1, -5]])).tolist()
    [[2, 1, 0], [0, 1, 3], [2, 1, 0]]
    """
    return np.maximum(x, 0)


def relu_grad(x: np.ndarray) -> np.ndarray:
    """Return ReLU's slope at each value: 1 where it is above 0, and otherwise 0, also at 0.

    `x` is an array of integers or floats, with any shape. Leave it unchanged.

    >>> relu_grad(np.array([-2.0, 0.0, 0.5, 1000.0])).tolist()
    [0.0, 0.0, 1.0, 1.0]
    """
    grad = np.zeros(x.shape)
    grad[x > 0] = 1
    return grad


def rectified_feature_map(image: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """Return the feature map of a 2-D image and a 2-D kernel, after ReLU.

    Move the kernel one pixel at a time, with no padding, and do not flip it. It always fits.
    Neither array need be square. An image of integers may meet a kernel of fractions: keep the
    fractions in the result. Leave both arrays unchanged.

    >>> image = np.array([[1, 5, 5, 2], [0, 0, 3, 1]])
    >>> rectified_feature_map(image, np.array([[-1, 1]])).tolist()
    [[4, 0, 0], [0, 3, 0]]
    """
    kh, kw = kernel.shape
    out = np.zeros((image.shape[0] - kh + 1, image.shape[1] - kw + 1))
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = np.sum(image[i:i+kh, j:j+kw] * kernel)
    return relu(out)
