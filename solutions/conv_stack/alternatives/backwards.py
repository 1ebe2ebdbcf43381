"""Counts the stops with a range, and finds the field from the last layer down."""

import numpy as np


def span(layer):
    return layer["kernel"] + (layer["kernel"] - 1) * (layer["dilation"] - 1)


def stack_shapes(input_shape, layers):
    shapes = [list(input_shape)]
    for layer in layers:
        shape = list(shapes[-1])
        for axis in (0, 1):
            padded = shape[axis] + 2 * layer["padding"]
            shape[axis] = len(range(span(layer), padded + 1, layer["stride"]))
        if layer["filters"] is not None:
            shape[2] = layer["filters"]
        shapes.append(shape)
    return np.array(shapes[1:])


def stack_receptive_field(layers):
    field = np.int64(1)
    for layer in reversed(layers):
        field = (field - 1) * layer["stride"] + span(layer)
    return field
