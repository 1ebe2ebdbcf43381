"""ReLU as a switch

A **dense layer** `(W, b)` turns a vector `x` into `W @ x + b`. `W` has a row for each output and
a column for each input.

## Without ReLU, depth is wasted

Take two layers with one input and one output each. The first gives `2x + 1`. The second
multiplies what it receives by 3 and adds 4:

```text
   x  -->  2x + 1  -->  3 (2x + 1) + 4  =  6x + 7
```

Together they are just one layer, with weight 6 and bias 7. Notice that the first bias passed
through the second weight. The same happens with matrices, and with any number of layers.

## ReLU breaks the rule

Multiplying by a weight is **additive**: you may add two inputs first, or add their results
afterwards, and get the same. ReLU keeps a positive value and turns the rest into 0, and it is
not additive. You will find two numbers that prove it.

## But only by switching

Think of each ReLU as a switch. If its input is above 0 it **conducts**, and passes the value on
untouched. Otherwise it is off, and passes nothing. Here is a network at x = 3:

```text
         .-- 2x + 1 =  7 -- on  -- times 3 --.
 x = 3 --+                                   +-- plus 4 = 25
         '-- -x + 1 = -2 -- off    times 5 --'
```

Move x a little and no switch changes. The lower path stays cut, its bias included, so near x = 3
the network *is* `6x + 7`. At x = 0 both switches conduct, and it is `x + 12`. A ReLU network is a
patchwork of single layers, and the switches choose the patch.
"""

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
    weights, bias = layers[0]
    for next_weights, next_bias in layers[1:]:
        weights, bias = next_weights @ weights, next_weights @ bias + next_bias
    return weights, bias


def additivity_counterexample() -> tuple[float, float]:
    """Return any two finite numbers `(a, b)` for which `relu(a + b) != relu(a) + relu(b)`."""
    return 1.0, -1.0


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
    for weights, bias in layers[:-1]:
        x = np.maximum(weights @ x + bias, 0)
        switches.append(x > 0)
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
    switched = [
        (weights * on[:, None], bias * on)
        for (weights, bias), on in zip(layers[:-1], relu_switches(layers, x), strict=True)
    ]
    return collapse_linear([*switched, layers[-1]])
