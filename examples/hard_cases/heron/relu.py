import numpy as np


def relu(x):
    return np.where(x > 0, x, 0)


def relu_grad(x):
    return (x > 0).astype(float)


def rectified_feature_map(image, kernel):
    windows = np.lib.stride_tricks.sliding_window_view(image, kernel.shape)
    return relu(np.tensordot(windows, kernel, axes=2))
