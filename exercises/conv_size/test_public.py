from ..public_arrays import between
from .public_strips import draw_padding, draw_stops, draw_wrong_axis


def window(rng, size):
    """A kernel alone, then with padding, then with a stride, then with both."""
    settings = {"kernel": between(rng, 2, 3 + size // 2)}
    if size >= 2:
        settings["stride"] = between(rng, 2, 4)
    if size % 2:
        settings["padding"] = between(rng, 1, 2)
    return settings


def rows(rng, size):
    return {"n": between(rng, 4 + size, 6 + 2 * size), **window(rng, size)}


def tight_rows(rng, size):
    """Kernels that fill the padded row exactly (even sizes) or are too large (odd sizes)."""
    n, padding = between(rng, 2 + size, 4 + size), size // 2
    excess = between(rng, 1, size) if size % 2 else 0
    return {"n": n, "kernel": padding + n + padding + excess, "padding": padding}


def images(rng, size):
    height, channels = between(rng, 4 + size, 5 + 2 * size), between(rng, 1, 3)
    return {
        "input_shape": (height, height + between(rng, 1, 4), channels),
        "n_filters": channels + between(rng, 1, 3),
        **window(rng, size),
    }


def rows_to_pad(rng, size):
    """Size 2 has long strides, and size 3 has kernels that are larger than the row."""
    n = between(rng, 1, 3) if size == 3 else between(rng, 4, 7 + size)
    kernel = between(rng, 6, 11) if size == 3 else between(rng, 2, 3)
    stride = between(rng, 5, 9) if size == 2 else between(rng, 2, 3 + size % 2)
    return {"n": n, "kernel": kernel, "stride": stride}


def filters(rng, size):
    return {"kernel": between(rng, 3 + size, 4 + size), "channels": between(rng, 2, 3 + size)}


def layers(rng, size):
    one_filter = filters(rng, size)
    return {**one_filter, "n_filters": one_filter["channels"] + between(rng, 1, 3)}


def test_size(student):
    """Counts the kernel's stops"""
    student.conv_output_size.agrees(on=rows, integers=True, figure=draw_stops)


def test_fit(student):
    """Raises ValueError just when the kernel does not fit"""
    student.conv_output_size.agrees(on=tight_rows, cases=8, raises=ValueError, figure=draw_stops)


def test_shape(student):
    """Gives the output's height, width and channels"""
    student.conv_output_shape.agrees(on=images, integers=True, figure=draw_wrong_axis)


def test_min_padding(student):
    """Finds the least padding that ends at the edge"""
    student.min_padding.agrees(on=rows_to_pad, figure=draw_padding)


def test_receptive_field(student):
    """Counts the values that a filter sees"""
    student.receptive_field_size.agrees(on=filters, cases=8)


def test_parameters(student):
    """Counts weights and biases"""
    student.conv_parameter_count.agrees(on=layers, cases=8)
