"""Stacking layers: from details to context

A convolutional network is a stack of layers, each sliding a window over the output of the one
before. We describe a layer by a dict that always has these five keys:

| Key | Meaning |
|---|---|
| `kernel` | how many cells the window reads along each axis |
| `stride` | how far the window moves between stops |
| `padding` | how many cells are added at each end of each axis |
| `dilation` | the distance between the cells that the window reads; 1 means neighbours |
| `filters` | the number of output channels, or `None` for pooling, which keeps the channels |

## Shapes

Along each axis, a layer's output has one value for each stop at which the window fits
completely. Dilation spreads the window out without reading more cells:

```text
 x  x  x                  kernel 3, dilation 1: spans 3 cells
 x  .  x  .  x            kernel 3, dilation 2: spans 5 cells
 x  .  .  x  .  .  x      kernel 3, dilation 3: spans 7 cells
```

Take 10 cells, with a padding of 1, a kernel of 3, a dilation of 2 and a stride of 2. The padded
row has 12 cells and the window spans 5, which leaves 7 ahead of it. That is room for 3 whole
moves, so there are 4 stops.

## What one value can see

Each layer looks only at neighbours, but its neighbours have already looked at theirs. The stretch
of the *input* behind one value of the last layer is its **receptive field**. Here a kernel of 3
with a stride of 2 is followed by another kernel of 3:

```text
 layer 2              o
                .-----+-----.
 layer 1        a     b     c
             .--+--.--+--.--+--.
 input       1  2  3  4  5  6  7
```

`a` alone sees 3 pixels. Because of the stride, `b` lies 2 pixels further on, so `b` and `c` each
add 2 more: `o` sees 7. Strides pile up from layer to layer, and so the field grows fast. In
AlexNet, the network that won the ImageNet contest of 2012, the first layer sees 11 pixels: an
edge. The last sees 195 of the picture's 227: a whole animal.
"""

# given
ALEXNET = [
    {"kernel": 11, "stride": 4, "padding": 0, "dilation": 1, "filters": 96},
    {"kernel": 3, "stride": 2, "padding": 0, "dilation": 1, "filters": None},
    {"kernel": 5, "stride": 1, "padding": 2, "dilation": 1, "filters": 256},
    {"kernel": 3, "stride": 2, "padding": 0, "dilation": 1, "filters": None},
    {"kernel": 3, "stride": 1, "padding": 1, "dilation": 1, "filters": 384},
    {"kernel": 3, "stride": 1, "padding": 1, "dilation": 1, "filters": 384},
    {"kernel": 3, "stride": 1, "padding": 1, "dilation": 1, "filters": 256},
    {"kernel": 3, "stride": 2, "padding": 0, "dilation": 1, "filters": None},
]


def stack_shapes(
    input_shape: tuple[int, int, int], layers: list[dict]
) -> list[tuple[int, int, int]]:
    """Return the `(height, width, channels)` after each layer, as integers: 55, not 55.0.

    The list has one shape per layer, and does not start with `input_shape`. The input need not
    be square. There is at least one layer, every window fits, and sizes round down. Leave
    `layers` unchanged.

    >>> stack_shapes((227, 227, 3), ALEXNET)[:2]
    [(55, 55, 96), (27, 27, 96)]
    >>> [shape[0] for shape in stack_shapes((227, 227, 3), ALEXNET)]
    [55, 27, 27, 13, 13, 13, 13, 6]
    """
    raise NotImplementedError


def stack_receptive_field(layers: list[dict]) -> int:
    """Return the side, in input pixels, of the square behind one value of the last layer.

    Measure from the first pixel to the last, gaps included, for a value far from the image's
    border. There is at least one layer, and pooling layers count too. Leave `layers` unchanged.

    >>> stack_receptive_field(ALEXNET)
    195
    """
    raise NotImplementedError
