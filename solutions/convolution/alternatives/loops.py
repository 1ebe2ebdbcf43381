"""Plain loops all the way down, with no padded copy."""

import math
from itertools import product


def conv2d(image, filters, bias, stride=1, padding=0):
    height, width, channels = image.shape
    n_filters, kh, kw, _ = filters.shape

    def value(i, j, f):
        total = bias[f]
        for di, dj, c in product(range(kh), range(kw), range(channels)):
            row, column = i * stride + di - padding, j * stride + dj - padding
            if 0 <= row < height and 0 <= column < width:
                total += image[row, column, c] * filters[f, di, dj, c]
        return total

    rows = math.floor((height + 2 * padding - kh) / stride) + 1
    columns = int((width + 2 * padding - kw) / stride) + 1
    return [
        [[value(i, j, f) for f in range(n_filters)] for j in range(columns)] for i in range(rows)
    ]
