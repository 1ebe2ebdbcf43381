import numpy as np


def conv2d(image, filters, bias, stride=1, padding=0):
    image = np.pad(image, ((padding, padding), (padding, padding), (0, 0)))
    n, kh, kw, _ = filters.shape
    rows = (image.shape[0] - kh) // stride + 1
    cols = (image.shape[1] - kw) // stride + 1
    out = np.zeros((rows, cols, n))
    for i in range(rows):
        for j in range(cols):
            top, left = i * stride, j * stride
            for f in range(n):
                out[i, j, f] = np.sum(image[top:top + kh, left:left + kw] * filters[f] + bias[f])
    return out
