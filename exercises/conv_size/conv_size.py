"""The size of a convolution's output

A convolution slides a small window, the **kernel**, over an image and writes down one number
wherever it stops. So the output is as long as the number of stops. Rows and columns work alike,
which lets us study a single row.

## Stride

The **stride** is how far the window moves between stops. Here a kernel of 3 crosses 7 cells with
a stride of 2:

```text
 1  2  3  4  5  6  7
[-------]                 stop 1
      [-------]           stop 2
            [-------]     stop 3
```

At its first stop the window has 4 cells ahead of it. That is room for 2 moves, which makes 3
stops. With a stride of 1 there would be 5 stops.

With a stride of 3 the window covers cells 1 to 3, then 4 to 6. One more move would take it over
the edge, so that move is not made: sizes round **down**, as they do in PyTorch. The output has
2 values, and cell 7 is never read.

## Padding

**Padding** adds cells, usually zeros, at *both* ends. A padding of 1 rescues cell 7:

```text
 0  1  2  3  4  5  6  7  0
[-------]                       stop 1
         [-------]              stop 2
                  [-------]     stop 3
```

The last window now ends exactly at the edge. `min_padding` looks for the least padding that does
this. Sometimes there is none: try 8 cells with a kernel of 3 and a stride of 2.

## Channels and filters

An image has the shape `(height, width, channels)`; a colour photo has 3 channels. A **filter**
looks at a square window through *all* the channels at once, with a weight for each value it
sees, and adds one **bias**. It uses the same weights at every stop. Each filter makes one
channel of the output.

Take a photo of shape `(32, 32, 3)` and 4 filters with a kernel of 5. The output has the shape
`(28, 28, 4)`. Behind each of its values stand 75 input values, its **receptive field**. The whole
layer has just 304 numbers to learn, however large the photo.
"""


def conv_output_size(n: int, kernel: int, stride: int = 1, padding: int = 0) -> int:
    """Return the number of stops along `n` cells with `padding` more at each end.

    Count only windows that fit completely, and return an integer: 28, not 28.0.
    Raise ValueError if the kernel is larger than the padded input.

    >>> conv_output_size(32, 5)
    28
    >>> conv_output_size(7, 3, stride=3, padding=1)
    3
    """
    raise NotImplementedError


def conv_output_shape(
    input_shape: tuple[int, int, int],
    n_filters: int,
    kernel: int,
    stride: int = 1,
    padding: int = 0,
) -> tuple[int, int, int]:
    """Return the `(height, width, channels)` of the layer's output, as integers.

    `input_shape` is `(height, width, channels)` too, and need not be square. Kernel, stride and
    padding apply to both height and width. The kernel always fits the padded input.

    >>> conv_output_shape((32, 32, 3), n_filters=4, kernel=5)
    (28, 28, 4)
    """
    raise NotImplementedError


def min_padding(n: int, kernel: int, stride: int) -> int | None:
    """Return the least padding per side at which the last window ends exactly at the edge.

    The kernel must also fit the padded input; it may be much larger than `n`. The stride may be
    larger than the kernel. The answer may be 0. Return None if no padding will do.

    >>> min_padding(7, 3, 3)
    1
    >>> min_padding(7, 3, 2)
    0
    >>> print(min_padding(8, 3, 2))
    None
    """
    raise NotImplementedError


def receptive_field_size(kernel: int, channels: int) -> int:
    """Return how many input values stand behind one output value.

    >>> receptive_field_size(kernel=5, channels=3)
    75
    """
    raise NotImplementedError


def conv_parameter_count(kernel: int, channels: int, n_filters: int) -> int:
    """Return how many numbers the layer learns: the weights and the bias of every filter.

    >>> conv_parameter_count(kernel=5, channels=3, n_filters=4)
    304
    """
    raise NotImplementedError
