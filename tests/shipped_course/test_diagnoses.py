import pytest

from tests.shipped_course.shipped import grade
from tests.shipped_course.student_slips import SLIPS

pytestmark = pytest.mark.slow


def named(result, function):
    return [finding.mistake for finding in result.findings if finding.function == function]


@pytest.mark.parametrize("slip", SLIPS, ids=lambda slip: f"{slip.function}-{slip.mistake}")
def test_mistake_is_named_and_loses_points(slip, checking, grading):
    graded = grade(grading, slip.exercise, slip.code)
    assert graded.score < graded.max_score
    assert named(graded, slip.function) == [slip.mistake]
    assert named(grade(checking, slip.exercise, slip.code), slip.function) == [slip.mistake]
