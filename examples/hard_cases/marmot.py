import numpy as np


def conv_output_size(n, kernel, stride=1, padding=0):
    return (n - kernel + 2 * padding) / stride + 1


def conv_output_shape(input_shape, n_filters, kernel, stride=1, padding=0):
    h = conv_output_size(input_shape[0], kernel, stride, padding)
    w = conv_output_size(input_shape[1], kernel, stride, padding)
    return (h, w, n_filters)


def min_padding(n, kernel, stride):
    for p in range(kernel + stride + 1):
        if n + 2 * p >= kernel and (n + 2 * p - kernel) % stride == 0:
            return p
    return None


def receptive_field_size(kernel, channels):
    return kernel**2 * channels


def conv_parameter_count(kernel, channels, n_filters):
    return n_filters * receptive_field_size(kernel, channels)


def relu(x):
    return np.max(x, 0)


def relu_grad(x):
    return (x > 0).astype(float)
