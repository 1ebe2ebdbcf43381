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
    n = layers[0][0].shape[1]
    weight, bias = np.eye(n), np.zeros(n)
    for w, b in layers:
        weight = np.dot(w, weight)
        bias = np.dot(w, bias) + b
    return weight, bias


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
    masks = []
    for W, b in layers[:-1]:
        z = W @ x + b
        masks.append(z > 0)
        x = np.maximum(z, 0)
    return masks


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
    masks = relu_switches(layers, x)
    new_layers = []
    for i, mask in enumerate(masks):
        D = np.diag(mask.astype(float))
        new_layers.append((D @ layers[i][0], D @ layers[i][1]))
    new_layers.append(layers[-1])
    return collapse_linear(new_layers)
