import math

from grader import mistake

from .conv_size import conv_output_shape, conv_output_size, min_padding


def _room(n, kernel, padding):
    """The cells ahead of the first window, after a check that is right."""
    if kernel > n + 2 * padding:
        raise ValueError
    return n + 2 * padding - kernel


def _shape(size_of, input_shape, n_filters, *window):
    return size_of(input_shape[0], *window), size_of(input_shape[1], *window), n_filters


# conv_output_size


@mistake("conv_output_size", hint="Can a window make half a move? Compare `7 / 2` with `7 // 2`.")
def true_division(n, kernel, stride=1, padding=0):
    """You count part of a move, so the size is not a whole number."""
    return _room(n, kernel, padding) / stride + 1


@mistake("conv_output_size", hint="Where would the window be after a move that nearly fits?")
def rounds_to_nearest(n, kernel, stride=1, padding=0):
    """You round to the nearest number, which can count a window that does not fit."""
    return round(_room(n, kernel, padding) / stride + 1)


@mistake("conv_output_size", name="rounds_to_nearest")
def rounds_moves_to_nearest(n, kernel, stride=1, padding=0):
    return round(_room(n, kernel, padding) / stride) + 1


@mistake("conv_output_size", name="rounds_to_nearest")
def rounds_halves_up(n, kernel, stride=1, padding=0):
    return int(_room(n, kernel, padding) / stride + 1.5)


@mistake("conv_output_size", hint="What should happen to cells that are too few for another move?")
def rounds_up(n, kernel, stride=1, padding=0):
    """You round up, which counts a last window that hangs over the edge."""
    return math.ceil(_room(n, kernel, padding) / stride) + 1


@mistake("conv_output_size", hint="How many stops has the window made before its first move?")
def plus_one_lost(n, kernel, stride=1, padding=0):
    """You count the window's moves, but not the place where it starts."""
    return _room(n, kernel, padding) // stride


@mistake("conv_output_size", hint="The first stop counts in full, whatever the stride.")
def plus_one_inside_division(n, kernel, stride=1, padding=0):
    """Your `+ 1` has slipped inside the division by the stride."""
    return (_room(n, kernel, padding) + 1) // stride


@mistake("conv_output_size", name="plus_one_inside_division")
def plus_one_inside_divisor(n, kernel, stride=1, padding=0):
    return _room(n, kernel, padding) // (stride + 1)


@mistake("conv_output_size", hint="Draw the padded row. At how many ends did you add cells?")
def padding_counted_once(n, kernel, stride=1, padding=0):
    """You pad only one end of the input."""
    return (_room(n, kernel, padding) - padding) // stride + 1


@mistake("conv_output_size", name="padding_counted_once")
def padding_once_in_check_too(n, kernel, stride=1, padding=0):
    return conv_output_size(n + padding, kernel, stride)


@mistake("conv_output_size", hint="The window slides over padding as it does over any other cell.")
def padding_ignored(n, kernel, stride=1, padding=0):
    """The padding has no effect on your size."""
    return (_room(n, kernel, padding) - 2 * padding) // stride + 1


@mistake("conv_output_size", name="padding_ignored")
def padding_ignored_in_check_too(n, kernel, stride=1, padding=0):
    return conv_output_size(n, kernel, stride)


@mistake("conv_output_size", hint="With longer moves, are there more stops or fewer?")
def stride_ignored(n, kernel, stride=1, padding=0):
    """The stride has no effect on your size."""
    return _room(n, kernel, padding) + 1


@mistake("conv_output_size", hint="Python divides before it adds or subtracts.")
def brackets_missing(n, kernel, stride=1, padding=0):
    """Only the padding gets divided by the stride."""
    return _room(n, kernel, padding) - 2 * padding + 2 * padding // stride + 1


@mistake("conv_output_size", hint="Before you count, compare the kernel with the padded input.")
def no_value_error(n, kernel, stride=1, padding=0):
    """A kernel that is too large should raise `ValueError`, but you return a value."""
    return (n + 2 * padding - kernel) // stride + 1


@mistake("conv_output_size", hint="How many stops does a kernel have if it fills the row exactly?")
def rejects_exact_fit(n, kernel, stride=1, padding=0):
    """You reject a kernel that fits exactly."""
    if kernel == n + 2 * padding:
        raise ValueError
    return conv_output_size(n, kernel, stride, padding)


@mistake("conv_output_size", hint="How long is the row once both of its ends are padded?")
def check_ignores_padding(n, kernel, stride=1, padding=0):
    """You reject a kernel that fits once the padding is added."""
    if kernel > n:
        raise ValueError
    return conv_output_size(n, kernel, stride, padding)


