# All four exercises in one file
import numpy as np


def conv_output_size(n, kernel, stride=1, padding=0):
    starts = range(-padding, n + padding - kernel + 1, stride)
    if len(starts) == 0:
        raise ValueError(f"a kernel of {kernel} does not fit")
    return len(starts)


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
    return n_filters * (receptive_field_size(kernel, channels) + 1)


def relu(x):
    return x * (x > 0)


def relu_grad(x):
    return x > 0


def rectified_feature_map(image, kernel):
    windows = np.lib.stride_tricks.sliding_window_view(image, kernel.shape)
    return relu(np.tensordot(windows, kernel, axes=2))


def sum_of_relus(x, weights, biases):
    total = np.zeros(len(x))
    for w, b in zip(weights, biases):
        total += np.maximum(w * x + b, 0)
    return total


def three_segment_neurons():
    weights = [-2, 1, 2]
    biases = [2, -1, -4]
    return weights, biases


def fit_piecewise(xs, ys):
    slopes = (ys[1:] - ys[:-1]) / (xs[1:] - xs[:-1])
    v = slopes - np.r_[0, slopes[:-1]]
    return np.ones_like(v), -xs[:-1], v, ys[0]


print(conv_output_size(32, 5))
print(relu(np.array([-1, 2])))
