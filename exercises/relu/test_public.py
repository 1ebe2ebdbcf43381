from ..public_arrays import activations, different_numbers, whole_numbers


def arrays(rng, size):
    return {"x": activations(rng, size)}


def pictures(rng, size):
    rows, columns = [(1, 2), (2, 2), (2, 2), (2, 3), (3, 2), (3, 3), (1, 1), (3, 1)][size]
    height, width = [(1, 4), (3, 4), (3, 5), (3, 6), (7, 4), (4, 6), (3, 4), (6, 3)][size]
    kernel = different_numbers(rng, (rows, columns))
    image = whole_numbers(rng, (height, width), largest=3)
    # The first window is the kernel itself and the last is its opposite: one sum of each sign.
    image[:rows, :columns], image[-rows:, -columns:] = kernel, -kernel
    if size >= 2:
        # One fraction, in the last place, is cut off alike by a sum made at once or in steps.
        kernel = kernel.astype(float)
        kernel[-1, -1] += 1 / 16
    image = image * {3: 1.0, 5: 0.25, 7: 512.0}.get(size, 1)
    return {"image": image, "kernel": kernel}


def test_relu(student):
    """Replaces negative values by 0, in a new array"""
    student.relu.agrees(on=arrays, cases=12, keeps_arguments=True)


def test_grad(student):
    """Gives ReLU's slope at each value"""
    student.relu_grad.agrees(on=arrays, cases=12, keeps_arguments=True)


def test_feature_map(student):
    """Slides the kernel over the image, then rectifies"""
    student.rectified_feature_map.agrees(on=pictures, cases=12, keeps_arguments=True)
