"""These cases are for staff only."""

import pytest

from .test_public import draw

CASES = draw(seed=1, sizes=[3, 4, 5, 6, 7])


@pytest.mark.hint("Try a table that is wider than it is tall.")
def test_center(student):
    """Centres every column"""
    student.center.agrees(on=CASES["center"])


@pytest.mark.hint("Try weights that are not symmetric.")
def test_smooth(student):
    """Smooths with any weights"""
    student.smooth.agrees(on=CASES["smooth"])


@pytest.mark.hint("Try two sets of different sizes.")
def test_distances(student):
    """Measures between every pair"""
    student.distances.agrees(on=CASES["distances"])
