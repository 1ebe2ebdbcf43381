import numpy as np


def pool(feature_map, size, stride, how):
    h, w, c = feature_map.shape
    out = np.zeros(((h - size) // stride + 1, (w - size) // stride + 1, c))
    for i, j, k in np.ndindex(out.shape):
        out[i, j, k] = how(feature_map[i * stride:i * stride + size, j * stride:j * stride + size, k])
    return out


def max_pool(feature_map, size, stride):
    return pool(feature_map, size, stride, largest)


def avg_pool(feature_map, size, stride):
    return pool(feature_map, size, stride, np.mean)


def largest(window):
    best = 0
    for value in window.flat:
        if value > best:
            best = value
    return best
