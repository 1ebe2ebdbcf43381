import numpy as np


def leaky_relu(x, slope=0.01):
    return np.maximum(x, slope * x)


def prelu(x, slopes):
    return np.maximum(x, 0) + slopes * np.minimum(x, 0)


def crelu(x):
    return np.concatenate([np.maximum(x, 0), np.maximum(-x, 0)], axis=-1)
