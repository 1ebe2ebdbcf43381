"""Every window as a row of one matrix, in float32."""

import numpy as np


def conv2d(image, filters, bias, stride=1, padding=0):
    n_filters, kh, kw, channels = filters.shape
    height, width = image.shape[:2]
    padded = np.zeros((height + 2 * padding, width + 2 * padding, channels), dtype=np.float32)
    padded[padding : padding + height, padding : padding + width] = image
    tops = range(0, padded.shape[0] - kh + 1, stride)
    lefts = range(0, padded.shape[1] - kw + 1, stride)
    patches = np.array([padded[i : i + kh, j : j + kw].ravel() for i in tops for j in lefts])
    sums = patches @ filters.reshape(n_filters, -1).T.astype(np.float32) + bias.astype(np.float32)
    return sums.reshape(len(tops), len(lefts), n_filters)
