"""ReLU assignment, all four parts"""

import numpy as np


def relu(x: np.ndarray) -> np.ndarray:
    """Return a new array like `x`, with 0 in place of each negative value.

    `x` is an array of integers or floats, with any shape. Leave it unchanged.

    >>> relu(np.array([[2, 1, -1], [-1, 1, 3], [2, 1, -5]])).tolist()
    [[2, 1, 0], [0, 1, 3], [2, 1, 0]]
    """
    return np.maximum(x, 0)


def relu_grad(x: np.ndarray) -> np.ndarray:
    """Return ReLU's slope at each value: 1 where it is above 0, and otherwise 0, also at 0.

    `x` is an array of integers or floats, with any shape. Leave it unchanged.

    >>> relu_grad(np.array([-2.0, 0.0, 0.5, 1000.0])).tolist()
    [0.0, 0.0, 1.0, 1.0]
    """
    grad = np.zeros(x.shape)
    grad[x > 0] = 1
    return grad


def rectified_feature_map(image: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """Return the feature map of a 2-D image and a 2-D kernel, after ReLU.

    Move the kernel one pixel at a time, with no padding, and do not flip it. It always fits.
    Neither array need be square. An image of integers may meet a kernel of fractions: keep the
    fractions in the result. Leave both arrays unchanged.

    >>> image = np.array([[1, 5, 5, 2], [0, 0, 3, 1]])
    >>> rectified_feature_map(image, np.array([[-1, 1]])).tolist()
    [[4, 0, 0], [0, 3, 0]]
    """
    kh, kw = kernel.shape
    out = np.zeros((image.shape[0] - kh + 1, image.shape[1] - kw + 1))
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = np.sum(image[i:i+kh, j:j+kw] * kernel)
    return relu(out)


def leaky_relu(x: np.ndarray, slope: float = 0.01) -> np.ndarray:
    """Return a new array like `x`, with each negative value multiplied by `slope`.

    `x` is an array of floats, with any shape. Leave it unchanged. `slope` may be any number:
    0, negative, or above 1.

    >>> leaky_relu(np.array([-20.0, 0.0, 3.0]), slope=2).tolist()
    [-40.0, 0.0, 3.0]
    """
    return np.maximum(x, 0) + slope * np.minimum(x, 0)


def prelu(x: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Return a new array like `x`, with each negative value multiplied by its channel's slope.

    `x` is an array of floats with one or more axes, the last of which holds the channels.
    `slopes` has one number per channel, of any sign or size. Leave both unchanged.

    >>> prelu(np.array([[-4.0, -4.0], [6.0, -1.0]]), np.array([0.5, 2.0])).tolist()
    [[-2.0, -8.0], [6.0, -2.0]]
    """
    return np.where(x > 0, x, slopes * x)


def crelu(x: np.ndarray) -> np.ndarray:
    """Return the ReLU of `x`, followed along the last axis by the ReLU of its negation.

    `x` is an array of floats with one or more axes. Leave it unchanged. The result's last axis is
    twice as long.

    >>> crelu(np.array([3.0, -2.0, 1.0])).tolist()
    [3.0, 0.0, 1.0, 0.0, 2.0, 0.0]
    """
    return np.concatenate([np.maximum(x, 0), np.maximum(-x, 0)], axis=-1)

# given
Layer = tuple[np.ndarray, np.ndarray]


def collapse_linear(layers: list[Layer]) -> Layer:
    """Return the one `(W, b)` that does the same as `layers`, applied in order with no ReLU.

    There are one or more layers, of floats, and their widths may differ. `W` is
    `(outputs, inputs)` and `b` is `(outputs,)`. Leave the list and its arrays unchanged.

    >>> layers = [(np.array([[2.0]]), np.array([1.0])), (np.array([[3.0]]), np.array([4.0]))]
    >>> W, b = collapse_linear(layers)
    >>> W.tolist(), b.tolist()
    ([[6.0]], [7.0])
    """
    W, b = layers[0]
    for W2, b2 in layers[1:]:
        W = W2 @ W
        b = W2 @ b + b2
    return W, b


def additivity_counterexample() -> tuple[float, float]:
    """Return any two finite numbers `(a, b)` for which `relu(a + b) != relu(a) + relu(b)`."""
    return (3, -2)  # relu(1) = 1 but 3 + 0 = 3


def relu_switches(layers: list[Layer], x: np.ndarray) -> list[np.ndarray]:
    """Return which units conduct for the vector `x`: a list with a boolean array per ReLU layer.

    ReLU follows every layer but the last, so a single layer gives an empty list. A unit conducts
    when its input is above 0; at exactly 0 it is off. Leave the arguments unchanged.

    >>> first = np.array([[2.0], [-1.0]]), np.array([1.0, 1.0])
    >>> last = np.array([[3.0, 5.0]]), np.array([4.0])
    >>> [on.tolist() for on in relu_switches([first, last], np.array([3.0]))]
    [[True, False]]
    """
    switches = []
    h = x
    for k in range(len(layers) - 1):
        W, b = layers[k]
        h = W.dot(h) + b
        on = h > 0
        switches.append(on)
        h = h * on
    return switches


def local_linear_map(layers: list[Layer], x: np.ndarray) -> Layer:
    """Return the one `(W, b)` that the network equals while its switches stay as they are at `x`.

    Network and switches are as in `relu_switches`. `W` is `(outputs, inputs)` and `b` is
    `(outputs,)`. Leave the arguments unchanged.

    >>> first = np.array([[2.0], [-1.0]]), np.array([1.0, 1.0])
    >>> last = np.array([[3.0, 5.0]]), np.array([4.0])
    >>> W, b = local_linear_map([first, last], np.array([3.0]))
    >>> W.tolist(), b.tolist()
    ([[6.0]], [7.0])
    """
    cut = []
    for (W, b), on in zip(layers, relu_switches(layers, x)):
        cut.append((W * on[:, None], b * on))
    return collapse_linear(cut + [layers[-1]])


def two_sided_layer(x: np.ndarray, w_pos: np.ndarray, w_neg: np.ndarray) -> np.ndarray:
    """Return the layer's output for the vector `x`, of shape `(outputs,)`.

    Input `i` adds `x[i]` times column `i` of `w_pos` if `x[i]` is above 0, and otherwise `x[i]`
    times column `i` of `w_neg`. Both matrices are `(outputs, inputs)` and need not be square.
    All three arrays hold floats. Leave them unchanged.

    >>> w_pos, w_neg = np.array([[1.0, 5.0], [4.0, 6.0]]), np.array([[7.0, 2.0], [8.0, -1.0]])
    >>> two_sided_layer(np.array([2.0, -3.0]), w_pos, w_neg).tolist()
    [-4.0, 11.0]
    """
    return w_pos @ np.maximum(x, 0) + w_neg @ np.minimum(x, 0)


def as_crelu_weights(w_pos: np.ndarray, w_neg: np.ndarray) -> np.ndarray:
    """Return the `W` for which `W @ crelu(x)` equals the two-sided layer's output, for every `x`.

    Both matrices are `(outputs, inputs)`, of floats, and need not be square. Leave them
    unchanged. `W` is `(outputs, 2 * inputs)`.
    """
    return np.hstack([w_pos, -w_neg])
