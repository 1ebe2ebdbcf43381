def tables(rng, size):
    return {"table": rng.integers(-9, 10, (size + 2, size + 3))}


def windows(rng, size):
    weights = rng.permutation(2 + size // 2) + 1
    return {"series": rng.integers(-9, 10, 4 + 2 * size), "weights": weights}


def point_sets(rng, size):
    features = 2 + size // 2
    return {
        "first": rng.integers(-9, 10, (size + 1, features)),
        "second": rng.integers(-9, 10, (size + 2, features)),
    }


def test_center(student):
    """Centres small tables"""
    student.center.agrees(on=tables, cases=10)


def test_smooth(student):
    """Smooths short series"""
    student.smooth.agrees(on=windows, cases=10)


def test_distances(student):
    """Measures between a few points"""
    student.distances.agrees(on=point_sets, cases=10)