# conv_output_shape


@mistake("conv_output_shape", name="true_division", hint="Can a window make half a move?")
def shape_true_division(input_shape, n_filters, kernel, stride=1, padding=0):
    """You count part of a move, so height and width are not whole numbers."""
    return _shape(true_division, input_shape, n_filters, kernel, stride, padding)


@mistake("conv_output_shape", name="rounds_to_nearest", hint="Does a move that nearly fits count?")
def shape_rounds_to_nearest(input_shape, n_filters, kernel, stride=1, padding=0):
    """You round to the nearest number, which can count a window that does not fit."""
    return _shape(rounds_to_nearest, input_shape, n_filters, kernel, stride, padding)


@mistake("conv_output_shape", name="rounds_to_nearest")
def shape_rounds_moves_to_nearest(input_shape, n_filters, kernel, stride=1, padding=0):
    return _shape(rounds_moves_to_nearest, input_shape, n_filters, kernel, stride, padding)


@mistake("conv_output_shape", name="rounds_to_nearest")
def shape_rounds_halves_up(input_shape, n_filters, kernel, stride=1, padding=0):
    return _shape(rounds_halves_up, input_shape, n_filters, kernel, stride, padding)


@mistake("conv_output_shape", name="rounds_up", hint="Is there room for that last move?")
def shape_rounds_up(input_shape, n_filters, kernel, stride=1, padding=0):
    """You round up, which counts a last window that hangs over the edge."""
    return _shape(rounds_up, input_shape, n_filters, kernel, stride, padding)


@mistake("conv_output_shape", name="plus_one_lost", hint="Are there as many stops as moves?")
def shape_plus_one_lost(input_shape, n_filters, kernel, stride=1, padding=0):
    """You count the window's moves, but not the place where it starts."""
    return _shape(plus_one_lost, input_shape, n_filters, kernel, stride, padding)


@mistake(
    "conv_output_shape",
    name="plus_one_inside_division",
    hint="The first stop counts in full, whatever the stride.",
)
def shape_plus_one_inside_division(input_shape, n_filters, kernel, stride=1, padding=0):
    """Your `+ 1` has slipped inside the division by the stride."""
    return _shape(plus_one_inside_division, input_shape, n_filters, kernel, stride, padding)


@mistake("conv_output_shape", name="padding_counted_once", hint="Which sides get padded?")
def shape_padding_counted_once(input_shape, n_filters, kernel, stride=1, padding=0):
    """You pad only one end of each axis."""
    return _shape(padding_counted_once, input_shape, n_filters, kernel, stride, padding)


@mistake("conv_output_shape", hint="Follow `stride` and `padding` through your code.")
def settings_not_passed_on(input_shape, n_filters, kernel, stride=1, padding=0):
    """The stride or the padding has no effect on your shape."""
    return conv_output_shape(input_shape, n_filters, kernel)


@mistake("conv_output_shape", name="settings_not_passed_on")
def padding_not_passed_on(input_shape, n_filters, kernel, stride=1, padding=0):
    return conv_output_shape(input_shape, n_filters, kernel, stride)


@mistake("conv_output_shape", hint="Images need not be square. Which entry is the width?")
def width_from_height(input_shape, n_filters, kernel, stride=1, padding=0):
    """You work out the output's width from the input's height."""
    side = conv_output_size(input_shape[0], kernel, stride, padding)
    return side, side, n_filters


@mistake("conv_output_shape", hint="In this course a shape starts with the number of rows.")
def height_and_width_swapped(input_shape, n_filters, kernel, stride=1, padding=0):
    """Height and width have changed places."""
    height, width, _ = conv_output_shape(input_shape, n_filters, kernel, stride, padding)
    return width, height, n_filters


@mistake("conv_output_shape", hint="One filter turns all the input's channels into how many?")
def keeps_input_channels(input_shape, n_filters, kernel, stride=1, padding=0):
    """Your output has as many channels as the input, whatever the number of filters."""
    return conv_output_shape(input_shape, input_shape[2], kernel, stride, padding)


@mistake("conv_output_shape", hint="A filter reads all channels at once and writes one number.")
def channels_times_filters(input_shape, n_filters, kernel, stride=1, padding=0):
    """You give each filter one output channel for every input channel."""
    return conv_output_shape(input_shape, input_shape[2] * n_filters, kernel, stride, padding)


# min_padding


def _search(paddings, n, kernel, stride, ends=2):
    rooms = ((padding, n + ends * padding - kernel) for padding in paddings)
    return next((padding for padding, room in rooms if room >= 0 and room % stride == 0), None)


