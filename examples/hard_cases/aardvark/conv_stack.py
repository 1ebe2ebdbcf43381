def stack_shapes(input_shape, layers):
    h, w, c = input_shape
    shapes = []
    for layer in layers:
        k = (layer["kernel"] - 1) * layer["dilation"] + 1
        h = (h + 2 * layer["padding"] - k) // layer["stride"] + 1
        w = (w + 2 * layer["padding"] - k) // layer["stride"] + 1
        if layer["filters"] is not None:
            c = layer["filters"]
        shapes.append((h, w, c))
    return shapes


def stack_receptive_field(layers):
    size, jump = 1, 1
    for layer in layers:
        size += (layer["kernel"] - 1) * layer["dilation"] * jump
        jump *= layer["stride"]
    return size
