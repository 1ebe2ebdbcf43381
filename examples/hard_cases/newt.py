import numpy as np


def conv_output_size(n, kernel, stride=1, padding=0):
    if kernel > n + 2 * padding:
        raise ValueError("kernel too large")
    return (n - kernel + 2 * padding) // stride + 1


def conv_output_shape(input_shape, n_filters, kernel, stride=1, padding=0):
    h = conv_output_size(input_shape[0], kernel, stride, padding)
    w = conv_output_size(input_shape[1], kernel, stride, padding)
    print((h, w, n_filters))


def min_pading(n, kernel, stride):
    for p in range(kernel + stride + 1):
        if n + 2 * p >= kernel and (n + 2 * p - kernel) % stride == 0:
            return p
    return None


def receptive_field_size(kernel, channels):
    return kernel**2 * channels


def conv_parameter_count(kernel, channels, n_filters):
    return n_filters * (receptive_field_size(kernel, channels) + 1)


def relu(x):
    return np.maximum(0, x)


def relu_grad(x):
    return (x > 0).astype(float)


def rectified_feature_map(image, kernel):
    kh, kw = kernel.shape
    out = np.zeros((image.shape[0] - kh + 1, image.shape[1] - kw + 1))
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = np.sum(image[i:i + kh, i:i + kw] * kernel)
    return relu(out)


def sum_of_relus(x, weights, biases):
    total = np.zeros(len(x))
    for w, b in zip(weights, biases):
        total += np.maximum(w * x + b, 0)
    return total


def three_segment_neurons():
    weights = [-2, 1, 2]
    biases = [2, -1, -4]
    return weights, biases
