from ..public_arrays import activations, between, different_numbers, fractions, whole_numbers


def arrays(rng, size):
    return {"x": activations(rng, size).astype(float)}


def arrays_and_slope(rng, size):
    slope = [between(rng, 2, 3), None, 0.25, -0.5, 1.5, 0, 0.3, None][size]
    return arrays(rng, size) | ({} if slope is None else {"slope": slope})


def arrays_and_slopes(rng, size):
    """Sizes 1 and 3 have as many rows as channels, so that the slopes fit the wrong axis too."""
    shape = [(2,), (2, 2), (3, 2), (2, 3, 2), (7,), (4, 5), (3, 4, 2), (2, 3, 2, 4)][size]
    x = whole_numbers(rng, shape).astype(float) if size < 2 else fractions(rng, shape)
    # Every slope is needed by the last row, and none by the very first value.
    rows = x.reshape(-1, shape[-1])
    rows[-1] = -abs(rows[-1])
    rows[0, 0] = 0.25 if size == 2 else abs(rows[0, 0])
    slopes = different_numbers(rng, shape[-1]) / (1 if size < 2 else 4)
    slopes[-1] = len(slopes) + 1
    return {"x": x * (2**20 if size == 6 else 1), "slopes": slopes}


def test_leaky(student):
    """Scales the negative values by the slope"""
    student.leaky_relu.agrees(on=arrays_and_slope, cases=12, keeps_arguments=True)


def test_prelu(student):
    """Gives each channel its own slope"""
    student.prelu.agrees(on=arrays_and_slopes, cases=12, keeps_arguments=True)


def test_crelu(student):
    """Reports both signs, side by side"""
    student.crelu.agrees(on=arrays, cases=12, keeps_arguments=True)
