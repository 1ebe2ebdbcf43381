from ..public_arrays import different_numbers

# Wide enough for a mean near 0 in float32.
TOLERANCE = 1e-4


def feature_maps(rng, size):
    shape, window, stride = [
        ((2, 4, 1), 2, 2),
        ((3, 5, 1), 2, 1),
        ((5, 7, 2), 3, 2),
        ((4, 8, 2), 3, 3),
        ((9, 6, 3), 2, 3),
        ((4, 4, 2), 4, 1),
        ((5, 3, 4), 1, 2),
        ((8, 7, 2), 3, 2),
    ][size]
    values = different_numbers(rng, shape)
    # The first window is all negative, and its sum leaves a remainder, so its mean is a fraction.
    first = values[:window, :window, 0]
    first[...] = -abs(first)
    first[0, 0] -= first.sum() % window**2 == 0
    scale = {3: 0.25, 5: 0.125, 7: 2.0**34}.get(size, 1)
    return {"feature_map": values * scale, "size": window, "stride": stride}


def test_max(student):
    """Keeps the largest value of each window"""
    student.max_pool.agrees(on=feature_maps, cases=8, keeps_arguments=True)


def test_average(student):
    """Keeps the mean of each window"""
    student.avg_pool.agrees(on=feature_maps, cases=8, keeps_arguments=True, atol=TOLERANCE)
