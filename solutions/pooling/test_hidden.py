import pytest

from .test_public import TOLERANCE, feature_maps


@pytest.mark.points(4.5)
@pytest.mark.hint("Try a tall map, a stride larger than the window, and huge negative values.")
def test_max(student):
    """Finds the maximum for any map, size and stride"""
    student.max_pool.agrees(on=feature_maps, cases=16)


@pytest.mark.points(0.5)
def test_max_keeps_map(student):
    """Finds the maximum without changing the map"""
    student.max_pool.agrees(on=feature_maps, cases=8, keeps_arguments=True)


@pytest.mark.points(4.5)
@pytest.mark.hint("Try a tall map of integers, with a stride larger than the window.")
def test_average(student):
    """Finds the mean for any map, size and stride"""
    student.avg_pool.agrees(on=feature_maps, cases=16, atol=TOLERANCE)


@pytest.mark.points(0.5)
def test_average_keeps_map(student):
    """Finds the mean without changing the map"""
    student.avg_pool.agrees(on=feature_maps, cases=8, keeps_arguments=True, atol=TOLERANCE)
