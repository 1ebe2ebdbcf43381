r"""Relatives of ReLU

ReLU keeps positive values and turns the rest into 0. That has a price. A unit whose input is
always negative gives 0 and has a slope of 0, so it never learns again: it is **dead**. Here are
three ways to keep something of the negative side.

## Leaky ReLU

Positive values pass as they are. The others are multiplied by a `slope`, usually a small one:

```text
       ReLU                 leaky ReLU

         |   /                  |   /
         |  /                   |  /
         | /                    | /
  _______|/___           _______|/___
         |                __..--|
         |           ..--'      |
```

With a slope of 0.1, the values `-20, 0, 3` become `-2, 0, 3`. With a slope of 2 they become
`-40, 0, 3`: the positive side never changes.

## PReLU

Why choose the slope by hand? The **parametric** ReLU (He et al., 2015) learns it, with one slope
for each channel. Channels are the last axis. With the slopes 0.5 and 2:

```text
  -4  -4          -2  -8
   6  -1    ->     6  -2
```

## CReLU

Early layers often learn their filters in opposite pairs, one for each sign of an edge. The
**concatenated** ReLU saves them the trouble by reporting both signs. It gives the ReLU of the
input, followed by the ReLU of the input's negation, and so doubles the channels:

```text
   3  -2   0    ->    3  0  0    0  2  0
```

Nothing is lost, and nothing is negative. The C does not stand for "clipped".
"""

import numpy as np


def leaky_relu(x: np.ndarray, slope: float = 0.01) -> np.ndarray:
    """Return a new array like `x`, with each negative value multiplied by `slope`.

    `x` is an array of floats, with any shape. Leave it unchanged. `slope` may be any number:
    0, negative, or above 1.

    >>> leaky_relu(np.array([-20.0, 0.0, 3.0]), slope=2).tolist()
    [-40.0, 0.0, 3.0]
    """
    raise NotImplementedError


def prelu(x: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Return a new array like `x`, with each negative value multiplied by its channel's slope.

    `x` is an array of floats with one or more axes, the last of which holds the channels.
    `slopes` has one number per channel, of any sign or size. Leave both unchanged.

    >>> prelu(np.array([[-4.0, -4.0], [6.0, -1.0]]), np.array([0.5, 2.0])).tolist()
    [[-2.0, -8.0], [6.0, -2.0]]
    """
    raise NotImplementedError


def crelu(x: np.ndarray) -> np.ndarray:
    """Return the ReLU of `x`, followed along the last axis by the ReLU of its negation.

    `x` is an array of floats with one or more axes. Leave it unchanged. The result's last axis is
    twice as long.

    >>> crelu(np.array([3.0, -2.0, 1.0])).tolist()
    [3.0, 0.0, 1.0, 0.0, 2.0, 0.0]
    """
    raise NotImplementedError
