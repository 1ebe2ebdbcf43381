"""Plain loops that ask where each pixel comes from, in float32."""

import numpy as np


def source(index, length, mode):
    if 0 <= index < length:
        return index
    if mode == "edge":
        return 0 if index < 0 else length - 1
    if mode == "reflect":
        return -index if index < 0 else 2 * (length - 1) - index
    return None


def pad_image(image, width, mode="zero", value=0):
    rows, columns, channels = image.shape
    padded = np.zeros((rows + 2 * width, columns + 2 * width, channels), dtype=np.float32)
    for i, j in np.ndindex(padded.shape[:2]):
        row, column = source(i - width, rows, mode), source(j - width, columns, mode)
        if row is not None and column is not None:
            padded[i, j] = image[row, column]
        elif mode == "constant":
            padded[i, j] = value
    return padded
