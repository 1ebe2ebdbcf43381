"""Learning the weights by gradient descent

A network `(w, b, v, c)` has one input and one output. Neuron `i` applies ReLU, which turns
negative values into 0, to `w[i] * x + b[i]`. The output is `c` plus each neuron's result times
its `v[i]`. So far you have chosen such numbers by hand. Now the data will choose them.

## The loss and its gradient

At each point, the **error** is the network's output minus the target `y`. The **loss** is the
mean of the squared errors. Its **gradient** says, for each number in the network, how fast the
loss grows when that number grows.

The chain rule finds it, one step at a time. Take one neuron, with w = 2, b = -1, v = 3 and c = 1,
and one point, with x = 2 and y = 8. First go forwards:

```text
   input   2 * 2 - 1  =  3          output   3 * 3 + 1   = 10
   result  ReLU of 3  =  3          loss     (10 - 8)^2  =  4
```

Then go backwards, and ask how fast the loss grows with each value:

| With | It grows by | Because |
|---|---|---|
| the output | 4 | the slope of a square is twice the error |
| the neuron's result | 12 | the result is multiplied by v |
| the neuron's input | 12 | the neuron is on; if it were off, this would be 0 |
| w | 24 | w is multiplied by x |

Work out the other three yourself: you should get 12 for b, 12 for v, and 4 for c. With several
points, the loss is a mean, and so is its gradient.

## Going downhill

**Gradient descent** moves every number a little *against* its gradient, and repeats. The step is
the gradient times a **learning rate**. If the rate is too small, you never arrive. If it is too
large, each step overshoots and the loss explodes. Print the loss now and then, and you will see
which it is. For the data here, a rate near 0.1 and a few hundred steps are plenty.

A neuron that is off at every point gets no gradient and never learns, so the start matters.
`starting_network` gives you a good one, with its kinks spread over the data.

If the kinks stayed where they start, a formula could give the best `v` and `c` at once. But no
formula says where the kinks belong, and none trains a deeper network. Gradient descent does both,
so that is what you write here.
"""

import numpy as np

# given
Network = tuple[np.ndarray, np.ndarray, np.ndarray, float]


# given
def starting_network(x: np.ndarray, y: np.ndarray, n_neurons: int) -> Network:
    """A flat line at the mean of `y`, with neurons that face outwards from the middle of `x`."""
    kinks = np.linspace(np.min(x), np.max(x), n_neurons + 2)[1:-1]
    w = np.where(kinks < np.mean(kinks), -2.0, 2.0)
    return w, -w * kinks, np.zeros(n_neurons), float(np.mean(y))


def relu_net_gradients(
    x: np.ndarray, y: np.ndarray, w: np.ndarray, b: np.ndarray, v: np.ndarray, c: float
) -> Network:
    """Return `(dw, db, dv, dc)`: the gradient of the mean squared error over all the points.

    `x` and `y` are 1-D with an entry per point, and `w`, `b` and `v` with an entry per neuron.
    All hold floats; leave them unchanged. `dw`, `db` and `dv` have an entry per neuron, and `dc`
    is a number. Where a neuron's input is exactly 0, take ReLU's slope to be 0.

    >>> x, y = np.array([2.0]), np.array([8.0])
    >>> w, b, v = np.array([2.0]), np.array([-1.0]), np.array([3.0])
    >>> dw, db, dv, dc = relu_net_gradients(x, y, w, b, v, 1.0)
    >>> dw.tolist(), db.tolist(), dv.tolist(), float(dc)
    ([24.0], [12.0], [12.0], 4.0)
    """
    raise NotImplementedError


def train_relu_net(x: np.ndarray, y: np.ndarray, n_neurons: int) -> Network:
    """Return a network `(w, b, v, c)` of at most `n_neurons` neurons, fitted by gradient descent.

    `x` holds about 20 points from -1 to 1, `y` is a smooth bowl or hill between -3 and 3, and
    `n_neurons` is from 6 to 8. Leave `x` and `y` unchanged. A call may take up to 3 seconds.

    Write the descent yourself, and let `w` and `b` learn too, so that the kinks depend on `y`.
    Any start, momentum, Adam and minibatches are fine. It earns nothing to solve equations for
    the weights or to put corners on the data, whether by hand or with `lstsq`, `solve`, `inv`,
    `pinv`, `polyfit`, a matrix factorisation or SciPy.

    The network is judged at other points between -1 and 1, by its mean squared error there as a
    share of the best flat line's. On every curve, below 10% earns full marks and below 50% half.
    """
    raise NotImplementedError
