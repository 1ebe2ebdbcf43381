import pytest

from ..public_arrays import between
from .public_strips import draw_padding, draw_stops, draw_wrong_axis
from .test_public import filters, layers, tight_rows


def rows(rng, size):
    """Built backwards from the cells left over: none, or all that can be without another move."""
    kernel = 1 if size == 4 else between(rng, 2, 3 + size // 2)
    stride = 1 if size < 2 else between(rng, 3, 2 + size)
    padding = between(rng, 1, 1 + size // 2) if size % 2 else 0
    moves = between(rng, 2 + size, 3 + size) * (1 if size < 6 else 40)
    left_over = stride - 1 if size in (2, 5, 6) else 0
    case = {"n": kernel + moves * stride + left_over - 2 * padding, "kernel": kernel}
    if stride > 1:
        case["stride"] = stride
    if padding:
        case["padding"] = padding
    return case


def images(rng, size):
    """The sides differ by whole strides, so that both leave the same cells over."""
    case = rows(rng, size)
    short = case.pop("n")
    long = short + between(rng, 1, 3) * case.get("stride", 1)
    channels = between(rng, 1, 3 + size)
    sides = (long, short) if size % 3 == 2 else (short, long)
    return {"input_shape": (*sides, channels), "n_filters": channels + between(rng, 1, 4), **case}


def rows_to_pad(rng, size):
    """Each size is one kind of row. `short` is how many cells it lacks for one more stop."""
    kernel, moves = between(rng, 2, 3), between(rng, 2 + size, 3 + 2 * size)
    odd, even = 2 * between(rng, 1, 1 + size // 2) + 1, 2 * between(rng, 2, 2 + size // 2)
    if size in (3, 6):  # the kernel exceeds the row by over two strides, evenly or not
        n, stride = between(rng, 1, size), odd if size == 3 else 1
        excess = 2 * (stride + between(rng, 1, 2 * size)) + (size == 6)
        return {"n": n, "kernel": n + excess, "stride": stride}
    stride, short = {
        0: (odd, 0),
        1: (odd, 1),  # half of 1 is no padding: it takes a further stride
        2: (even, 1),  # impossible
        4: (odd + 20, odd + 18),  # the most that a stride can need, far more than the kernel
        5: (even, 2),
        7: (even, 0),
    }[size]
    return {"n": kernel + moves * stride - short, "kernel": kernel, "stride": stride}


@pytest.mark.points(5)
@pytest.mark.hint("Draw a short padded row whose stride leaves cells over, and count the stops.")
def test_size(student):
    """Counts the stops for any stride and padding"""
    student.conv_output_size.agrees(on=rows, figure=draw_stops)


@pytest.mark.points(1)
@pytest.mark.hint("A kernel as long as the padded input still fits. A longer one does not.")
def test_fit(student):
    """Rejects a kernel that is too large, and no other"""
    student.conv_output_size.agrees(on=tight_rows, cases=8, raises=ValueError, figure=draw_stops)


@pytest.mark.points(0.5)
def test_size_type(student):
    """Returns the size as an integer"""
    student.conv_output_size.agrees(on=rows, cases=8, integers=True, figure=draw_stops)


@pytest.mark.points(4)
@pytest.mark.hint("Try an image that is not square, with both a stride and padding.")
def test_shape(student):
    """Gives the shape for tall and wide images"""
    student.conv_output_shape.agrees(on=images, cases=16, figure=draw_wrong_axis)


@pytest.mark.points(0.5)
def test_shape_type(student):
    """Returns the shape as integers"""
    student.conv_output_shape.agrees(on=images, cases=8, integers=True, figure=draw_wrong_axis)


@pytest.mark.points(4)
@pytest.mark.hint(
    "Try a kernel much larger than the row, and a stride much larger than the kernel."
)
def test_min_padding(student):
    """Finds the least padding, or None, for any row"""
    student.min_padding.agrees(on=rows_to_pad, figure=draw_padding)


@pytest.mark.points(2)
def test_receptive_field(student):
    """Counts the values that any filter sees"""
    student.receptive_field_size.agrees(on=filters, cases=8)


@pytest.mark.points(3)
def test_parameters(student):
    """Counts the parameters of any layer"""
    student.conv_parameter_count.agrees(on=layers, cases=8)
