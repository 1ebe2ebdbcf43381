r"""Three neurons, three segments

A **neuron** with one input multiplies it by a **weight**, adds a **bias**, and applies ReLU,
which turns a negative result into 0. Its graph is a floor and a ramp. They meet at the **kink**,
where `weight * x + bias` is 0. The weight is the ramp's slope, and its sign decides on which side
of the kink the neuron is on:

```text
   weight 1, bias -4           weight -1, bias 4

              /                   \
             /                     \
    ________/                       \________
            4                       4
```

## Adding neurons

Add neurons together and you get a line that bends at every kink. Suppose we want one that is flat
up to x = 1, then climbs with a slope of 4, and from x = 5 on with a slope of 10.

The first bend takes a neuron with weight 4. To put its kink at 1, the bias must be -4.

For the second bend it is tempting to take a weight of 10. But a neuron that has switched on
**stays on**: past x = 5 the first one still brings its slope of 4. The second only has to add the
missing 6, and a bias of -30 puts its kink at 5.

| x | 0 | 1 | 3 | 5 | 6 |
|---|---|---|---|---|---|
| weight 4, bias -4 | 0 | 0 | 8 | 16 | 20 |
| weight 6, bias -30 | 0 | 0 | 0 | 0 | 6 |
| sum | 0 | 0 | 8 | 16 | 26 |

## Your curve

Find three neurons whose sum joins these four points with straight lines:

```text
  4 |                 * (3, 4)
    |                /
  3 |               /
    |              /
  2 * (0, 2)      /
    | \          /
  1 |  \       _* (2, 1)
    |   \   _-'
  0 +-----*-----+-----+
    0     1     2     3
```
"""

import numpy as np


def sum_of_relus(x: np.ndarray, weights: np.ndarray, biases: np.ndarray) -> np.ndarray:
    """Return the sum of the neurons' outputs at each point of `x`.

    All three are 1-D arrays of floats. Neuron `i` has `weights[i]` and `biases[i]`, and there
    may be any number of neurons from one up. The result is as long as `x`. Leave the arguments
    unchanged.

    >>> x = np.array([0.0, 1.0, 3.0, 5.0, 6.0])
    >>> sum_of_relus(x, np.array([4.0, 6.0]), np.array([-4.0, -30.0])).tolist()
    [0.0, 0.0, 8.0, 16.0, 26.0]
    """
    raise NotImplementedError


def three_segment_neurons() -> tuple[list[float], list[float]]:
    """Return `(weights, biases)`: three numbers each, for three neurons in any order.

    From x = 0 to x = 3, the sum of the neurons must run in straight lines through (0, 2),
    (1, 0), (2, 1) and (3, 4). Work the numbers out on paper.
    """
    raise NotImplementedError
