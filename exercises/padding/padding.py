"""Padding: what lies beyond the edge

A window cannot be centred on a pixel at the edge of an image, because part of it would hang over.
So each convolution shrinks the image a little, and reads the border less often than the middle.
**Padding** cures both by putting a frame round the image first.

Nobody knows what lay beyond the edge, so the frame is made up. Here are four ways to pad the row
`1 2 3` with a width of 2:

```text
 zero       0 0 | 1 2 3 | 0 0    the usual choice
 constant   9 9 | 1 2 3 | 9 9    any value you like, here 9
 edge       1 1 | 1 2 3 | 3 3    repeats the nearest pixel
 reflect    3 2 | 1 2 3 | 2 1    mirrors, without repeating the edge
```

An image gets its frame on all four sides, corners included. To see what goes in a corner, pad
the rows first and then pad the columns of that result. With a width of 1:

```text
                 edge            reflect

               1 1 2 3 3        5 4 5 6 5
   1 2 3       1 1 2 3 3        2 1 2 3 2
   4 5 6       4 4 5 6 6        5 4 5 6 5
               4 4 5 6 6        2 1 2 3 2
```

Our images have the shape `(height, width, channels)`. Red, green and blue are not places, so
there is nothing beyond them to make up: each channel gets its own frame, and the number of
channels stays the same.
"""

import numpy as np


def pad_image(image: np.ndarray, width: int, mode: str = "zero", value: float = 0) -> np.ndarray:
    """Return the image with a frame of `width` pixels on all four sides.

    `image` is an array of floats, `(height, width, channels)`, and need not be square. Do not pad
    the channels, and leave `image` unchanged. `width` may be 0.

    `mode` is "zero", "constant", "edge" or "reflect", as in the lesson. Only "constant" uses
    `value`, which may be a fraction. For "reflect" the frame is narrower than both sides of the
    image; in the other modes it may be wider.

    >>> image = np.array([[[1.0], [2.0]]])
    >>> pad_image(image, 1, "constant", 9)[:, :, 0].tolist()
    [[9.0, 9.0, 9.0, 9.0], [9.0, 1.0, 2.0, 9.0], [9.0, 9.0, 9.0, 9.0]]
    """
    raise NotImplementedError
