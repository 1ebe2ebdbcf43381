import numpy as np

from grader import mistake

from .convolution import conv2d


def _frame(image, padding):
    return np.pad(image, [(padding, padding), (padding, padding), (0, 0)])


def _sized_by(stops, image, filters, bias, stride, padding):
    """`stops(room)` counts the stops from the cells ahead of the first window."""
    padded, (n_filters, kh, kw, _) = _frame(image, padding), filters.shape
    result = np.zeros((stops(padded.shape[0] - kh), stops(padded.shape[1] - kw), n_filters))
    for i, j in np.ndindex(result.shape[:2]):
        window = padded[i * stride :, j * stride :][:kh, :kw]
        result[i, j] = (window * filters).sum(axis=(1, 2, 3)) + bias
    return result


@mistake("conv2d", hint="With a stride of 2, at which column does the second window start?")
def stride_ignored_in_start(image, filters, bias, stride=1, padding=0):
    """Your output has the right size, but the window moves by 1 whatever the stride."""
    rows, columns, _ = conv2d(image, filters, bias, stride, padding).shape
    return conv2d(image, filters, bias, 1, padding)[:rows, :columns]


@mistake("conv2d", hint="Follow `stride` through your code.")
def stride_ignored(image, filters, bias, stride=1, padding=0):
    """The stride has no effect on your output."""
    return conv2d(image, filters, bias, 1, padding)


@mistake("conv2d", hint="The top left weight should meet the window's top left value.")
def kernel_flipped(image, filters, bias, stride=1, padding=0):
    """You flip the filter, as signal processing does. Neural networks do not."""
    return conv2d(image, filters[:, ::-1, ::-1], bias, stride, padding)


@mistake("conv2d", hint="How many times should the bias count towards one output value?")
def bias_added_before_sum(image, filters, bias, stride=1, padding=0):
    """You add the bias before the sum is complete, so it counts several times."""
    return conv2d(image, filters, bias * filters[0].size, stride, padding)


@mistake("conv2d", name="bias_added_before_sum")
def bias_per_channel(image, filters, bias, stride=1, padding=0):
    return conv2d(image, filters, bias * image.shape[2], stride, padding)


@mistake("conv2d", name="bias_added_before_sum")
def bias_per_pixel(image, filters, bias, stride=1, padding=0):
    return conv2d(image, filters, bias * filters[0, :, :, 0].size, stride, padding)


@mistake("conv2d", hint="Follow `bias` through your code.")
def bias_forgotten(image, filters, bias, stride=1, padding=0):
    """The bias has no effect on your output."""
    return conv2d(image, filters, 0, stride, padding)


@mistake("conv2d", hint="Each filter has a bias of its own. Which index picks it?")
def one_bias_for_all(image, filters, bias, stride=1, padding=0):
    """All your filters get the same bias."""
    return conv2d(image, filters, bias[0], stride, padding)


@mistake("conv2d", name="one_bias_for_all")
def all_biases_for_each(image, filters, bias, stride=1, padding=0):
    return conv2d(image, filters, bias.sum(), stride, padding)


@mistake("conv2d", hint="Which index should choose the window's columns?")
def row_index_for_column(image, filters, bias, stride=1, padding=0):
    """Your window does not move sideways: the row's index also picks its columns."""
    right = conv2d(image, filters, bias, stride, padding)
    return np.array([np.broadcast_to(row[i], row.shape) for i, row in enumerate(right)])


@mistake("conv2d", hint="A filter is as deep as the image. What does its one sum run over?")
def one_channel_only(image, filters, bias, stride=1, padding=0):
    """Only one channel of the image reaches your output."""
    return conv2d(image[..., :1], filters[..., :1], bias, stride, padding)


@mistake("conv2d", name="one_channel_only")
def last_channel_only(image, filters, bias, stride=1, padding=0):
    return conv2d(image[..., -1:], filters[..., -1:], bias, stride, padding)


