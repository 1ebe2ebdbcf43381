"""A convolutional layer

A **filter** is a small block of weights. Lay it on the image, multiply each value by the weight
that lies on it, add everything up, and add the filter's **bias**. That makes one number of the
output. Then move the filter on. Neural networks do not flip the filter, although the convolution
of signal processing does.

```text
    image         filter      bias       output

   1  2  0  1
   0  1  3  1      1   0       10       10   9   9
   2  1  0  0      0  -1                 9  11  13
```

At the top left the filter covers 1, 2, 0 and 1. The products are 1, 0, 0 and -1. They add up to
0, and the bias makes it 10. Check the 13 at the bottom right yourself.

## Stride and padding

The **stride** is how far the filter moves between stops, both across and down. It stops only
where it fits completely. With a stride of 2, the output above would be just `10 9`. **Padding**
first frames the image with zeros, on all four sides.

## Channels and filters

An image has the shape `(height, width, channels)`. A filter is as deep as the image, and its one
sum runs over *all* the channels. A layer has several filters, and each makes one channel of the
output:

```text
    image          filters                   output: (4, 6, 2)

  (5, 7, 3) --+--  filters[0], bias[0]  -->  output[:, :, 0]
              +--  filters[1], bias[1]  -->  output[:, :, 1]
                   each (2, 2, 3)
```

Plain loops are welcome: the tests use small images.
"""

import numpy as np


def conv2d(
    image: np.ndarray, filters: np.ndarray, bias: np.ndarray, stride: int = 1, padding: int = 0
) -> np.ndarray:
    """Return the layer's output, of shape `(out_height, out_width, n_filters)`. Apply no ReLU.

    `image` is `(height, width, channels)`, `filters` is `(n_filters, kh, kw, channels)` and `bias`
    is `(n_filters,)`. Neither image nor filter need be square. Pad height and width with zeros.
    The filter always fits the padded image; windows that would hang over the edge are left out.

    An image of integers may meet filters of fractions: keep the fractions in the result. Leave
    the arguments unchanged.

    >>> image = np.array([[1, 2, 0, 1], [0, 1, 3, 1], [2, 1, 0, 0]]).reshape(3, 4, 1)
    >>> filters = np.array([[1, 0], [0, -1]]).reshape(1, 2, 2, 1)
    >>> conv2d(image, filters, np.array([10]))[:, :, 0].tolist()
    [[10, 9, 9], [9, 11, 13]]
    """
    padded = np.pad(image, [(padding, padding), (padding, padding), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, filters.shape[1:3], axis=(0, 1))
    return np.einsum("yxcij,fijc->yxf", windows[::stride, ::stride], filters) + bias