@mistake("min_padding", name="padding_counted_once", hint="How many cells does a padding of 1 add?")
def pads_one_end(n, kernel, stride):
    """You pad only one end of the input."""
    return _search(range(kernel + stride), n, kernel, stride, ends=1)


@mistake("min_padding", name="padding_counted_once")
def pads_one_end_by_remainder(n, kernel, stride):
    return (kernel - n) % stride


@mistake("min_padding", hint="What is the least padding if the windows already end at the edge?")
def skips_zero(n, kernel, stride):
    """You never try a padding of 0."""
    return _search(range(1, kernel + stride + 1), n, kernel, stride)


@mistake("min_padding", hint="In Python `-4 % 2` is 0 too. What does a negative room mean?")
def kernel_need_not_fit(n, kernel, stride):
    """You accept a padding at which the kernel does not fit yet."""
    return next((p for p in range(stride) if (n + 2 * p - kernel) % stride == 0), None)


@mistake("min_padding", hint="It can take much padding to fit a large kernel or a long stride.")
def gives_up_early(n, kernel, stride):
    """You return `None` although a larger padding would work."""
    return _search(range(stride), n, kernel, stride)


@mistake("min_padding", name="gives_up_early")
def gives_up_after_stride(n, kernel, stride):
    return _search(range(stride + 1), n, kernel, stride)


@mistake("min_padding", name="gives_up_early")
def gives_up_at_kernel(n, kernel, stride):
    return _search(range(kernel), n, kernel, stride)


@mistake("min_padding", name="gives_up_early")
def gives_up_at_odd_shortfall(n, kernel, stride):
    missing = (kernel - n) % stride if n >= kernel else kernel - n
    return None if missing % 2 else missing // 2


@mistake("min_padding", hint="The answer is the number of cells to add at each end.")
def total_padding(n, kernel, stride):
    """You return the padding of both ends together."""
    padding = min_padding(n, kernel, stride)
    return padding and 2 * padding


@mistake("min_padding", hint="What does the docstring ask for if no padding will do?")
def number_for_impossible(n, kernel, stride):
    """You return a number even when no padding works."""
    return min_padding(n, kernel, stride) or 0


@mistake("min_padding", name="number_for_impossible")
def minus_one_for_impossible(n, kernel, stride):
    padding = min_padding(n, kernel, stride)
    return -1 if padding is None else padding


# receptive_field_size


@mistake("receptive_field_size", hint="A filter looks through the whole depth of the image.")
def channels_forgotten(kernel, channels):
    """You count the window in one channel only."""
    return kernel * kernel


@mistake("receptive_field_size", hint="`kernel` is one side of the window. What is its shape?")
def one_row_only(kernel, channels):
    """You count one row of the window, not the whole square."""
    return kernel * channels


@mistake("receptive_field_size", hint="Does the bias come from the image?")
def counts_bias(kernel, channels):
    """You count the bias as an input value."""
    return kernel * kernel * channels + 1


@mistake("receptive_field_size", hint="Try `5 ^ 2` in Python. Which operator makes a power?")
def caret_as_power(kernel, channels):
    """In Python, `^` does not raise to a power."""
    return (kernel ^ 2) * channels


@mistake("receptive_field_size", name="caret_as_power")
def caret_without_brackets(kernel, channels):
    return kernel ^ 2 * channels


# conv_parameter_count


@mistake("conv_parameter_count", hint="What does a filter add after weighting its inputs?")
def bias_forgotten(kernel, channels, n_filters):
    """You count the weights, but not the biases."""
    return kernel * kernel * channels * n_filters


@mistake("conv_parameter_count", hint="Do filters share anything with each other?")
def one_bias_for_all(kernel, channels, n_filters):
    """You count a single bias for the whole layer."""
    return kernel * kernel * channels * n_filters + 1


@mistake("conv_parameter_count", hint="A bias is added once to each sum. Who makes a sum?")
def bias_per_channel(kernel, channels, n_filters):
    """You count a bias for each input channel."""
    return (kernel * kernel + 1) * channels * n_filters


@mistake("conv_parameter_count", name="bias_per_channel")
def shared_bias_per_channel(kernel, channels, n_filters):
    return kernel * kernel * channels * n_filters + channels


@mistake("conv_parameter_count", name="channels_forgotten", hint="How deep is a filter?")
def weights_for_one_channel(kernel, channels, n_filters):
    """Your filters have weights for one channel only."""
    return (kernel * kernel + 1) * n_filters


@mistake("conv_parameter_count", name="one_row_only", hint="What is the window's shape?")
def weights_for_one_row(kernel, channels, n_filters):
    """Your filters have weights for one row of the window only."""
    return (kernel * channels + 1) * n_filters