@mistake("conv2d", hint="An array of integers cannot hold 0.5. Where does yours get its `dtype`?")
def truncates_to_integers(image, filters, bias, stride=1, padding=0):
    """Your output holds integers, so fractions are cut off."""
    return conv2d(image, filters, bias, stride, padding).astype(int)


@mistake("conv2d", name="truncates_to_integers")
def takes_image_dtype(image, filters, bias, stride=1, padding=0):
    return conv2d(image, filters, bias, stride, padding).astype(image.dtype)


@mistake("conv2d", hint="Print the padded image's shape. Which axes should have grown?")
def channels_padded(image, filters, bias, stride=1, padding=0):
    """You pad the channels too, so the filter no longer lines up with them."""
    padded = np.pad(image, padding)
    # As in `window * filter`: one channel is broadcast, and more raise ValueError.
    stretched = np.broadcast_to(filters, (*filters.shape[:3], padded.shape[2]))
    return conv2d(padded, stretched, bias, stride)


@mistake("conv2d", name="channels_padded")
def channels_shifted_by_padding(image, filters, bias, stride=1, padding=0):
    return conv2d(np.pad(image, padding)[..., : image.shape[2]], filters, bias, stride)


@mistake("conv2d", name="channels_padded")
def channels_counted_after_padding(image, filters, bias, stride=1, padding=0):
    if padding:
        raise IndexError
    return conv2d(image, filters, bias, stride)


@mistake("conv2d", hint="How much taller does a padding of 1 make the image?")
def padding_counted_once(image, filters, bias, stride=1, padding=0):
    """You allow for padding at only one end of each axis."""
    rows, columns, _ = np.add(image.shape, padding)
    return conv2d(_frame(image, padding)[:rows, :columns], filters, bias, stride)


@mistake("conv2d", hint="A filter of 2 fits a row of 4 in how many places?")
def plus_one_lost(image, filters, bias, stride=1, padding=0):
    """Your output lacks its last row and its last column."""
    return conv2d(image, filters, bias, stride, padding)[:-1, :-1]


@mistake("conv2d", hint="The first stop counts in full, whatever the stride.")
def plus_one_inside_division(image, filters, bias, stride=1, padding=0):
    """In the output's size, your `+ 1` has slipped inside the division by the stride."""
    return _sized_by(lambda room: (room + 1) // stride, image, filters, bias, stride, padding)


@mistake("conv2d", hint="What should happen to cells that are too few for another move?")
def rounds_up(image, filters, bias, stride=1, padding=0):
    """You round the output's size up, so the last window hangs over the edge."""
    return _sized_by(lambda room: 1 - -room // stride, image, filters, bias, stride, padding)


@mistake("conv2d", hint="Compare `6 / 2` with `6 // 2`. Which can be the size of an array?")
def true_division(image, filters, bias, stride=1, padding=0):
    """Your output's size comes out as a float."""
    return _sized_by(lambda room: room / stride + 1, image, filters, bias, stride, padding)


@mistake("conv2d", hint="Images need not be square. Which axis is the width?")
def width_from_height(image, filters, bias, stride=1, padding=0):
    """You work out the output's width from the height."""
    right = conv2d(image, filters, bias, stride, padding)
    return right[:, : len(right)]


@mistake("conv2d", hint="In this course the channels are the last axis.")
def filters_on_first_axis(image, filters, bias, stride=1, padding=0):
    """Your values are right, but the filters are on the first axis."""
    return np.moveaxis(conv2d(image, filters, bias, stride, padding), 2, 0)


@mistake("conv2d", hint="ReLU is a step of its own, after this layer.")
def applies_relu(image, filters, bias, stride=1, padding=0):
    """You switch off the negative outputs."""
    return np.maximum(conv2d(image, filters, bias, stride, padding), 0)


@mistake("conv2d", hint="A slice is a view: writing to a window writes to the image.")
def works_in_place(image, filters, bias, stride=1, padding=0):
    """You overwrite one of the caller's arrays."""
    result = conv2d(image, filters, bias, stride, padding)
    image[...] = 0
    return result
