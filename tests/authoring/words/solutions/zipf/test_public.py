def tallies(rng, size):
    numbers = rng.choice(range(1, 30), size + 1, replace=False).tolist()
    return {"counts": dict(zip("abcdefgh", numbers, strict=False))}


def test_slope(student):
    """Fits the line"""
    student.zipf_slope.agrees(on=tallies, raises=ValueError)
