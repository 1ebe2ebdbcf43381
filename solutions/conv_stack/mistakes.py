import math
from itertools import accumulate
from operator import mul

from grader import mistake

from .conv_stack import stack_receptive_field, stack_shapes


def _with(layers, **settings):
    return [layer | settings for layer in layers]


def _kernel_times_dilation(layers):
    return [
        layer | {"kernel": layer["kernel"] * layer["dilation"], "dilation": 1} for layer in layers
    ]


def _reaches(layers):
    return [layer["dilation"] * (layer["kernel"] - 1) for layer in layers]


# stack_shapes


def _shapes(input_shape, layers, stops):
    """`stops(room, stride)` counts the stops from the cells ahead of the first window."""
    *sides, channels = input_shape
    shapes = []
    for layer, reach in zip(layers, _reaches(layers), strict=True):
        sides = [stops(n + 2 * layer["padding"] - reach - 1, layer["stride"]) for n in sides]
        channels = layer["filters"] or channels
        shapes.append((*sides, channels))
    return shapes


@mistake("stack_shapes", hint="Can a window make half a move? Compare `7 / 2` with `7 // 2`.")
def true_division(input_shape, layers):
    """You count part of a move, so the sizes are not whole numbers."""
    return _shapes(input_shape, layers, lambda room, stride: room / stride + 1)


@mistake("stack_shapes", hint="Where would the window be after a move that nearly fits?")
def rounds_to_nearest(input_shape, layers):
    """You round to the nearest number, which can count a window that does not fit."""
    return _shapes(input_shape, layers, lambda room, stride: round(room / stride + 1))


@mistake("stack_shapes", name="rounds_to_nearest")
def rounds_moves_to_nearest(input_shape, layers):
    return _shapes(input_shape, layers, lambda room, stride: round(room / stride) + 1)


@mistake("stack_shapes", hint="What should happen to cells that are too few for another move?")
def rounds_up(input_shape, layers):
    """You round up, which counts a last window that hangs over the edge."""
    return _shapes(input_shape, layers, lambda room, stride: math.ceil(room / stride) + 1)


