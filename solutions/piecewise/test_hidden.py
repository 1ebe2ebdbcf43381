import numpy as np
import pytest

from ..public_arrays import fractions
from .test_public import TOLERANCE, draw, heights, zigzags


def plain_stretches(rng, size):
    """A single segment, a flat one, or two in line. Later sizes are far from 0, or very high."""
    count = 2 if size % 3 == 0 else 4 + size // 2
    xs = np.cumsum(rng.integers(1, 4, count), dtype=float)
    ys = np.cumsum(rng.integers(1, 4, count), dtype=float) * rng.choice([-1, 1])
    if size % 3 == 1:
        ys[2] = ys[1]
    if size % 3 == 2:
        ys[2] = ys[1] + (ys[1] - ys[0]) / (xs[1] - xs[0]) * (xs[2] - xs[1])
    if size >= 4:
        xs, ys = xs + 8 * fractions(rng, ()), ys * (1000 if size % 2 else 0.3)
    return {"xs": xs, "ys": ys}


def check(student, **options):
    student.fit_piecewise.agrees(meaning=heights, figure=draw, **TOLERANCE, **options)


@pytest.mark.points(7)
@pytest.mark.hint("Try many points, unevenly spaced, that rise and fall and start away from 0.")
def test_zigzags(student):
    """Follows polylines that rise and fall in uneven steps"""
    check(student, on=zigzags, cases=16)


@pytest.mark.points(2)
@pytest.mark.hint("Try just two points, a flat segment, and three points in one line.")
def test_plain_stretches(student):
    """Copes with single, flat and unbent segments"""
    check(student, on=plain_stretches, cases=16)


@pytest.mark.points(1)
def test_keeps_inputs(student):
    """Fits without changing its arguments"""
    check(student, on=zigzags, cases=8, keeps_arguments=True)
