"""The 30 graded cases, for staff only. They are listed so that the peers get the very same."""

import numpy as np
import pytest

from .test_public import point_sets, tables, windows


def ten(generator):
    rng = np.random.default_rng(1)
    return [generator(rng, number % 8) for number in range(10)]


CASES = {"center": ten(tables), "smooth": ten(windows), "distances": ten(point_sets)}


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