@mistake("stack_shapes", hint="How many stops has the window made before its first move?")
def plus_one_lost(input_shape, layers):
    """You count the window's moves, but not the place where it starts."""
    return _shapes(input_shape, layers, lambda room, stride: room // stride)


@mistake("stack_shapes", hint="The first stop counts in full, whatever the stride.")
def plus_one_inside_division(input_shape, layers):
    """Your `+ 1` has slipped inside the division by the stride."""
    return _shapes(input_shape, layers, lambda room, stride: (room + 1) // stride)


@mistake("stack_shapes", hint="Draw the padded row. At how many ends did you add cells?")
def padding_counted_once(input_shape, layers):
    """You pad only one end of each axis."""
    return stack_shapes(input_shape, [x | {"padding": x["padding"] / 2} for x in layers])


@mistake("stack_shapes", hint="How many cells does a kernel of 3 span with a dilation of 2?")
def dilation_ignored(input_shape, layers):
    """The dilation has no effect on your shapes."""
    return stack_shapes(input_shape, _with(layers, dilation=1))


@mistake("stack_shapes", hint="Count the gaps in the lesson's drawing. Is there one after the end?")
def dilation_times_kernel(input_shape, layers):
    """Your dilated window is too wide: it has a gap after its last cell too."""
    return stack_shapes(input_shape, _kernel_times_dilation(layers))


@mistake("stack_shapes", hint="Images need not be square. Follow each side on its own.")
def width_from_height(input_shape, layers):
    """You work out the width from the height."""
    return stack_shapes((input_shape[0], input_shape[0], input_shape[2]), layers)


@mistake("stack_shapes", hint="One filter turns all the input's channels into how many?")
def keeps_input_channels(input_shape, layers):
    """Your shapes keep the image's channels, whatever the number of filters."""
    return stack_shapes(input_shape, _with(layers, filters=None))


@mistake("stack_shapes", hint="Pooling treats each channel on its own. How many does it receive?")
def pooling_loses_channels(input_shape, layers):
    """After pooling, you lose track of the number of channels."""
    shapes = zip(stack_shapes(input_shape, layers), layers, strict=True)
    return [(*shape[:2], layer["filters"]) for shape, layer in shapes]


@mistake("stack_shapes", name="pooling_loses_channels")
def pooling_takes_image_channels(input_shape, layers):
    return stack_shapes(
        input_shape, [layer | {"filters": layer["filters"] or input_shape[2]} for layer in layers]
    )


@mistake("stack_shapes", hint="What does the second layer receive?")
def every_layer_gets_the_image(input_shape, layers):
    """You apply each layer to the original image, not to the output before it."""
    shapes = zip(stack_shapes(input_shape, layers), layers, strict=True)
    return [(*stack_shapes(input_shape, [layer])[0][:2], shape[2]) for shape, layer in shapes]


@mistake("stack_shapes", hint="How many shapes should two layers give?")
def includes_input_shape(input_shape, layers):
    """Your list starts with the input's own shape."""
    return [input_shape, *stack_shapes(input_shape, layers)]


@mistake("stack_shapes", hint="Collect a shape on every turn of your loop.")
def last_shape_only(input_shape, layers):
    """You return only the last shape, not a list of them all."""
    return stack_shapes(input_shape, layers)[-1]


@mistake("stack_shapes", hint="Keep what you work out in variables of your own.")
def works_in_place(input_shape, layers):
    """You change the caller's list of layers, or a dict in it."""
    shapes = stack_shapes(input_shape, layers)
    layers.clear()
    return shapes


# stack_receptive_field


def _field(layers, spacings):
    return 1 + sum(map(mul, _reaches(layers), spacings))


@mistake("stack_receptive_field", hint="In the lesson's drawing, how far apart are `a` and `b`?")
def stride_ignored(layers):
    """The strides have no effect on your field."""
    return stack_receptive_field(_with(layers, stride=1))


@mistake("stack_receptive_field", hint="With a single layer, does the stride change what one sees?")
def stride_applied_too_early(layers):
    """You let a layer's stride widen its own window, but it only spreads out later ones."""
    return _field(layers, accumulate((layer["stride"] for layer in layers), mul))


@mistake("stack_receptive_field", hint="After strides of 3 and 2, how far apart are neighbours?")
def strides_do_not_multiply(layers):
    """Your strides do not pile up as they should over several layers."""
    return _field(layers, [1, *(layer["stride"] for layer in layers)])


@mistake("stack_receptive_field", name="strides_do_not_multiply")
def strides_add_up(layers):
    return _field(layers, [1, *accumulate(layer["stride"] for layer in layers)])


@mistake("stack_receptive_field", hint="Whose windows does a stride spread out: earlier or later?")
def layers_in_wrong_order(layers):
    """You go through the layers in the wrong direction."""
    return stack_receptive_field(layers[::-1])


@mistake("stack_receptive_field", hint="With no layer at all, how many pixels does a value see?")
def starts_at_zero(layers):
    """You count what each layer adds, but not the pixel that it all starts from."""
    return stack_receptive_field(layers) - 1


@mistake("stack_receptive_field", name="dilation_ignored", hint="The gaps count as part of it.")
def field_ignores_dilation(layers):
    """The dilation has no effect on your field."""
    return stack_receptive_field(_with(layers, dilation=1))


@mistake("stack_receptive_field", name="dilation_times_kernel", hint="Count the window's gaps.")
def field_dilation_times_kernel(layers):
    """Your dilated window is too wide: it has a gap after its last cell too."""
    return stack_receptive_field(_kernel_times_dilation(layers))


@mistake("stack_receptive_field", hint="A pooling layer has a window and a stride too.")
def skips_pooling(layers):
    """You leave out the pooling layers."""
    return stack_receptive_field([layer for layer in layers if layer["filters"]])


@mistake("stack_receptive_field", name="works_in_place", hint="`reversed(layers)` changes nothing.")
def field_in_place(layers):
    """You change the caller's list of layers, or a dict in it."""
    layers.reverse()
    return stack_receptive_field(layers[::-1])
