import numpy as np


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


def draw(seed, sizes):
    """Cases by function. They are listed so that the peers can be given the very same."""
    rng = np.random.default_rng(seed)
    generators = {"center": tables, "smooth": windows, "distances": point_sets}
    return {name: [generate(rng, size) for size in sizes] for name, generate in generators.items()}


CASES = draw(seed=0, sizes=[0, 0, 1, 2, 3])


def test_center(student):
    """Centres small tables"""
    student.center.agrees(on=CASES["center"])


def test_smooth(student):
    """Smooths short series"""
    student.smooth.agrees(on=CASES["smooth"])


def test_distances(student):
    """Measures between a few points"""
    student.distances.agrees(on=CASES["distances"])
