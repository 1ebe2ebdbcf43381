"""ReLU as a switch"""

import numpy as np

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
    a = -5.0
    b = 2.0
    return a, b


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
