from ..public_arrays import between


def layer(kernel, stride=1, padding=0, dilation=1, filters=None):
    return {
        "kernel": kernel,
        "stride": stride,
        "padding": padding,
        "dilation": dilation,
        "filters": filters,
    }


def stacks(rng, size):
    """One plain layer; then one with a stride and padding; then pooling; then dilation."""
    if size == 0:
        return {"layers": [layer(between(rng, 2, 3), filters=between(rng, 4, 6))]}
    layers = [layer(between(rng, 2, 4), between(rng, 3, 4), between(rng, 1, 2), filters=4)]
    if size >= 2:
        layers.append(layer(between(rng, 2, 3), stride=2))
    if size >= 3:
        layers.append(layer(3, padding=1, dilation=between(rng, 2, 3), filters=between(rng, 5, 9)))
    return {"layers": layers}


def images_and_stacks(rng, size):
    height = [4, 6, 16, 64][min(size, 3)] + between(rng, 0, 3)
    return {"input_shape": (height, height + between(rng, 1, 5), 3), **stacks(rng, size)}


def test_shapes(student):
    """Gives the shape after each layer"""
    student.stack_shapes.agrees(on=images_and_stacks, integers=True, keeps_arguments=True)


def test_receptive_field(student):
    """Measures what one value of the last layer sees"""
    student.stack_receptive_field.agrees(on=stacks, cases=12, keeps_arguments=True)
