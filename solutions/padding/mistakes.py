import numpy as np

from grader import mistake

from .padding import pad_image


def _pad(image, frame, mode, value):
    if mode in ("zero", "constant"):
        return np.pad(image, frame, constant_values=value if mode == "constant" else 0)
    return np.pad(image, frame, mode)


def _frame(width):
    return (width, width), (width, width), (0, 0)


@mistake("pad_image", hint="How many channels go in, and how many should come out?")
def channels_padded(image, width, mode="zero", value=0):
    """You pad the channels too."""
    return _pad(image, width, mode, value)


@mistake("pad_image", hint="How much taller does a frame of width 1 make the image?")
def padding_counted_once(image, width, mode="zero", value=0):
    """You pad only one end of each axis."""
    return _pad(image, ((width, 0), (width, 0), (0, 0)), mode, value)


@mistake("pad_image", name="padding_counted_once")
def pads_far_ends_only(image, width, mode="zero", value=0):
    return _pad(image, ((0, width), (0, width), (0, 0)), mode, value)


@mistake("pad_image", hint="In this course the channels are the last axis.")
def channels_first(image, width, mode="zero", value=0):
    """You pad the width and the channels, instead of the height and the width."""
    return _pad(image, _frame(width)[::-1], mode, value)


@mistake("pad_image", hint="Follow `value` through your code.")
def value_ignored(image, width, mode="zero", value=0):
    """Your "constant" frame holds zeros, whatever the value."""
    return pad_image(image, width, mode)


@mistake("pad_image", hint="Which is the only mode that uses `value`?")
def zero_uses_value(image, width, mode="zero", value=0):
    """Your "zero" frame holds `value` instead of zeros."""
    return pad_image(image, width, "constant" if mode == "zero" else mode, value)


@mistake(
    "pad_image", hint="In the lesson's reflected row, how often does the 1 appear by the edge?"
)
def reflection_repeats_edge(image, width, mode="zero", value=0):
    """Your reflection repeats the edge pixel."""
    return _pad(image, _frame(width), "symmetric" if mode == "reflect" else mode, value)


@mistake("pad_image", hint="In a mirror, what is nearest to the edge stays nearest.")
def reflection_wraps(image, width, mode="zero", value=0):
    """Your reflection brings in pixels from the opposite side."""
    return _pad(image, _frame(width), "wrap" if mode == "reflect" else mode, value)


@mistake("pad_image", hint="Pad one axis, then pad the other axis of that result.")
def corners_left_empty(image, width, mode="zero", value=0):
    """You fill the four sides of the frame, but not its corners."""
    padded = pad_image(image, width, mode, value)
    if width and mode in ("edge", "reflect"):
        ends = np.r_[:width, -width:0]
        padded[np.ix_(ends, ends)] = 0
    return padded


@mistake("pad_image", hint="What does the slice `[0:-0]` hold?")
def fails_at_width_zero(image, width, mode="zero", value=0):
    """Your code fails when the width is 0."""
    padded = pad_image(image, width, mode, value)
    padded[width:-width, width:-width] = image
    return padded


@mistake("pad_image", hint="Images need not be square. Which axis is the width?")
def width_from_height(image, width, mode="zero", value=0):
    """Your code works for square images only."""
    padded = pad_image(image, width, mode, value)
    side = slice(width, width + len(image))
    padded[side, side] = image
    return padded


@mistake("pad_image", name="width_from_height")
def square_plain_frames(image, width, mode="zero", value=0):
    pad = pad_image if mode in ("edge", "reflect") else width_from_height
    return pad(image, width, mode, value)


@mistake("pad_image", hint="`np.full(shape, 0)` makes an array of integers. Check your `dtype`.")
def truncates_to_integers(image, width, mode="zero", value=0):
    """Your result holds integers, so fractions are cut off."""
    return pad_image(image, width, mode, value).astype(int)


@mistake("pad_image", name="truncates_to_integers")
def dtype_from_value(image, width, mode="zero", value=0):
    padded = pad_image(image, width, mode, value)
    if mode in ("edge", "reflect"):
        return padded
    return padded.astype(type(value) if mode == "constant" else int)


@mistake("pad_image", name="truncates_to_integers")
def dtype_from_value_of_constant(image, width, mode="zero", value=0):
    padded = pad_image(image, width, mode, value)
    return padded.astype(type(value)) if mode == "constant" else padded


@mistake("pad_image", hint="Build the result in a new array.")
def works_in_place(image, width, mode="zero", value=0):
    """You overwrite the caller's image."""
    padded = pad_image(image, width, mode, value)
    image[...] = 0
    return padded
