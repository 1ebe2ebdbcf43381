"""float32, a product that yields -0.0, and a warning."""

import warnings

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def relu(x):
    x = x.astype(np.float32)
    return x * (x > 0)


def relu_grad(x):
    warnings.warn("the slope at 0 is a convention", stacklevel=1)
    return np.sign(relu(x))


def rectified_feature_map(image, kernel):
    windows = sliding_window_view(image.astype(np.float32), kernel.shape)
    return relu(np.einsum("ijkl,kl->ij", windows, kernel.astype(np.float32)))
