"""Pooling: a summary of each window

Once a filter has found an edge, it hardly matters at exactly which pixel. **Pooling** shrinks a
feature map by replacing each window with one number. **Max pooling** keeps the largest value:
"was the feature anywhere in here?" **Average pooling** keeps the mean: "how much of it was there?"

Two numbers describe it. The `size` is the side of the square window, and the `stride` is how far
the window moves between stops. With both at 2:

```text
     feature map            max         average

    1   3 | -2  -4
    2   6 | -1  -5         6  -1        3  -3
   -------+-------
    0   4 |  7   1         4   7        2   4
    2   2 |  5   3
```

The two need not be equal. AlexNet has a size of 3 and a stride of 2, so its windows overlap:

```text
 1  2  3  4  5  6  7  8
[-------]
      [-------]
            [-------]
```

There is no padding, and a window that would hang over the edge is left out. Here that gives 3
outputs, and cell 8 is never read.

A feature map has the shape `(height, width, channels)`, with one feature in each channel.
Pooling never mixes them: it summarises each channel on its own. And it has no weights to learn.
"""

import numpy as np


def max_pool(feature_map: np.ndarray, size: int, stride: int) -> np.ndarray:
    """Return the largest value of each window, as `(out_height, out_width, channels)`.

    `feature_map` is `(height, width, channels)` and need not be square. It holds integers or
    floats, of either sign and any magnitude. The stride may be smaller or larger than `size`.
    One window always fits; those that do not are left out. Leave `feature_map` unchanged.

    >>> feature_map = np.array([[1, 3, -2, -4], [2, 6, -1, -5]]).reshape(2, 4, 1)
    >>> max_pool(feature_map, size=2, stride=2)[:, :, 0].tolist()
    [[6, -1]]
    """
    raise NotImplementedError


def avg_pool(feature_map: np.ndarray, size: int, stride: int) -> np.ndarray:
    """Return the mean of each window, as `(out_height, out_width, channels)`.

    The arguments and windows are as for `max_pool`. The mean of integers may be a fraction.
    Leave `feature_map` unchanged.

    >>> feature_map = np.array([[1, 3, -2, -4], [2, 7, -1, -5]]).reshape(2, 4, 1)
    >>> avg_pool(feature_map, size=2, stride=2)[:, :, 0].tolist()
    [[3.25, -3.0]]
    """
    raise NotImplementedError
