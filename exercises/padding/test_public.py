from ..public_arrays import between, different_numbers


def image_and_width(rng, size):
    shape = [(1, 2), (2, 3), (3, 4), (3, 4), (5, 3), (4, 6), (6, 5), (2, 1)][size]
    image = different_numbers(rng, (*shape, 1 if size < 2 else between(rng, 2, 3))).astype(float)
    width = [1, 1, 2, 1, 2, 3, 4, 3][size]
    return {"image": image if size < 2 else image / 4, "width": width}


def plain_frames(rng, size):
    case = image_and_width(rng, size)
    if size in (1, 2, 5, 7):
        case |= {"mode": "constant", "value": between(rng, 1, 9) if size == 1 else -2.5}
    if size in (3, 6):
        case |= {"mode": "zero", "value": between(rng, 1, 9)}
    if size == 4:
        case |= {"mode": "constant"}
    return case


def repeated_edges(rng, size):
    return image_and_width(rng, size) | {"mode": "edge"} | ({"value": 7} if size == 5 else {})


def reflections(rng, size):
    """A mirror needs an image wider than the frame, which rules out sizes 0 and 7."""
    return repeated_edges(rng, min(max(size, 1), 6)) | {"mode": "reflect"}


def no_frames(rng, size):
    """Size 1 does have a frame, so that returning the image as it is will not do."""
    mode = ["zero", "zero", "constant", "zero", "edge", "reflect", "constant", "edge"][size]
    return image_and_width(rng, size) | {"width": int(size == 1), "mode": mode}


def test_plain(student):
    """Pads with zeros or a constant"""
    student.pad_image.agrees(on=plain_frames, cases=8, keeps_arguments=True)


def test_edge(student):
    """Repeats the edge"""
    student.pad_image.agrees(on=repeated_edges, cases=8)


def test_reflect(student):
    """Reflects the image"""
    student.pad_image.agrees(on=reflections, cases=8)


def test_width_zero(student):
    """Copes with a width of 0"""
    student.pad_image.agrees(on=no_frames, cases=8)
