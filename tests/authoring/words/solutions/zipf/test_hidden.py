import pytest

from .test_public import tallies


@pytest.mark.points(3)
def test_slope(student):
    """Fits the line for any counts, and refuses a single word"""
    student.zipf_slope.agrees(on=tallies, raises=ValueError)
